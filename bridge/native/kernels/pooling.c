/* The maximum and the mean of each window, and their gradients. */
#include "planes.h"

static void find_maxima(const struct job *job, struct frame *frame, int64_t part) {
  for (int64_t at = 0; at < frame->position_count; at += GROUP) {
    const float *starts[GROUP];
    floats best[GROUP];
    UNROLLED for (int i = 0; i < GROUP; i++) {
      best[i] = load(starts[i] = (float *)frame->source + frame->windows[at + i]);
    }
    for (int64_t tap = 1; tap < frame->tap_count; tap++) {
      int64_t offset = frame->taps[tap];
      UNROLLED for (int i = 0; i < GROUP; i++) best[i] = maximum(load(starts[i] + offset), best[i]);
    }
    UNROLLED for (int i = 0; i < GROUP; i++) frame->outputs[at + i] = best[i];
  }
  write_cells(frame->outputs, &frame->at_positions, &job->outputs, frame->plane);
}

/* The first element that is the maximum, or NaN, gets the whole of a window's gradient. */
static void spread_to_maxima(const struct job *job, struct frame *frame, int64_t part) {
  const float *source = (float *)frame->source;
  float *slopes = (float *)frame->slopes;
  read_cells(frame->outputs, &frame->at_positions, &job->outputs, frame->plane);
  memset(slopes, 0, frame->cell_count * sizeof(floats));
  for (int64_t at = 0, taps = frame->tap_count; at < frame->position_count; at++) {
    int64_t window = frame->windows[at];
    floats best = load(source + window);
    for (int64_t tap = 1; tap < taps; tap++) {
      best = maximum(load(source + window + frame->taps[tap]), best);
    }
    ints unclaimed = (ints)frame->outputs[at];
    for (int64_t tap = 0; tap < taps; tap++) {
      uint64_t offset = window + frame->taps[tap];
      floats value = load(source + offset);
      ints share =
          ((value == best) | (value != value)) & frame->is_inside[offset / LANES] & unclaimed;
      unclaimed ^= share;
      *(floats *)(slopes + offset) += (floats)share;
    }
  }
  write_cells(frame->slopes, &frame->written, &job->slopes, frame->plane);
}

static void divide_outputs(struct frame *frame) {
  for (int64_t at = 0; at < frame->position_count; at++) {
    frame->outputs[at] /= (float)frame->tap_count;
  }
}

static const float ONES[LANES] = {EACH_LANE(SAME_LANE, 1)};

static void find_means(const struct job *job, struct frame *frame, int64_t part) {
  add_windows(frame, splat(0), ONES, 0);
  divide_outputs(frame);
  write_cells(frame->outputs, &frame->at_positions, &job->outputs, frame->plane);
}

static void spread_evenly(const struct job *job, struct frame *frame, int64_t part) {
  read_cells(frame->outputs, &frame->at_positions, &job->outputs, frame->plane);
  divide_outputs(frame);
  spread_windows(job, frame, ONES, 0);
}

KERNEL(pool, ARRAY(x, FLOAT32 | STRIDED), INTEGERS(window), INTEGERS(stride), INTEGERS(before),
       INTEGER(is_maximum), ARRAY(result, FLOAT32 | WRITTEN));

static const char *pool(const struct pool *call, struct workspace *work) {
  struct slide slides[SPATIAL];
  REQUIRE(call->window.count == call->x.rank - 2);
  REQUIRE(find_slides(slides, &call->x, &call->result, call->window.values, &call->stride,
                      &call->before, NULL));
  REQUIRE(call->x.shape[1] == call->result.shape[1]);
  struct job job = {call->is_maximum ? find_maxima : find_means, .source = picture_of(&call->x),
                    .outputs = picture_of(&call->result),
                    .fill = call->is_maximum ? -__builtin_inff() : 0};
  if (call->x.size == 0 || call->result.size == 0 || !plan_job(&job, slides)) return DECLINED;
  run_job(work, &job);
  return NULL;
}

/* The gradient of a maximum needs `x`. That of a mean is asked for with None. */
KERNEL(pool_gradient, ARRAY(g, FLOAT32 | STRIDED), ARRAY(x, FLOAT32 | STRIDED | OPTIONAL),
       INTEGERS(window), INTEGERS(stride), INTEGERS(before), ARRAY(result, FLOAT32 | WRITTEN));

static const char *pool_gradient(const struct pool_gradient *call, struct workspace *work) {
  struct slide slides[SPATIAL];
  REQUIRE(call->window.count == call->result.rank - 2);
  REQUIRE(find_slides(slides, &call->result, &call->g, call->window.values, &call->stride,
                      &call->before, NULL));
  REQUIRE(call->g.shape[1] == call->result.shape[1]);
  struct job job = {spread_evenly, .outputs = picture_of(&call->g),
                    .slopes = picture_of(&call->result), .fill = -__builtin_inff()};
  if (call->x.data != NULL) {
    REQUIRE(call->x.rank == call->result.rank &&
            !memcmp(call->x.shape, call->result.shape, call->x.rank * sizeof *call->x.shape));
    job.compute = spread_to_maxima, job.source = picture_of(&call->x);
  }
  if (call->g.size == 0 || call->result.size == 0 || !plan_job(&job, slides)) return DECLINED;
  run_job(work, &job);
  return NULL;
}
