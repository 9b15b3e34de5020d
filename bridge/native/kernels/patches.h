/* Windows of 3 x 3 by Winograd's method F(2 x 2, 3 x 3), with 16 multiplications in place of 36.
 *
 * A patch is 2 x 2 outputs, and the 4 x 4 elements under them. Sums and differences turn each patch
 * and each filter into 16 points. Each point is then one product of matrices, over the channels.
 *
 * An output still depends only on its own window, and the only factors are halves. Larger patches
 * would save more, but lose both of those. Differences turn infinity into NaN, so a result that is
 * not finite is given up. */
#ifndef NDBRIDGE_PATCHES_H
#define NDBRIDGE_PATCHES_H

#include <stdatomic.h>

#include "cells.h"
#include "layer.h"
#include "product.h"

enum {
  POINTS = 16,
  TAPS = 9,
  MAX_PATCHES = 64, /* A batch is the patches that one task works on at a time. */
  POINT_FLOATS = 200 << 10, /* For a batch's points, and the sums of the weights' gradient. */
  BLOCK_CHANNELS = 128,
  BLOCK_FILTERS = 128,
  GRADIENT_CHANNELS = 64, /* Of a block of the weights' gradient. */
  CHAIN = 256, /* How many batches are added up before the weights get them. */
};

/* Vectors by point, then by LANES channels, then by patch. */
struct points {
  floats *data;
  int64_t point_step, vector_step;
};

struct job {
  const struct layer *layer;
  struct slide slides[SPATIAL]; /* Of patches. */
  int64_t counts[SPATIAL], samples, sample_runs, batches, capacity; /* How batches are cut. */
  int64_t channel, channels, filter, filters; /* The block of weights, or the size of each. */
  int64_t slices, parts;
  float *shared;
  atomic_bool *has_failed;
};

/* One task's scratch memory, and what it knows of its batch. */
struct frame {
  floats points[POINT_FLOATS / LANES];
  floats source[4 * (2 * MAX_PATCHES + 2)], outputs[4 * MAX_PATCHES];
  struct transfer of_source, of_outputs;
  int32_t in_source[MAX_PATCHES + SPARE_CELLS], in_outputs[MAX_PATCHES + SPARE_CELLS];
  int64_t box, patches, source_width, outputs_width; /* The box of each sample. */
  int64_t sample, samples;
};

_Static_assert(sizeof(struct frame) <= SCRATCH_FLOATS * sizeof(float), "");

/* Returns false unless the layer is of the right kind, and large enough to gain. */
bool suits_patches(struct job *job);

/* Makes batches of at most `limit` patches. */
void cut_into_batches(struct job *job, int64_t limit);

/* Moves to a batch. The frame's `box` must be -1 before the first. */
void set_batch(const struct job *job, struct frame *frame, int64_t batch);

/* Writes the points of some channels of the batch. */
void transform_source(const struct job *job, struct frame *frame, struct points to, int64_t channel,
                      int64_t channels);

/* An odd number of cache lines spreads the points over the cache. */
static inline int64_t spread_out(int64_t vectors) {
  return (divided_up(vectors * LANES, 16) | 1) * 16 / LANES;
}

/* Takes memory from `*next`. */
static inline struct points take_points(floats **next, int64_t channels, int64_t capacity) {
  struct points points = {*next, spread_out(divided_up(channels, LANES) * capacity), capacity};
  *next += POINTS * points.point_step;
  return points;
}

/* Returns a view of some channels of one sample. */
static inline struct picture part_of(struct picture picture, int64_t sample, int64_t first,
                                     int64_t count) {
  picture.data += sample * picture.sample_step + first * picture.channel_step;
  picture.samples = 1, picture.channels = count;
  return picture;
}

/* Tiles take an even number of rows, and at least 4. */
static inline int64_t rows_for(int64_t patches) { return most(4, rounded_up(patches, 2)); }

/* The filters' points lie by panel, then by point, then by channel. */
static inline int64_t filter_point_step(const struct job *job) {
  return spread_out(rounded_up(job->channels, LANES) * TILE_VECTORS);
}

static inline int64_t vectors_of_panel(int64_t filters_left) {
  return divided_up(least(PANEL, filters_left), LANES);
}

static inline int64_t evenly(int64_t count, int64_t limit, int64_t unit) {
  return rounded_up(divided_up(count, divided_up(count, limit)), unit);
}

static inline int64_t patch_count(const struct job *job) {
  return job->layer->source.samples * job->slides[1].positions * job->slides[2].positions;
}

/* Returns how many patches' points fit in some floats. Spreading takes two lines for each point. */
static inline int64_t room_for(int64_t floats, int64_t channels) {
  return least(MAX_PATCHES, (floats / POINTS - 3 * 32) / rounded_up(channels, LANES) / 2 * 2);
}

#endif
