/* Running sums and products, which are carried in double precision. */
#include "runs.h"

enum { WIDTH = 1024 }; /* The most lines that one task goes along, side by side. */

/* Both arrays are (before, steps, after). */
KERNEL(accumulate, ARRAY(x, FLOAT32), INTEGER(is_product), ARRAY(result, FLOAT32 | WRITTEN));

#define COMBINED(a, b) (is_product ? (a) * (b) : (a) + (b))
#define NEUTRAL (is_product ? 1.0 : -0.0)

/* Each step would wait for the last, so four terms are first combined apart from the total. */
INLINE void along_line(bool is_product, const float *from, float *to, int64_t steps) {
  double total = NEUTRAL;
  int64_t at = 0;
  for (; at + 4 <= steps; at += 4) {
    double terms = from[at];
    UNROLLED for (int i = 1; i < 4; i++) {
      to[at + i - 1] = COMBINED(total, terms);
      terms = COMBINED(terms, from[at + i]);
    }
    to[at + 3] = total = COMBINED(total, terms);
  }
  for (; at < steps; at++) to[at] = total = COMBINED(total, from[at]);
}

INLINE void along_lines(bool is_product, const float *from, float *to, int64_t steps, int64_t after,
                        int64_t width, struct wide *totals) {
  if (after == 1) {
    along_line(is_product, from, to, steps);
    return;
  }
  for (int64_t at = 0; at < width; at += LANES) totals[at / LANES] = widened(splat(NEUTRAL));
  for (int64_t step = 0; step < steps; step++, from += after, to += after) {
    EACH_VECTOR(width, {
      struct wide *total = &totals[at / LANES], x = widened(load_lanes(from + at, count));
      *total = (struct wide){COMBINED(total->low, x.low), COMBINED(total->high, x.high)};
      store_lanes(to + at, from_doubles(total->low, total->high), count);
    });
  }
}

static void accumulate_part(const void *context, int64_t item, int64_t end, float *scratch) {
  const struct accumulate *call = context;
  int64_t steps = call->x.shape[1], after = call->x.shape[2], across = divided_up(after, WIDTH);
  for (; item < end; item++) {
    int64_t column = item % across * WIDTH, width = least(WIDTH, after - column);
    int64_t start = item / across * steps * after + column;
    float *from = call->x.floats + start, *to = call->result.floats + start;
    if (call->is_product) {
      along_lines(true, from, to, steps, after, width, (struct wide *)scratch);
    } else {
      along_lines(false, from, to, steps, after, width, (struct wide *)scratch);
    }
  }
}

static const char *accumulate(const struct accumulate *call, struct workspace *work) {
  const int64_t *shape = call->x.shape;
  REQUIRE(call->x.rank == 3 && call->result.size == call->x.size);
  parallel(work, shape[0] * divided_up(shape[2], WIDTH), 4 * shape[1] * least(shape[2], WIDTH),
           accumulate_part, call);
  return NULL;
}
