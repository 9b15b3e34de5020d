/* Softmax and its logarithm, along the middle axis of (before, length, after). Sums are doubles. */
#include "runs.h"
#include "transcendental.h"

/* Where `after` is not 1, so many lines are taken side by side. */
enum { COLUMNS = 512 };

/* Going back, `x` is the forward result, and `g` its gradient. */
KERNEL(softmax, ARRAY(g, FLOAT32 | OPTIONAL), ARRAY(x, FLOAT32), INTEGER(is_log),
       ARRAY(result, FLOAT32 | WRITTEN));

/* What each element adds to its line's sum. Going forward, softmax keeps it in the result. */
INLINE floats term_of(const struct softmax *call, bool is_back, bool is_log, int64_t at,
                      int64_t count, floats peak) {
  floats x = load_lanes(call->x.floats + at, count);
  if (is_back) return load_lanes(call->g.floats + at, count) * (is_log ? splat(1) : x);
  floats share = padded(exponential(x - peak), count, splat(0));
  if (!is_log) store_lanes(call->result.floats + at, share, count);
  return share;
}

INLINE floats factor_of(bool is_back, bool is_log, floats sum) {
  return is_back ? sum : is_log ? logarithm(sum) : 1 / sum;
}

INLINE void finish(const struct softmax *call, bool is_back, bool is_log, int64_t at, int64_t count,
                   floats peak, floats factor) {
  float *result = call->result.floats + at;
  floats y = load_lanes(is_back || is_log ? call->x.floats + at : result, count);
  if (is_back) {
    floats g = load_lanes(call->g.floats + at, count);
    y = is_log ? g - exponential(y) * factor : g * y - y * factor;
  } else {
    y = is_log ? y - peak - factor : y * factor;
  }
  store_lanes(result, y, count);
}

INLINE void do_row(const struct softmax *call, bool is_back, bool is_log, int64_t start) {
  int64_t length = call->x.shape[1];
  const float *x = call->x.floats + start;
  floats peak = splat(-INFINITY);
  if (!is_back) {
    EACH_VECTOR(length, peak = larger(padded(load_lanes(x + at, count), count, peak), peak));
    FOLD_LANES(peak, larger);
  }
  struct wide sums = {0};
  EACH_VECTOR(length,
              add_wide(&sums, widened(term_of(call, is_back, is_log, start + at, count, peak))));
  floats factor = factor_of(is_back, is_log, splat(sum_of_wide(sums)));
  EACH_VECTOR(length, finish(call, is_back, is_log, start + at, count, peak, factor));
}

INLINE void do_columns(const struct softmax *call, bool is_back, bool is_log, int64_t start,
                       int64_t width, float *scratch) {
  int64_t after = call->x.shape[2], end = start + call->x.shape[1] * after;
  floats *peaks = (floats *)scratch, *factors = peaks + COLUMNS / LANES;
  struct wide *sums = (struct wide *)(factors + COLUMNS / LANES);
  int64_t vectors = divided_up(width, LANES);
  for (int64_t i = 0; i < vectors; i++) peaks[i] = splat(-INFINITY), sums[i] = (struct wide){0};
  for (int64_t top = start; top < end && !is_back; top += after) {
    const float *x = call->x.floats + top;
    EACH_VECTOR(width, peaks[at / LANES] = larger(load_lanes(x + at, count), peaks[at / LANES]));
  }
  for (int64_t top = start; top < end; top += after) {
    EACH_VECTOR(width, {
      floats term = term_of(call, is_back, is_log, top + at, count, peaks[at / LANES]);
      add_wide(sums + at / LANES, widened(term));
    });
  }
  for (int64_t i = 0; i < vectors; i++) {
    for (int lane = 0; lane < LANES; lane++) factors[i][lane] = ((double *)(sums + i))[lane];
    factors[i] = factor_of(is_back, is_log, factors[i]);
  }
  for (int64_t top = start; top < end; top += after) {
    EACH_VECTOR(width, finish(call, is_back, is_log, top + at, count, peaks[at / LANES],
                              factors[at / LANES]));
  }
}

INLINE void do_lines(const struct softmax *call, bool is_back, bool is_log, int64_t item,
                     int64_t end, float *scratch) {
  int64_t after = call->x.shape[2], blocks = divided_up(after, COLUMNS);
  for (; item < end && after == 1; item++) do_row(call, is_back, is_log, item * call->x.strides[0]);
  for (; item < end; item++) {
    int64_t left = item % blocks * COLUMNS, start = item / blocks * call->x.strides[0] + left;
    do_columns(call, is_back, is_log, start, least(COLUMNS, after - left), scratch);
  }
}

static void softmax_part(const void *context, int64_t item, int64_t end, float *scratch) {
  const struct softmax *call = context;
  if (call->g.data == NULL && !call->is_log) do_lines(call, false, false, item, end, scratch);
  if (call->g.data == NULL && call->is_log) do_lines(call, false, true, item, end, scratch);
  if (call->g.data != NULL && !call->is_log) do_lines(call, true, false, item, end, scratch);
  if (call->g.data != NULL && call->is_log) do_lines(call, true, true, item, end, scratch);
}

static const char *softmax(const struct softmax *call, struct workspace *work) {
  const struct array *x = &call->x;
  REQUIRE(x->rank == 3 && x->size > 0 && call->result.size == x->size);
  REQUIRE(call->g.data == NULL || call->g.size == x->size);
  int64_t items = x->shape[0] * divided_up(x->shape[2], COLUMNS);
  parallel(work, items, 6 * x->size / items + 32, softmax_part, call);
  return NULL;
}
