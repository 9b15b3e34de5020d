/* Applies a formula to each element: see maps.h. */
#include "maps.h"

/* Scratch memory has a buffer for each array. Their starts fall in different sets of the cache. */
enum { BUFFER = TILE + 80 };

struct job {
  formula *compute;
  struct tiling tiling;
};

static bool find_shape(const struct map *map, struct array *result) {
  result->rank = 0;
  for (int i = 0; i < map->count; i++) result->rank = most(result->rank, map->operands[i]->rank);
  for (int back = 1; back <= result->rank; back++) {
    int64_t size = 1;
    for (int i = 0; i < map->count; i++) {
      const struct array *operand = map->operands[i];
      int64_t own = back <= operand->rank ? operand->shape[operand->rank - back] : 1;
      if (own == 0 || (own != 1 && size != 1 && own != size)) return false;
      size = most(size, own);
    }
    result->shape[result->rank - back] = size;
  }
  return true;
}

static int64_t spacing(const struct array *array, int back) {
  int64_t at = array->rank - back;
  return at < 0 || array->shape[at] == 1 ? 0 : most(array->strides[at], -array->strides[at]);
}

/* Of two axes, counted from the back: 1 if `one` is the closer packed in all the operands that have
 * both, 0 if none has, and else -1. */
static int lies_inside(const struct map *map, int one, int other) {
  int verdict = 0;
  for (int i = 0; i < map->count; i++) {
    int64_t first = spacing(map->operands[i], one), second = spacing(map->operands[i], other);
    if (first == 0 || second == 0) continue;
    if (first >= second) return -1;
    verdict = 1;
  }
  return verdict;
}

/* Keeps C's order, but where the operands agree on another. */
static void find_strides(const struct map *map, struct array *result) {
  int8_t order[MAX_RANK]; /* The innermost first. */
  for (int back = 1; back <= result->rank; back++) {
    int place = back - 1;
    for (int at = place - 1, verdict; at >= 0; at--) {
      if ((verdict = lies_inside(map, back, order[at])) < 0) break;
      if (verdict > 0) place = at;
    }
    for (int at = back - 1; at > place; at--) order[at] = order[at - 1];
    order[place] = back;
  }
  uint64_t stride = 1;
  for (int at = 0; at < result->rank; at++) {
    result->strides[result->rank - order[at]] = stride;
    stride *= result->shape[result->rank - order[at]];
  }
}

static bool can_write(const struct map *map, const struct array *target) {
  for (int i = 0; i < map->count; i++) {
    const struct array *operand = map->operands[i];
    if (!broadcasts_to(operand, target)) return false;
    if (target->size == 0 || interferes(target, operand)) return false;
  }
  return true;
}

static void compute_all(formula *compute, float *result, const float *from[], int64_t count) {
  int64_t whole = count / LANES * LANES, rest = count - whole;
  compute(result, from[0], from[1], from[2], whole);
  if (rest == 0) return;
  floats last[MAX_OPERANDS - 1];
  UNROLLED for (int i = 0; i < MAX_OPERANDS - 1; i++) last[i] = load_some(from[i] + whole, rest);
  compute((float *)last, (float *)last, (float *)&last[1], (float *)&last[2], LANES);
  store_some(result + whole, last[0], rest);
}

/* Tells whether the floats of `tile` are the first of those of `earlier`, from the same array. */
static bool repeats(const struct tile *tile, const struct tile *earlier) {
  return tile->data == earlier->data && tile->rows <= earlier->rows &&
         (tile->rows == 1 ? tile->columns <= earlier->columns : tile->columns == earlier->columns);
}

static void map_part(const void *context, int64_t number, int64_t end, float *scratch) {
  const struct job *job = context;
  int operands = job->tiling.walk.operands;
  float *spare = scratch + MAX_OPERANDS * BUFFER;
  struct tile tiles[MAX_OPERANDS], read[MAX_OPERANDS];
  const float *from[MAX_OPERANDS];
  for (int i = 1; i < operands; i++) read[i].data = NULL;
  for (; number < end; number++) {
    find_tiles(&job->tiling, number, tiles);
    for (int i = 1; i < MAX_OPERANDS; i++) {
      if (i >= operands) {
        from[i] = from[1];
      } else if (!repeats(&tiles[i], &read[i])) {
        read[i] = tiles[i];
        from[i] = as_floats(&tiles[i], scratch + i * BUFFER, spare);
      }
    }
    struct tile *target = &tiles[0];
    struct tile buffer = dense_tile(scratch, FLOAT32, target->rows, target->columns);
    bool is_direct = target->type == FLOAT32 && is_dense(target);
    compute_all(job->compute, is_direct ? (float *)target->data : scratch, from + 1,
                target->rows * target->columns);
    if (!is_direct) move_tile(target, &buffer, spare);
  }
}

const char *apply_map(const struct map *map, const struct array *given, struct workspace *work) {
  struct array *result = (struct array *)given;
  if (result->data != NULL) {
    if (!can_write(map, result)) return DECLINED;
  } else {
    if (!find_shape(map, result)) return DECLINED;
    find_strides(map, result);
    result->type = map->type;
  }
  if (!provide_result(work, result)) return DECLINED;
  struct job job;
  job.compute = map->compute, job.tiling.arrays[0] = result;
  for (int i = 0; i < map->count; i++) job.tiling.arrays[i + 1] = map->operands[i];
  plan_tiles(&job.tiling, map->count + 1, TILE);
  int64_t cost = job.tiling.rows * job.tiling.columns * map->cost;
  parallel(work, job.tiling.count, cost, map_part, &job);
  return NULL;
}
