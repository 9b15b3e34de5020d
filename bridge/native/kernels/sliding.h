/* Windows that slide over arrays of (sample, channel, ...), which have one to three more axes. */
#ifndef NDBRIDGE_SLIDING_H
#define NDBRIDGE_SLIDING_H

#include "kernel.h"

enum { SPATIAL = 3 };

/* How a window slides along one axis of a source. Tap t of the window at position p is at
 * start + p * stride + t * gap. What is outside the source is padding. */
struct slide {
  int64_t size, positions, taps, stride, gap, start;
};

/* An array, with axes of 1 put in to make three spatial ones. A filter counts as a sample. */
struct picture {
  float *data;
  int64_t samples, channels, sizes[SPATIAL];
  int64_t sample_step, channel_step, steps[SPATIAL];
};

/* Some positions along each axis. */
struct box {
  int64_t first[SPATIAL], counts[SPATIAL];
};

/* Returns how many elements of the source lie between the ends of some adjacent windows. */
static inline int64_t extent_of(const struct slide *slide, int64_t positions) {
  return (positions - 1) * slide->stride + (slide->taps - 1) * slide->gap + 1;
}

static inline int64_t volume_of(const int64_t sizes[SPATIAL]) {
  return sizes[0] * sizes[1] * sizes[2];
}

static inline struct picture picture_of(const struct array *array) {
  struct picture picture = {array->floats,     array->shape[0],   array->shape[1], {1, 1, 1},
                            array->strides[0], array->strides[1], {0, 0, 0}};
  for (int64_t axis = 2; axis < array->rank; axis++) {
    picture.sizes[axis + SPATIAL - array->rank] = array->shape[axis];
    picture.steps[axis + SPATIAL - array->rank] = array->strides[axis];
  }
  return picture;
}

/* Describes the windows over `source`, of which there is one for each element of `positions`.
 * `gaps` may be NULL. Returns false unless all agree in rank, and each number is in its range. */
static inline bool find_slides(struct slide slides[SPATIAL], const struct array *source,
                               const struct array *positions, const int64_t *taps,
                               const struct integers *strides, const struct integers *before,
                               const struct integers *gaps) {
  int64_t rank = source->rank - 2;
  bool is_valid = rank >= 1 && rank <= SPATIAL && positions->rank == source->rank &&
                  positions->shape[0] == source->shape[0] && strides->count == rank &&
                  before->count == rank && (gaps == NULL || gaps->count == rank);
  for (int axis = 0; axis < SPATIAL && is_valid; axis++) {
    int64_t at = axis + rank - SPATIAL;
    struct slide *slide = &slides[axis];
    *slide = (struct slide){1, 1, 1, 1, 1, 0};
    if (at < 0) continue;
    *slide = (struct slide){source->shape[at + 2], positions->shape[at + 2], taps[at],
                            strides->values[at], gaps == NULL ? 1 : gaps->values[at]};
    int64_t padding = before->values[at];
    is_valid = least(least(slide->taps, slide->stride), slide->gap) >= 1 && padding >= 0 &&
               most(most(slide->taps, slide->stride), most(slide->gap, padding)) <= INT32_MAX &&
               slide->positions <= INT32_MAX;
    if (is_valid) slide->start = -padding;
  }
  return is_valid;
}

/* Returns one of the boxes of at most `counts` that cover all positions. */
static inline struct box box_at(const struct slide slides[SPATIAL], const int64_t counts[SPATIAL],
                                int64_t number) {
  struct box box;
  for (int axis = SPATIAL - 1; axis >= 0; axis--) {
    int64_t boxes = divided_up(slides[axis].positions, counts[axis]);
    box.first[axis] = number % boxes * counts[axis];
    box.counts[axis] = least(counts[axis], slides[axis].positions - box.first[axis]);
    number /= boxes;
  }
  return box;
}

static inline int64_t box_count(const struct slide slides[SPATIAL], const int64_t counts[SPATIAL]) {
  int64_t count = 1;
  for (int axis = 0; axis < SPATIAL; axis++) {
    count *= divided_up(slides[axis].positions, counts[axis]);
  }
  return count;
}

/* Returns how many elements the windows of a box span. It may be past the range of integers. */
static inline double span_of(const struct slide slides[SPATIAL], const int64_t counts[SPATIAL]) {
  double span = 1;
  for (int axis = 0; axis < SPATIAL; axis++) span *= extent_of(&slides[axis], counts[axis]);
  return span;
}

/* Halves a box along its outermost axis that is long beside a window, since each box reads a
 * window's worth more than its share. Returns false if it has only one position. */
static inline bool halve(const struct slide slides[SPATIAL], int64_t counts[SPATIAL]) {
  for (int windows = 4; windows >= 0; windows -= 2) {
    for (int axis = 0; axis < SPATIAL; axis++) {
      int64_t overlap = extent_of(&slides[axis], 1) - slides[axis].stride;
      if (counts[axis] > 1 && counts[axis] * slides[axis].stride / 2 >= (double)windows * overlap) {
        counts[axis] = divided_up(counts[axis], 2);
        return true;
      }
    }
  }
  return false;
}

static inline bool are_finite(const float *values, int64_t count) {
  ints are_not = {0};
  for (int64_t at = 0; at < count; at += LANES) {
    floats x = at + LANES <= count ? load(values + at) : load_some(values + at, count - at);
    are_not |= x - x != 0;
  }
  return !any(are_not);
}

#endif
