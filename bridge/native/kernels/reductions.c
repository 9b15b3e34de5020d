/* Reductions along any axes. Sums and products are kept in double precision.
 *
 * The array is read in tiles, whose columns belong to different results and whose rows are folded.
 * How the work is cut up depends on the layout alone, so any number of threads gives one answer. */
#include <stdlib.h>

#include "runs.h"
#include "tiles.h"
#include "transcendental.h"

enum {
  WIDTH = 1024,      /* The most results that one task makes. */
  ROOM = 4 * TILE,   /* The most elements in a tile that is copied. */
  LONG_RUN = 32,     /* A run of neighbours that is worth folding by itself. */
  ENOUGH_TASKS = 64, /* With fewer, each result is made in several parts. */
  PART = 1 << 16,    /* The elements that are worth a part. */
};

enum fold { ADD, ADD_SIZES, ADD_SQUARES, MULTIPLY, GREATEST, FIRST_GREATEST };

struct reduction {
  enum fold fold;
  bool is_negated, is_mean; /* The least element is the greatest of the negated ones. */
};

/* What is known so far of some neighbouring results. A fold uses either `totals` or the others. */
struct state {
  union {
    double totals[WIDTH];
    struct {
      float best[WIDTH];
      int32_t positions[WIDTH];
    };
  };
};

struct job {
  struct reduction reduction;
  const struct array *x, *result;
  struct walk kept, folded; /* The first goes through x and the result, and the second through x. */
  bool is_by_runs;          /* Vectors lie along the folded axis, and not across it. */
  int64_t rows, columns, across, down, blocks, tiles, parts;
  struct state *shared;
};

INLINE double neutral(enum fold fold) { return fold == MULTIPLY; }

INLINE doubles taken_in(enum fold fold, doubles total, doubles x) {
  return fold == MULTIPLY ? total * x : fold == ADD_SQUARES ? total + x * x : total + x;
}

#define COMBINED(fold, a, b) ((fold) == MULTIPLY ? (a) * (b) : (a) + (b))

/* NaN beats every number, and of equals the first stays. */
#define BEATS(x, best) ((((x) <= (best)) == 0) & ((best) == (best)))

/* Reads `count` floats, at most LANES, in the form in which they are folded. */
INLINE floats terms(enum fold fold, floats sign, const float *from, int64_t count) {
  floats x = load_lanes(from, count);
  x = fold >= GREATEST ? times_sign(x, sign) : fold == ADD_SIZES ? magnitude(x) : x;
  return padded(x, count, splat(fold >= GREATEST ? -INFINITY : neutral(fold)));
}

/* Folds the rows of the `count` columns from `column` on. The first row is at `position`. */
INLINE void fold_columns(enum fold fold, floats sign, const struct tile *tile, int64_t position,
                         struct state *state, int64_t column, int64_t count) {
  const float *from = (float *)tile->data + column;
  if (fold < GREATEST) {
    doubles *totals = (doubles *)&state->totals[column], low = totals[0], high = totals[1];
    for (int64_t row = 0; row < tile->rows; row++) {
      floats x = terms(fold, sign, from + row * tile->row_step, count);
      low = taken_in(fold, low, low_doubles(x)), high = taken_in(fold, high, high_doubles(x));
    }
    totals[0] = low, totals[1] = high;
    return;
  }
  floats best = load(&state->best[column]), at = load((float *)&state->positions[column]);
  ints here = splat_int(position);
  for (int64_t row = 0; row < tile->rows; row++, here += 1) {
    floats x = terms(fold, sign, from + row * tile->row_step, count);
    if (fold == FIRST_GREATEST) at = choose(BEATS(x, best), (floats)here, at);
    best = maximum(x, best);
  }
  store(&state->best[column], best);
  store((float *)&state->positions[column], at);
}

INLINE double total_of_run(enum fold fold, const float *from, int64_t count) {
  doubles totals[8];
  int64_t at = 0;
  UNROLLED for (int i = 0; i < 8; i++) totals[i] = (doubles){0} + neutral(fold);
  for (; at + 4 * LANES <= count; at += 4 * LANES) {
    UNROLLED for (int i = 0; i < 4; i++) {
      floats x = terms(fold, splat(1), from + at + i * LANES, LANES);
      totals[i] = taken_in(fold, totals[i], low_doubles(x));
      totals[i + 4] = taken_in(fold, totals[i + 4], high_doubles(x));
    }
  }
  for (; at < count; at += LANES) {
    floats x = terms(fold, splat(1), from + at, least(count - at, LANES));
    totals[0] = taken_in(fold, totals[0], low_doubles(x));
    totals[4] = taken_in(fold, totals[4], high_doubles(x));
  }
  UNROLLED for (int i = 7; i > 0; i--) totals[i / 2] = COMBINED(fold, totals[i / 2], totals[i]);
  double total = totals[0][0];
  UNROLLED for (int i = 1; i < LANES / 2; i++) total = COMBINED(fold, total, totals[0][i]);
  return total;
}

INLINE float greatest_of_run(floats sign, const float *from, int64_t count) {
  floats best = splat(-INFINITY), other = best;
  int64_t at = 0;
  for (; at + 2 * LANES <= count; at += 2 * LANES) {
    best = maximum(terms(GREATEST, sign, from + at, LANES), best);
    other = maximum(terms(GREATEST, sign, from + at + LANES, LANES), other);
  }
  for (; at < count; at += LANES) {
    best = maximum(terms(GREATEST, sign, from + at, least(count - at, LANES)), best);
  }
  return max_of_lanes(maximum(best, other));
}

/* Returns where a run first has its greatest term. Another thread may have written over that. */
INLINE int64_t find_greatest(floats sign, const float *from, int64_t count, float greatest) {
  for (int64_t at = 0; at < count; at += LANES) {
    floats x = terms(GREATEST, sign, from + at, least(count - at, LANES));
    ints is_found = ~(x < greatest) & ((x != x) | splat_int(-(greatest == greatest)));
    if (!any(is_found)) continue;
    floats lanes = __builtin_convertvector(-lane_numbers(), floats);
    return least(count - 1, at - (int64_t)max_of_lanes(choose(is_found, lanes, splat(-LANES))));
  }
  return 0;
}

static void clear(enum fold fold, struct state *state, int64_t count) {
  for (int64_t at = 0; at < count; at += LANES) {
    if (fold >= GREATEST) {
      store(&state->best[at], splat(-INFINITY));
      store((float *)&state->positions[at], splat(0));
    } else {
      doubles *totals = (doubles *)&state->totals[at];
      totals[0] = totals[1] = (doubles){0} + neutral(fold);
    }
  }
}

/* Takes into one result what is known of a later part of its elements. */
INLINE void join(enum fold fold, struct state *whole, int64_t at, const struct state *part,
                 int64_t from) {
  if (fold < GREATEST) {
    whole->totals[at] = COMBINED(fold, whole->totals[at], part->totals[from]);
  } else if (BEATS(part->best[from], whole->best[at])) {
    whole->best[at] = part->best[from], whole->positions[at] = part->positions[from];
  }
}

/* Folds most rows of a dense tile that is narrower than a vector, such as a picture's pixels, by
 * taking LANES of them as one. Returns the tile of the rest. */
INLINE struct tile fold_narrow(enum fold fold, floats sign, struct tile tile, struct state *state,
                               struct state *spare) {
  struct tile wide = dense_tile(tile.data, FLOAT32, tile.rows / LANES, tile.columns * LANES);
  clear(fold, spare, wide.columns);
  for (int64_t at = 0; at < wide.columns; at += LANES) {
    fold_columns(fold, sign, &wide, 0, spare, at, LANES);
  }
  for (int64_t first = 0; first < wide.columns; first += tile.columns) {
    for (int64_t at = 0; at < tile.columns; at++) join(fold, state, at, spare, first + at);
  }
  tile.data += wide.rows * wide.columns * sizeof(float), tile.rows %= LANES;
  return tile;
}

INLINE void fold_tile_as(enum fold fold, const struct job *job, struct tile tile, int64_t position,
                         struct state *state, float *buffer) {
  floats sign = splat(job->reduction.is_negated ? -1 : 1);
  float *spare = buffer + ROOM + LANES;
  if (!job->is_by_runs) {
    if (tile.type != FLOAT32 || tile.column_step != 1) {
      tile = dense_tile(as_floats(&tile, buffer, spare), FLOAT32, tile.rows, tile.columns);
    }
    int64_t at = 0;
    for (; at + LANES <= tile.columns; at += LANES) {
      fold_columns(fold, sign, &tile, position, state, at, LANES);
    }
    if (at < tile.columns) fold_columns(fold, sign, &tile, position, state, at, tile.columns - at);
    return;
  }
  if (fold != FIRST_GREATEST && tile.type == FLOAT32 && tile.columns > 1 && is_dense(&tile) &&
      tile.columns < LANES) {
    tile = fold_narrow(fold, sign, tile, state, (struct state *)buffer);
  }
  struct tile run = {tile.data, tile.type, 1, tile.rows, 0, tile.row_step};
  for (int64_t at = 0; tile.rows > 0 && at < tile.columns; at++) {
    run.data = tile.data + at * tile.column_step * bytes_of(tile.type);
    const float *from = as_floats(&run, buffer, spare);
    if (fold < GREATEST) {
      state->totals[at] = COMBINED(fold, state->totals[at], total_of_run(fold, from, tile.rows));
      continue;
    }
    float best = greatest_of_run(sign, from, tile.rows);
    if (!BEATS(best, state->best[at])) continue;
    state->best[at] = best;
    if (fold == GREATEST) continue;
    state->positions[at] = position + find_greatest(sign, from, tile.rows, best);
  }
}

static void fold_tile(const struct job *job, struct tile tile, int64_t position,
                      struct state *state, float *buffer) {
#define AS(fold) \
  case fold: fold_tile_as(fold, job, tile, position, state, buffer); break;
  switch (job->reduction.fold) {
    AS(ADD) AS(ADD_SIZES) AS(ADD_SQUARES) AS(MULTIPLY) AS(GREATEST) AS(FIRST_GREATEST)
  }
}

/* Returns the part of the result that a block makes, as one row, and finds its start in x. */
static struct tile find_block(const struct job *job, int64_t block, int64_t *start) {
  const struct axis *axis = &job->kept.axes[0];
  int64_t offsets[MAX_OPERANDS], column = block % job->across * job->columns;
  locate(&job->kept, 1, block / job->across, offsets);
  *start = offsets[0] + column * axis->strides[0];
  return tile_of(job->result, offsets[1] + column * axis->strides[1], 1,
                 least(job->columns, axis->size - column), 0, axis->strides[1]);
}

static void finish(const struct job *job, struct state *state, struct tile target, float *spare) {
  struct reduction reduction = job->reduction;
  struct tile source = dense_tile(state->totals, FLOAT64, 1, target.columns);
  if (reduction.fold == FIRST_GREATEST) {
    source.data = (char *)state->positions, source.type = INT32;
  } else if (reduction.fold == GREATEST) {
    source.type = FLOAT32;
    for (int64_t at = 0; reduction.is_negated && at < target.columns; at += LANES) {
      store(&state->best[at], -load(&state->best[at]));
    }
  } else if (reduction.is_mean) {
    double count = positions_from(&job->folded, 0);
    for (int64_t at = 0; at < target.columns; at += LANES / 2) {
      *(doubles *)&state->totals[at] /= count;
    }
  } else if (reduction.fold == ADD_SQUARES) {
    for (double *total = state->totals; total < state->totals + target.columns; total += 4) {
      UNROLLED for (int i = 0; i < 4; i++) total[i] = sqrt(total[i]);
    }
  }
  move_tile(&target, &source, spare);
}

static void reduce_part(const void *context, int64_t item, int64_t end, float *scratch) {
  const struct job *job = context;
  const struct axis *down = &job->folded.axes[0];
  float *buffer = scratch + sizeof(struct state) / sizeof(float);
  for (; item < end; item++) {
    struct state *state = job->parts == 1 ? (struct state *)scratch : &job->shared[item];
    int64_t start, offsets[MAX_OPERANDS], part = item / job->blocks;
    struct tile target = find_block(job, item % job->blocks, &start);
    int64_t first = job->tiles * part / job->parts, last = job->tiles * (part + 1) / job->parts;
    clear(job->reduction.fold, state, target.columns);
    for (int64_t number = first; number < last; number++) {
      int64_t row = number % job->down * job->rows;
      locate(&job->folded, 1, number / job->down, offsets);
      struct tile tile = tile_of(job->x, start + offsets[0] + row * down->strides[0],
                                 least(job->rows, down->size - row), target.columns,
                                 down->strides[0], job->kept.axes[0].strides[0]);
      fold_tile(job, tile, row, state, buffer);
    }
    if (job->parts == 1) finish(job, state, target, buffer);
  }
}

static void join_parts(const struct job *job, int64_t block, float *spare) {
  enum fold fold = job->reduction.fold;
  int64_t start;
  struct tile target = find_block(job, block, &start);
  struct state *whole = &job->shared[block];
  for (int64_t part = 1; part < job->parts; part++) {
    for (int64_t at = 0; at < target.columns; at++) {
      join(fold, whole, at, whole + part * job->blocks, at);
    }
  }
  finish(job, whole, target, spare);
}

/* Chooses which way the vectors lie, and the size of the tiles and the parts. */
static void plan(struct job *job) {
  const struct axis *across = &job->kept.axes[0], *down = &job->folded.axes[0];
  if (across->size < LANES / 2) prefer_long_axis(&job->kept, 0);
  if (down->size < LANES && across->size < LONG_RUN) prefer_long_axis(&job->folded, 0);
  bool is_inner = llabs(down->strides[0]) < llabs(across->strides[0]);
  job->is_by_runs = across->size < LANES ? down->size > across->size
                                         : is_inner && down->size >= LONG_RUN;
  if (job->is_by_runs) {
    job->rows = least(down->size, is_inner ? ROOM : TILE);
    job->columns = least(across->size, least(WIDTH, is_inner ? ROOM / job->rows : LANES));
  } else {
    job->columns = least(across->size, is_inner ? least(WIDTH, 2 * TILE / down->size) : WIDTH);
    job->rows = least(down->size, least(2 * LONG_RUN, ROOM / job->columns));
  }
  job->across = divided_up(across->size, job->columns);
  job->down = divided_up(down->size, job->rows);
  job->blocks = job->across * positions_from(&job->kept, 1);
  job->tiles = job->down * positions_from(&job->folded, 1);
  job->parts = most(1, least(ENOUGH_TASKS, job->x->size / PART) / job->blocks);
}

/* Sorts the axes into kept and folded ones, and gives the result its shape, in C order. */
static bool arrange(struct job *job, const struct integers *axes, bool keep_dims,
                    struct array *result) {
  const struct array *x = job->x;
  uint64_t chosen = axes->count == 0 ? UINT64_MAX : 0;
  for (int i = 0; i < axes->count; i++) {
    int64_t axis = axes->values[i] + (axes->values[i] < 0 ? x->rank : 0);
    if (axis < 0 || axis >= x->rank || (chosen >> axis & 1)) return false;
    chosen |= (uint64_t)1 << axis;
  }
  job->kept.operands = 2, job->folded.operands = 1, job->kept.rank = job->folded.rank = 0;
  result->rank = keep_dims ? x->rank : axes->count == 0 ? 0 : x->rank - axes->count;
  for (int64_t axis = x->rank - 1, at = result->rank, stride = 1; axis >= 0; axis--) {
    bool is_folded = chosen >> axis & 1;
    struct axis both = {x->shape[axis], {x->strides[axis], stride}};
    insert_axis(is_folded ? &job->folded : &job->kept, both);
    if (is_folded && !keep_dims) continue;
    result->strides[--at] = stride;
    stride *= result->shape[at] = is_folded ? 1 : x->shape[axis];
  }
  merge_axes(&job->kept);
  merge_axes(&job->folded);
  return true;
}

/* Without axes, it takes in the whole array. Positions are found along one axis only. */
static const char *reduce(struct reduction reduction, const struct array *x,
                          const struct integers *axes, bool keep_dims, struct array *result,
                          struct workspace *work) {
  struct job job;
  job.reduction = reduction, job.x = x, job.result = result;
  job.shared = (struct state *)work->shared;
  bool is_counted = reduction.fold == ADD && !reduction.is_mean && bytes_of(x->type) == 1;
  REQUIRE(result->data == NULL && (x->type == FLOAT32 || is_counted));
  if (x->size == 0 || !arrange(&job, axes, keep_dims, result)) return DECLINED;
  if (reduction.fold == FIRST_GREATEST) {
    REQUIRE(axes->count == 1);
    if (job.folded.axes[0].size >= INT32_MAX) return DECLINED;
  }
  result->type = is_counted || reduction.fold == FIRST_GREATEST ? INT64 : FLOAT32;
  if (!provide_result(work, result)) return DECLINED;
  plan(&job);
  int64_t items = job.blocks * job.parts;
  parallel(work, items, x->size / items + job.columns, reduce_part, &job);
  for (int64_t block = 0; job.parts > 1 && block < job.blocks; block++) {
    join_parts(&job, block, work->scratch);
  }
  return NULL;
}

#define REDUCTION(name, ...)                                                                    \
  KERNEL(name, ARRAY(x, ANY | STRIDED), INTEGERS(axes), INTEGER(keep_dims), RESULT(result));    \
  static const char *name(const struct name *call, struct workspace *work) {                    \
    return reduce((struct reduction){__VA_ARGS__}, &call->x, &call->axes, call->keep_dims,      \
                  (struct array *)&call->result, work);                                         \
  }

REDUCTION(reduce_sum, ADD)
REDUCTION(reduce_mean, ADD, .is_mean = true)
REDUCTION(reduce_sizes, ADD_SIZES)
REDUCTION(reduce_length, ADD_SQUARES)
REDUCTION(reduce_prod, MULTIPLY)
REDUCTION(reduce_max, GREATEST)
REDUCTION(reduce_min, GREATEST, .is_negated = true)
REDUCTION(reduce_arg_max, FIRST_GREATEST)
REDUCTION(reduce_arg_min, FIRST_GREATEST, .is_negated = true)
