/* Convolution with one filter for each channel, and its gradients. */
#include "layer.h"
#include "planes.h"

static const float *weights_of(const struct job *job, const struct frame *frame) {
  return job->weights + frame->plane % job->outputs.channels;
}

static void convolve_box(const struct job *job, struct frame *frame, int64_t part) {
  const float *weights = weights_of(job, frame);
  add_windows(frame, load(weights + frame->tap_count * job->row_length), weights, job->row_length);
  write_cells(frame->outputs, &frame->at_positions, &job->outputs, frame->plane);
}

static void spread_box(const struct job *job, struct frame *frame, int64_t part) {
  read_cells(frame->outputs, &frame->at_positions, &job->outputs, frame->plane);
  spread_windows(job, frame, weights_of(job, frame), job->row_length);
}

static void weigh_box(const struct job *job, struct frame *frame, int64_t part) {
  typedef double unaligned_doubles __attribute__((vector_size(4 * LANES), aligned(8)));
  int64_t planes = job->outputs.samples * job->outputs.channels;
  ints is_plane = lane_numbers() < (int32_t)least(LANES, planes - frame->plane);
  double *totals =
      job->sums + part * frame->tap_count * job->row_length + frame->plane % job->outputs.channels;
  read_cells(frame->outputs, &frame->at_positions, &job->outputs, frame->plane);
  for (int64_t at = 0; at < frame->position_count; at += CHAIN) {
    for (int64_t tap = 0; tap < frame->tap_count; tap += TAP_GROUP) {
      floats sums[TAP_GROUP] = {0};
      add_products(TAP_GROUP, sums, (float *)frame->source, frame->taps + tap, frame->windows + at,
                   least(CHAIN, frame->position_count - at), (float *)(frame->outputs + at), LANES);
      UNROLLED for (int i = 0; i < TAP_GROUP; i++) {
        if (tap + i >= frame->tap_count) break;
        unaligned_doubles *total = (unaligned_doubles *)(totals + (tap + i) * job->row_length);
        floats sum = choose(is_plane, sums[i], splat(0));
        total[0] += low_doubles(sum), total[1] += high_doubles(sum);
      }
    }
  }
}

static bool set_weights(struct workspace *work, struct job *job, const float *weights,
                        const float *bias, bool is_reversed) {
  int64_t taps = tap_count(job), channels = job->outputs.channels;
  if ((taps + 1) * job->row_length > SHARED_FLOATS) return false;
  for (int64_t at = 0, channel = 0; at < job->row_length; at++) {
    float *to = work->shared + at;
    for (int64_t tap = 0; tap < taps; tap++, to += job->row_length) {
      *to = weights[channel * taps + (is_reversed ? taps - 1 - tap : tap)];
    }
    *to = bias == NULL ? 0 : bias[channel];
    if (++channel == channels) channel = 0;
  }
  job->weights = work->shared;
  return true;
}

static bool is_depthwise(const struct layer *layer) {
  return layer->weights.channels == 1 && layer->weights.samples == 1;
}

/* A few wide planes would leave most lanes idle. A product has its vectors along their rows. */
static bool suits_a_product(const struct layer *layer) {
  const struct slide *row = &layer->slides[SPATIAL - 1];
  return layer->source.samples * layer->groups <= LANES / 2 && row->stride == 1 &&
         row->positions >= 4 * LANES;
}

bool convolve_planes(struct workspace *work, const struct layer *layer) {
  struct job job = {convolve_box, .source = layer->source, .outputs = layer->outputs};
  if (!is_depthwise(layer) || suits_a_product(layer) || !plan_job(&job, layer->slides)) {
    return false;
  }
  if (!set_weights(work, &job, layer->weights.data, layer->bias, false)) return false;
  run_job(work, &job);
  return true;
}

/* With a stride of 1 it is a convolution too, unless its padding would meet an infinite weight. */
bool planes_input_gradient(struct workspace *work, const struct layer *layer) {
  if (!is_depthwise(layer) || suits_a_product(layer)) return false;
  const struct slide *slides = layer->slides;
  const float *weights = layer->weights.data;
  struct picture g = layer->outputs, result = layer->source;
  struct slide reversed[SPATIAL];
  bool is_reversed = are_finite(weights, layer->groups * layer->group_step);
  for (int axis = 0; axis < SPATIAL; axis++) {
    const struct slide *slide = &slides[axis];
    is_reversed &= slide->stride == 1;
    reversed[axis] = (struct slide){slide->positions, slide->size,
                                    slide->taps,      1,
                                    slide->gap,       1 - extent_of(slide, 1) - slide->start};
  }
  struct job job = is_reversed ? (struct job){convolve_box, .source = g, .outputs = result}
                               : (struct job){spread_box, .outputs = g, .slopes = result};
  if (!plan_job(&job, is_reversed ? reversed : slides)) return false;
  if (!set_weights(work, &job, weights, NULL, is_reversed)) return false;
  run_job(work, &job);
  return true;
}

bool planes_weight_gradient(struct workspace *work, const struct layer *layer) {
  struct picture g = layer->outputs;
  struct job job = {weigh_box, .source = layer->source, .outputs = g,
                    .sums = (double *)work->shared};
  if (!is_depthwise(layer) || !plan_job(&job, layer->slides)) return false;
  int64_t taps = tap_count(&job), size = taps * job.row_length;
  job.parts = least(least(job.items, threads_for(cost_of_job(&job))), SHARED_FLOATS / 2 / size);
  if (job.parts == 0) return false;
  memset(job.sums, 0, job.parts * size * sizeof(double));
  run_job(work, &job);
  for (int64_t part = 1; part < job.parts; part++) {
    for (int64_t at = 0; at < size; at++) job.sums[at] += job.sums[part * size + at];
  }
  for (int64_t tap = 0; tap < taps; tap++) {
    double *sums = job.sums + tap * job.row_length;
    for (int64_t at = job.row_length - 1; at >= g.channels; at--) sums[at - g.channels] += sums[at];
    for (int64_t channel = 0; channel < g.channels; channel++) {
      layer->weights.data[channel * taps + tap] = (float)sums[channel];
    }
  }
  return true;
}
