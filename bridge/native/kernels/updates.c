/* The optimizers, each in one pass over a weight, its gradient and its states. */
#include <float.h>

#include "runs.h"

/* In the order of kernels/native/updates.py. */
enum { SGD, NAG, ADAM, ADAGRAD, ADADELTA, RMSPROP, CENTERED_RMSPROP };

/* `keep` and `keep_too` say how much of a state lasts. `shrink` multiplies the weight. */
KERNEL(update, INTEGER(method), ARRAY(weight, FLOAT32 | WRITTEN), ARRAY(grad, FLOAT32), REAL(rate),
       REAL(decay), REAL(rescale), REAL(clip), REAL(keep), REAL(keep_too), REAL(epsilon),
       REAL(shrink), ARRAY(first, FLOAT32 | WRITTEN | OPTIONAL),
       ARRAY(second, FLOAT32 | WRITTEN | OPTIONAL), ARRAY(third, FLOAT32 | WRITTEN | OPTIONAL));

/* Sets a state to state * keep + term, and returns that. One that has died away becomes zero, as it
 * would stay subnormal for good, which makes some processors slow. */
INLINE floats accumulate(float *state, int64_t count, float keep, floats term) {
  floats sum = load_lanes(state, count) * keep + term;
  sum = choose(magnitude(sum) < FLT_MIN, splat(0), sum);
  store_lanes(state, sum, count);
  return sum;
}

INLINE void update_by(int method, const struct update *call, int64_t begin, int64_t end) {
  float rate = call->rate, decay = call->decay, rescale = call->rescale, clip = call->clip;
  float keep = call->keep, rest = 1 - call->keep, epsilon = call->epsilon, shrink = call->shrink;
  float keep_too = call->keep_too, rest_too = 1 - call->keep_too;
  float *weights = call->weight.floats, *first = call->first.floats;
  float *second = call->second.floats, *third = call->third.floats;
  const float *grad = call->grad.floats;
  EACH_VECTOR(end - begin, {
    int64_t i = begin + at;
    floats weight = load_lanes(weights + i, count), g = load_lanes(grad + i, count) * rescale, step;
    if (clip > 0) g = smaller(splat(clip), larger(splat(-clip), g));
    if (decay != 0) g += weight * decay;
    if (method == SGD) {
      step = first == NULL ? g * rate : accumulate(first + i, count, keep, g * rate);
    } else if (method == NAG) {
      step = (g + accumulate(first + i, count, keep, g) * keep) * rate;
    } else if (method == ADAM) {
      floats mean = accumulate(first + i, count, keep, g * rest);
      floats variance = accumulate(second + i, count, keep_too, g * g * rest_too);
      step = mean / (square_root(variance) + epsilon) * rate;
    } else if (method == ADAGRAD) {
      step = g * rate / (square_root(accumulate(first + i, count, 1, g * g)) + epsilon);
    } else if (method == ADADELTA) {
      floats slopes = accumulate(first + i, count, keep, g * g * rest);
      step = square_root(load_lanes(second + i, count) + epsilon) / square_root(slopes + epsilon) * g;
      accumulate(second + i, count, keep, step * step * rest);
    } else if (method == RMSPROP) {
      step = g * rate / (square_root(accumulate(first + i, count, keep, g * g * rest)) + epsilon);
    } else {
      floats spread = accumulate(first + i, count, keep, g * g * rest);
      floats mean = accumulate(second + i, count, keep, g * rest);
      step = g * rate / square_root(spread - mean * mean + epsilon);
      step = accumulate(third + i, count, keep_too, step);
    }
    store_lanes(weights + i, weight * shrink - step, count);
  });
}

static void update_part(const void *context, int64_t begin, int64_t end, float *scratch) {
  const struct update *call = context;
  UNROLLED for (int method = SGD; method <= CENTERED_RMSPROP; method++) {
    if (call->method == method) update_by(method, call, begin, end);
  }
}

static const char *update(const struct update *call, struct workspace *work) {
  static const int STATES[] = {0, 1, 2, 1, 2, 1, 3};
  const struct array *states[] = {&call->first, &call->second, &call->third};
  REQUIRE(call->method >= SGD && call->method <= CENTERED_RMSPROP);
  REQUIRE(call->grad.size == call->weight.size);
  for (int i = 0; i < 3; i++) {
    REQUIRE(states[i]->data == NULL ? i >= STATES[call->method] : states[i]->size == call->grad.size);
  }
  parallel(work, call->weight.size, 3 + 2 * STATES[call->method], update_part, call);
  return NULL;
}

KERNEL(follow_moments, ARRAY(mean, FLOAT32 | WRITTEN), ARRAY(moments, FLOAT64),
       ARRAY(variance, FLOAT32 | WRITTEN), REAL(momentum), REAL(correction));

static const char *follow_moments(const struct follow_moments *call, struct workspace *work) {
  int64_t count = call->mean.size;
  REQUIRE(call->variance.size == count && call->moments.size == 2 * count);
  float *mean = call->mean.floats, *variance = call->variance.floats;
  double keep = call->momentum, *moments = call->moments.doubles;
  for (int64_t at = 0; at < count; at++) {
    mean[at] = mean[at] * keep + moments[at] * (1 - keep);
    variance[at] = variance[at] * keep + moments[count + at] * call->correction * (1 - keep);
  }
  return NULL;
}
