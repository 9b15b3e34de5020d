/* Going through a run of floats, a vector at a time. */
#ifndef NDBRIDGE_RUNS_H
#define NDBRIDGE_RUNS_H

#include "kernel.h"

/* Does the statements for each vector of a run, with `at` as its start and `count` as its lanes.
 * They are compiled twice, so that only the last vector pays for being short. */
#define EACH_VECTOR(length, ...)                    \
  do {                                              \
    int64_t at = 0, run_length = (length);          \
    for (; at + LANES <= run_length; at += LANES) { \
      const int64_t count = LANES;                  \
      __VA_ARGS__;                                  \
    }                                               \
    if (at < run_length) {                          \
      const int64_t count = run_length - at;        \
      __VA_ARGS__;                                  \
    }                                               \
  } while (0)

/* The lanes from `count` on are zero. */
INLINE floats load_lanes(const float *from, int64_t count) {
  return count == LANES ? load(from) : load_some(from, count);
}

/* The lanes from `count` on are those of `rest`. */
INLINE floats padded(floats values, int64_t count, floats rest) {
  return count == LANES ? values : choose(lane_numbers() < (int32_t)count, values, rest);
}

INLINE void store_lanes(float *to, floats values, int64_t count) {
  if (count == LANES) {
    store(to, values);
  } else {
    store_some(to, values, count);
  }
}

/* A double for each lane of a vector of floats, for sums of any length. */
struct wide {
  doubles low, high;
};

INLINE struct wide widened(floats x) { return (struct wide){low_doubles(x), high_doubles(x)}; }

INLINE void add_wide(struct wide *sums, struct wide terms) {
  sums->low += terms.low;
  sums->high += terms.high;
}

INLINE double sum_of_wide(struct wide sums) { return sum_of_doubles(sums.low + sums.high); }

#endif
