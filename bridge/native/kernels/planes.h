/* Windows that stay within one channel: pooling, and convolution with one filter for each channel. */
#ifndef NDBRIDGE_PLANES_H
#define NDBRIDGE_PLANES_H

#include "sliding.h"

/* Each borrows its arrays, none of which is empty, and returns false if the window is too large for
 * it. The weights are (channel, tap) in C order, and `bias` may be NULL. */
bool convolve_planes(struct workspace *work, const struct slide slides[SPATIAL], struct picture x,
                     const float *weights, const float *bias, struct picture result);
bool planes_input_gradient(struct workspace *work, const struct slide slides[SPATIAL],
                           struct picture g, const float *weights, struct picture result);
bool planes_weight_gradient(struct workspace *work, const struct slide slides[SPATIAL],
                            struct picture g, struct picture x, float *result);

#endif
