/* Reads and writes the elements at positions along an axis, or takes whole slices. */
#include <stdatomic.h>

#include "tiles.h"

/* `chosen` has the shape of `index`, and `whole` is at least as large along the other axes. Scatter
 * copies from the first to the second, and gather the other way. Both decline a bad position. */
KERNEL(gather_along, ARRAY(whole, ANY | STRIDED), ARRAY(index, INT64 | STRIDED), INTEGER(axis),
       ARRAY(chosen, ANY | STRIDED | WRITTEN));
KERNEL(scatter_along, ARRAY(whole, ANY | STRIDED | WRITTEN), ARRAY(index, INT64 | STRIDED),
       INTEGER(axis), ARRAY(chosen, ANY | STRIDED));

struct job {
  bool is_scatter;
  int64_t length, step; /* Of the axis, in the whole. */
  atomic_bool has_failed;
  struct tiling tiling; /* Of the index, the chosen, and the whole's first slice along the axis. */
};

INLINE bool exchange(const struct job *job, const struct tile tiles[], bool is_scatter, int bytes) {
  struct tile index = tiles[0], chosen = tiles[1], whole = tiles[2];
  int64_t length = job->length, step = job->step;
  for (int64_t row = 0; row < index.rows; row++) {
    const volatile int64_t *positions = (int64_t *)index.data + row * index.row_step;
    char *near = chosen.data + row * chosen.row_step * bytes;
    char *far = whole.data + row * whole.row_step * bytes;
    for (int64_t at = 0; at < index.columns; at++) {
      int64_t position = positions[at * index.column_step]; /* Read once, as it may change. */
      if ((uint64_t)position >= (uint64_t)length) return false;
      char *one = near + at * chosen.column_step * bytes;
      char *other = far + (at * whole.column_step + position * step) * bytes;
      memcpy(is_scatter ? other : one, is_scatter ? one : other, bytes);
    }
  }
  return true;
}

static void exchange_part(const void *context, int64_t number, int64_t end, float *scratch) {
  struct job *job = (struct job *)context;
  for (struct tile tiles[MAX_OPERANDS]; number < end; number++) {
    find_tiles(&job->tiling, number, tiles);
#define OF(bytes) \
  (job->is_scatter ? exchange(job, tiles, true, bytes) : exchange(job, tiles, false, bytes))
    int bytes = bytes_of(tiles[1].type);
    bool is_done = bytes == 1 ? OF(1) : bytes == 2 ? OF(2) : bytes == 4 ? OF(4) : OF(8);
    if (!is_done) job->has_failed = true;
  }
}

static const char *exchange_all(const struct array *whole, const struct array *index, int64_t axis,
                                const struct array *chosen, bool is_scatter,
                                struct workspace *work) {
  REQUIRE(whole->type == chosen->type && broadcasts_to(chosen, index));
  axis += axis < 0 ? whole->rank : 0;
  if (index->size == 0 || index->rank != whole->rank) return DECLINED;
  if (axis < 0 || axis >= whole->rank) return DECLINED;
  struct array slice = *whole;
  for (int other = 0; other < whole->rank; other++) {
    if (other != axis && index->shape[other] > whole->shape[other]) return DECLINED;
    slice.shape[other] = other == axis ? 1 : index->shape[other];
  }
  struct job job = {is_scatter, whole->shape[axis], whole->strides[axis],
                    .tiling = {{index, chosen, &slice}}};
  plan_tiles(&job.tiling, 3, TILE);
  /* Of two writes to one element the later must win, so one thread makes them all. */
  int64_t cost = is_scatter ? 0 : 6 * job.tiling.rows * job.tiling.columns;
  parallel(work, job.tiling.count, cost, exchange_part, &job);
  return job.has_failed ? DECLINED : NULL;
}

static const char *gather_along(const struct gather_along *call, struct workspace *work) {
  return exchange_all(&call->whole, &call->index, call->axis, &call->chosen, false, work);
}

static const char *scatter_along(const struct scatter_along *call, struct workspace *work) {
  return exchange_all(&call->whole, &call->index, call->axis, &call->chosen, true, work);
}

/* x is (before, length, after), and the result is (before, positions, after). */
KERNEL(take_slices, ARRAY(x, ANY), ARRAY(index, INT64), ARRAY(result, ANY | WRITTEN));

struct taking {
  const struct take_slices *call;
  atomic_bool has_failed;
};

/* Copies slices of `bytes`, which is from `part` to twice that, as two parts that may overlap. */
INLINE bool take(char *to, const char *from, uint64_t length, const volatile int64_t *positions,
                 int64_t count, int64_t bytes, int64_t part) {
  for (int64_t at = 0; at < count; at++, to += bytes) {
    uint64_t position = positions[at];
    if (position >= length) return false;
    const char *slice = from + position * bytes;
    memcpy(to, slice, part);
    if (part < bytes) memcpy(to + bytes - part, slice + bytes - part, part);
  }
  return true;
}

static void take_part(const void *context, int64_t item, int64_t end, float *scratch) {
  struct taking *taking = (struct taking *)context;
  const struct take_slices *call = taking->call;
  int64_t length = call->x.shape[1], bytes = call->x.shape[2] * bytes_of(call->x.type);
  for (int64_t count; item < end; item += count) {
    int64_t first = item % call->index.size;
    char *to = (char *)call->result.data + item * bytes;
    const char *from = (char *)call->x.data + item / call->index.size * length * bytes;
    count = least(end - item, call->index.size - first);
#define TAKE(bytes, part) take(to, from, length, call->index.longs + first, count, bytes, part)
    bool is_done = bytes > 16   ? TAKE(bytes, bytes)
                   : bytes >= 8 ? TAKE(bytes, 8)
                   : bytes > 4  ? TAKE(bytes, 4)
                   : bytes == 4 ? TAKE(4, 4)
                   : bytes > 1  ? TAKE(bytes, 2)
                                : TAKE(1, 1);
    if (!is_done) taking->has_failed = true;
  }
}

static const char *take_slices(const struct take_slices *call, struct workspace *work) {
  const int64_t *shape = call->x.shape;
  REQUIRE(call->x.rank == 3 && call->result.type == call->x.type);
  REQUIRE(call->result.size == shape[0] * call->index.size * shape[2] && call->result.size > 0);
  struct taking taking = {call};
  int64_t cost = 4 + shape[2] * bytes_of(call->x.type) / 2;
  parallel(work, shape[0] * call->index.size, cost, take_part, &taking);
  return taking.has_failed ? DECLINED : NULL;
}
