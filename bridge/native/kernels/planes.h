/* Windows that stay within one channel.
 *
 * Each lane of a vector works on a plane of its own, so any size, stride and dilation run alike. A
 * window is a list of offsets into the cells of a box. */
#ifndef NDBRIDGE_PLANES_H
#define NDBRIDGE_PLANES_H

#include "cells.h"

enum {
  FEW_CELLS = 1024, /* A box has no more, unless its window is large. */
  GROUP = 8, /* How many windows are added up at once. */
  TAP_GROUP = 9, /* The same for the taps whose weights get a gradient. */
  CHAIN = 512, /* How many terms are added one after another. */
};

/* One task's scratch memory, and what it knows of its box. */
struct frame {
  floats source[MAX_CELLS], slopes[MAX_CELLS]; /* A cell for each element that windows span. */
  floats outputs[MAX_CELLS + SPARE_CELLS]; /* A cell for each position. */
  struct transfer read, written, at_positions;
  int32_t windows[MAX_CELLS + SPARE_CELLS], taps[MAX_CELLS + SPARE_CELLS]; /* Offsets, in floats. */
  int32_t is_inside[MAX_CELLS];
  int64_t cell_count, position_count, tap_count;
  int64_t plane;
};

_Static_assert(sizeof(struct frame) <= SCRATCH_FLOATS * sizeof(float), "");

struct job {
  void (*compute)(const struct job *job, struct frame *frame, int64_t part);
  struct slide slides[SPATIAL];
  struct picture source, outputs;
  struct picture slopes; /* The source's gradient, if that is the result. */
  float fill;
  int64_t counts[SPATIAL], halos[SPATIAL];
  int64_t blocks, items, parts;
  /* (tap, channel), and the bias as a last tap. The first LANES channels follow the last again. */
  const float *weights;
  double *sums; /* The weights' gradient, laid out likewise for each part. */
  int64_t row_length;
};

/* Cuts a job into items: LANES planes of a box each. Returns false if a window has no room. */
bool plan_job(struct job *job, const struct slide slides[SPATIAL]);

/* Returns the cost of a job, for `threads_for`. */
double cost_of_job(const struct job *job);

/* Reads each item's source, if there is one, and calls `compute`. */
void run_job(struct workspace *work, struct job *job);

/* Sets each output to `first` plus its window's products with some weights. */
void add_windows(struct frame *frame, floats first, const float *weights, int64_t step);

/* Adds each output's products with some weights to the cells of its window, and writes those. */
void spread_windows(const struct job *job, struct frame *frame, const float *weights, int64_t step);

static inline int64_t tap_count(const struct job *job) {
  return job->slides[0].taps * job->slides[1].taps * job->slides[2].taps;
}

/* sums[i] += the sum over j of factors[j * step] * cells[firsts[i] + seconds[j]], for `group` i. */
INLINE void add_products(int group, floats *sums, const float *cells, const int32_t *firsts,
                         const int32_t *seconds, int64_t count, const float *factors,
                         int64_t step) {
  const float *starts[TAP_GROUP];
  UNROLLED for (int i = 0; i < group; i++) starts[i] = cells + firsts[i];
  for (int64_t j = 0; j < count; j++, factors += step) {
    floats factor = load(factors);
    int64_t offset = seconds[j];
    UNROLLED for (int i = 0; i < group; i++) sums[i] += factor * load(starts[i] + offset);
  }
}

#endif
