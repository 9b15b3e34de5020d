/* A convolution, and the ways to compute it that suit only some. */
#ifndef NDBRIDGE_LAYER_H
#define NDBRIDGE_LAYER_H

#include "sliding.h"

/* outputs[sample, filter, position] = the sum over a group's channels and the taps of
 * source[sample, channel, tap of position] * weights[filter, channel, tap]. */
struct layer {
  struct slide slides[SPATIAL];
  struct picture source, weights, outputs; /* The sizes of `weights` are those of one group. */
  int64_t groups, group_step; /* The step is that of `weights`. */
  const float *bias;
  bool finds_weights; /* Whether the outputs are given, and the weights' gradient is wanted. */
};

/* Each borrows the layer's arrays, none of which is empty, and returns false if unsuited. */

/* depthwise.c, for one filter to each channel. The gradient of the input goes to `source`. */
bool convolve_planes(struct workspace *work, const struct layer *layer);
bool planes_input_gradient(struct workspace *work, const struct layer *layer);
bool planes_weight_gradient(struct workspace *work, const struct layer *layer);

/* For windows of 3 x 3: see patches.h. These may write to the result, and yet return false. */
bool winograd(struct workspace *work, const struct layer *layer);
bool winograd_weight_gradient(struct workspace *work, const struct layer *layer);

#endif
