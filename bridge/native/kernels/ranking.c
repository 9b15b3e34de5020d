/* Finds the best few elements, and turns floats into integers that sort as they should. */
#include "runs.h"
#include "tiles.h"
#include "transcendental.h"

enum {
  MOST_TAKEN = 1 << 14,
  FEW_TAKEN = 16,  /* So many are kept sorted, which takes more steps than a heap but no branch. */
  SHORT_LINE = 32, /* Here a test of each element would be mispredicted too often. */
};

/* Returns an integer in the order of `x`. Both zeros give one number, and NaN gives the largest. */
INLINE int32_t rank_of(float x) {
  int32_t pattern;
  memcpy(&pattern, &x, sizeof pattern);
  int32_t is_negative = pattern >> 31;
  return x != x ? INT32_MAX : ((pattern & INT32_MAX) ^ is_negative) - is_negative;
}

/* Keys rise with the rank, and among equals with `position`, which is their low half. */
INLINE int64_t key_of(int32_t rank, uint32_t position) {
  return (int64_t)((uint64_t)rank << 32 | position);
}

/* The arrays are (rows, length). A flip is 0, or -1 to reverse that half of each key. */
KERNEL(sorting_keys, ARRAY(x, FLOAT32), ARRAY(keys, INT64 | WRITTEN), INTEGER(rank_flip),
       INTEGER(position_flip));

static void sorting_keys_part(const void *context, int64_t row, int64_t end, float *scratch) {
  const struct sorting_keys *call = context;
  int64_t length = call->x.shape[1];
  for (; row < end; row++) {
    const float *from = call->x.floats + row * length;
    int64_t *to = call->keys.longs + row * length;
    EACH_VECTOR(length, {
      floats x = load_lanes(from + at, count);
      ints is_negative = x < 0, ranks = ((ints)magnitude(x) ^ is_negative) - is_negative;
      ranks = (ranks & ~(x != x)) | (INT32_MAX & (x != x));
      floats high = (floats)(ranks ^ (int32_t)call->rank_flip);
      floats low = (floats)((lane_numbers() + (int32_t)at) ^ (int32_t)call->position_flip);
      floats pairs[] = {low_pairs(low, high), high_pairs(low, high)};
      memcpy(to + at, pairs, count * sizeof *to);
    });
  }
}

static const char *sorting_keys(const struct sorting_keys *call, struct workspace *work) {
  REQUIRE(call->x.rank == 2 && call->keys.size == call->x.size);
  REQUIRE(call->x.shape[1] < INT32_MAX - LANES);
  parallel(work, call->x.shape[0], 4 * call->x.shape[1], sorting_keys_part, call);
  return NULL;
}

/* The results are like x, but for their size along the axis. The best is first, and of equals the
 * earliest. */
KERNEL(top_few, ARRAY(x, FLOAT32 | STRIDED), ARRAY(values, FLOAT32 | WRITTEN),
       ARRAY(positions, INT64 | WRITTEN), INTEGER(axis), INTEGER(largest));

struct job {
  const struct top_few *call;
  struct walk lines;
};

/* Puts `key` in a heap whose least key is first, in place of that one. */
static void sink(int64_t *heap, int64_t count, int64_t key) {
  int64_t at = 0;
  for (int64_t child; (child = 2 * at + 1) < count; at = child) {
    child += child + 1 < count && heap[child + 1] < heap[child];
    if (heap[child] >= key) break;
    heap[at] = heap[child];
  }
  heap[at] = key;
}

/* Adds `key` to a list in falling order, and drops the least of them all. */
INLINE void insert(int64_t *list, int64_t count, int64_t key) {
  for (int64_t at = 0; at < count; at++) {
    int64_t held = list[at];
    list[at] = most(held, key), key = least(held, key);
  }
}

/* Returns the float that an element, times the sign, must pass to beat `key`. */
static float bar_of(int64_t key) {
  int64_t rank = key >> 32;
  uint32_t pattern = rank < 0 ? -rank | INT32_MIN : rank;
  float bar;
  memcpy(&bar, &pattern, sizeof bar);
  return key == INT64_MIN ? NAN : bar;
}

/* Fills `keys` with those of the best `count` elements of a line, the best first. */
static void rank_line(struct tile line, int sign, int64_t *keys, int64_t count, float *buffer) {
  bool is_heap = count > FEW_TAKEN;
  float bar = NAN;
  for (int64_t at = 0; at < count; at++) keys[at] = INT64_MIN;
  for (int64_t start = 0; start < line.columns; start += TILE) {
    struct tile part = line;
    part.columns = least(TILE, line.columns - start);
    part.data += start * line.column_step * (int64_t)sizeof(float);
    const float *from = as_floats(&part, buffer, buffer + 2 * TILE);
    for (int64_t first = 0; first < part.columns; first += LANES) {
      int64_t end = least(first + LANES, part.columns);
      if (end - first == LANES && !any(~(load(from + first) * (float)sign <= bar))) continue;
      for (int64_t at = first; at < end; at++) {
        if (start + at >= SHORT_LINE && from[at] * sign <= bar) continue;
        int64_t key = key_of(rank_of(from[at]) * sign, ~(uint32_t)(start + at));
        if (!is_heap) {
          insert(keys, count, key);
        } else if (key > keys[0]) {
          sink(keys, count, key);
        }
      }
      bar = bar_of(keys[is_heap ? 0 : count - 1]);
    }
  }
  if (!is_heap) return;
  for (int64_t last = count - 1; last > 0; last--) {
    int64_t worst = keys[0];
    sink(keys, last, keys[last]);
    keys[last] = worst;
  }
}

static void top_few_part(const void *context, int64_t number, int64_t end, float *scratch) {
  const struct job *job = context;
  const struct top_few *call = job->call;
  int64_t axis = call->axis, count = call->values.shape[axis], step = call->x.strides[axis];
  int64_t *keys = (int64_t *)scratch, offsets[MAX_OPERANDS];
  for (; number < end; number++) {
    locate(&job->lines, 0, number, offsets);
    struct tile line = tile_of(&call->x, offsets[0], 1, call->x.shape[axis], 0, step);
    rank_line(line, call->largest ? 1 : -1, keys, count, scratch + 2 * MOST_TAKEN);
    for (int64_t i = 0; i < count; i++) {
      int64_t position = ~(uint32_t)keys[i], at = offsets[1] + i * call->values.strides[axis];
      call->positions.longs[at] = position;
      call->values.floats[at] = call->x.floats[offsets[0] + position * step];
    }
  }
}

static const char *top_few(const struct top_few *call, struct workspace *work) {
  const struct array *x = &call->x, *values = &call->values;
  REQUIRE(values->rank == x->rank && call->positions.size == values->size);
  REQUIRE(call->axis >= 0 && call->axis < x->rank && values->size > 0);
  int64_t length = x->shape[call->axis], count = values->shape[call->axis];
  REQUIRE(count <= length);
  if (count > MOST_TAKEN || length > UINT32_MAX) return DECLINED;
  struct job job;
  job.call = call, job.lines.operands = 2, job.lines.rank = 0;
  for (int axis = x->rank - 1; axis >= 0; axis--) {
    if (axis == call->axis) continue;
    REQUIRE(values->shape[axis] == x->shape[axis]);
    struct axis both = {x->shape[axis], {x->strides[axis], values->strides[axis]}};
    insert_axis(&job.lines, both);
  }
  merge_axes(&job.lines);
  parallel(work, positions_from(&job.lines, 0), length + 256 * count, top_few_part, &job);
  return NULL;
}
