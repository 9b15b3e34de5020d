/* Windows that stay within one channel.
 *
 * Each lane of a vector works on a plane of its own, so any size, stride and dilation run alike. A
 * window is a list of offsets into the cells of a box. */
#include "cells.h"
#include "layer.h"

enum {
  FEW_CELLS = 1024, /* A box has no more, unless its window is large. */
  GROUP = 8,        /* How many windows are added up at once. */
  TAP_GROUP = 9,    /* The same for the taps whose weights get a gradient. */
  CHAIN = 512,      /* How many terms are added one after another. */
};

/* One task's scratch memory, and what it knows of its box. */
struct frame {
  floats source[MAX_CELLS], slopes[MAX_CELLS];      /* A cell for each element that windows span. */
  floats outputs[MAX_CELLS + SPARE_CELLS];            /* A cell for each position. */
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

/* For the source's gradient, a box owns the elements from its first window's start up to the next
 * box's, and takes in the earlier windows that reach them. */
static void set_box(const struct job *job, struct frame *frame, int64_t number) {
  struct box box = box_at(job->slides, job->counts, number);
  int64_t origin[SPATIAL], extents[SPATIAL], begins[SPATIAL], ends[SPATIAL], owned[SPATIAL];
  int64_t lasts[SPATIAL], owned_ends[SPATIAL], taps[SPATIAL], strides[SPATIAL], gaps[SPATIAL];
  for (int axis = 0; axis < SPATIAL; axis++) {
    const struct slide *slide = &job->slides[axis];
    int64_t halo = least(job->halos[axis], box.first[axis]);
    owned[axis] = most(0, slide->start + box.first[axis] * slide->stride);
    lasts[axis] = box.first[axis] + box.counts[axis];
    box.first[axis] -= halo, box.counts[axis] += halo;
    origin[axis] = slide->start + box.first[axis] * slide->stride;
    extents[axis] = extent_of(slide, box.counts[axis]);
    begins[axis] = most(0, origin[axis]);
    ends[axis] = least(slide->size, origin[axis] + extents[axis]);
    owned_ends[axis] = ends[axis];
    if (lasts[axis] < slide->positions) {
      owned_ends[axis] = least(ends[axis], slide->start + lasts[axis] * slide->stride);
    }
    taps[axis] = slide->taps, strides[axis] = slide->stride, gaps[axis] = slide->gap;
  }
  frame->cell_count = volume_of(extents);
  frame->position_count = list_cells(frame->windows, box.counts, strides, extents);
  frame->tap_count = list_cells(frame->taps, taps, gaps, extents);
  plan_transfer(&frame->at_positions, &job->outputs, box.first, lasts, box.first, box.counts);
  if (job->slopes.data != NULL) {
    plan_transfer(&frame->written, &job->slopes, owned, owned_ends, origin, extents);
  }
  if (job->source.data == NULL) return;
  plan_transfer(&frame->read, &job->source, begins, ends, origin, extents);
  const struct run *last = &frame->read.runs[most(0, frame->read.count - 1)];
  int64_t inside = frame->read.count == 0 ? 0 : last->first + last->count;
  memset(frame->is_inside, inside == frame->cell_count ? -1 : 0, frame->cell_count * sizeof(int32_t));
  if (inside == frame->cell_count) return;
  for (int64_t i = 0; i < frame->cell_count; i++) frame->source[i] = splat(job->fill);
  for (int64_t i = 0; i < inside; i++) frame->is_inside[frame->read.cells[i]] = -1;
}

static void run_parts(const void *context, int64_t part, int64_t end, float *scratch) {
  const struct job *job = context;
  struct frame *frame = (struct frame *)scratch;
  for (int64_t box = -1; part < end; part++) {
    int64_t last = job->items * (part + 1) / job->parts;
    for (int64_t item = job->items * part / job->parts; item < last; item++) {
      if (item / job->blocks != box) set_box(job, frame, box = item / job->blocks);
      frame->plane = item % job->blocks * LANES;
      if (job->source.data != NULL) read_cells(frame->source, &frame->read, &job->source, frame->plane);
      job->compute(job, frame, part);
    }
  }
}

static int64_t tap_count(const struct job *job) {
  return job->slides[0].taps * job->slides[1].taps * job->slides[2].taps;
}

static double span_with_halos(const struct job *job) {
  int64_t counts[SPATIAL];
  for (int axis = 0; axis < SPATIAL; axis++) {
    counts[axis] = least(job->counts[axis] + job->halos[axis], job->slides[axis].positions);
  }
  return span_of(job->slides, counts);
}

/* Cuts a job into items: LANES planes of a box each. Returns false if a window has no room. */
static bool plan_job(struct job *job, const struct slide slides[SPATIAL]) {
  memcpy(job->slides, slides, sizeof job->slides);
  for (int axis = 0; axis < SPATIAL; axis++) {
    job->counts[axis] = slides[axis].positions;
    if (job->slopes.data != NULL) job->halos[axis] = (extent_of(&slides[axis], 1) - 1) / slides[axis].stride;
  }
  double wanted = 16 * span_of(slides, (int64_t[]){1, 1, 1});
  wanted = wanted < FEW_CELLS ? FEW_CELLS : wanted > MAX_CELLS ? MAX_CELLS : wanted;
  while (span_with_halos(job) > wanted && halve(slides, job->counts)) continue;
  job->blocks = divided_up(job->outputs.samples * job->outputs.channels, LANES);
  job->items = job->blocks * box_count(slides, job->counts);
  job->row_length = job->outputs.channels + LANES;
  return span_with_halos(job) <= MAX_CELLS;
}

static double cost_of(const struct job *job) {
  return job->items * (LANES * span_with_halos(job) + (double)volume_of(job->counts) * tap_count(job));
}

static void run_job(struct workspace *work, struct job *job) {
  int threads = threads_for(cost_of(job));
  if (job->parts == 0) job->parts = least(job->items, threads == 1 ? 1 : 4 * threads);
  bool has_gaps = false; /* Elements that no window spans are in no box. */
  for (const struct slide *slide = job->slides; slide < job->slides + SPATIAL; slide++) {
    bool is_cut = job->counts[slide - job->slides] < slide->positions;
    has_gaps |= (is_cut && extent_of(slide, 1) < slide->stride) ||
                slide->start + extent_of(slide, slide->positions) < slide->size;
  }
  if (job->slopes.data != NULL && has_gaps) {
    memset(job->slopes.data, 0, job->slopes.samples * job->slopes.sample_step * sizeof(float));
  }
  parallel(work, job->parts, (int64_t)(cost_of(job) / job->parts), run_parts, job);
}

/* sums[i] += the sum over j of factors[j * step] * cells[firsts[i] + seconds[j]], for `group` i. */
INLINE void add_products(int group, floats *sums, const float *cells, const int32_t *firsts,
                         const int32_t *seconds, int64_t count, const float *factors, int64_t step) {
  const float *starts[TAP_GROUP];
  UNROLLED for (int i = 0; i < group; i++) starts[i] = cells + firsts[i];
  for (int64_t j = 0; j < count; j++, factors += step) {
    floats factor = load(factors);
    int64_t offset = seconds[j];
    UNROLLED for (int i = 0; i < group; i++) sums[i] += factor * load(starts[i] + offset);
  }
}

/* Sets each output to `first` plus its window's products with some weights. */
static void add_windows(struct frame *frame, floats first, const float *weights, int64_t step) {
  for (int64_t tap = 0; tap < frame->tap_count; tap += CHAIN) {
    for (int64_t at = 0; at < frame->position_count; at += GROUP) {
      floats sums[GROUP] = {0}, *outputs = frame->outputs + at;
      add_products(GROUP, sums, (float *)frame->source, frame->windows + at, frame->taps + tap,
                   least(CHAIN, frame->tap_count - tap), weights + tap * step, step);
      UNROLLED for (int i = 0; i < GROUP; i++) outputs[i] = sums[i] + (tap ? outputs[i] : first);
    }
  }
}

static const float *weights_of(const struct job *job, const struct frame *frame) {
  return job->weights + frame->plane % job->outputs.channels;
}

static void convolve_box(const struct job *job, struct frame *frame, int64_t part) {
  const float *weights = weights_of(job, frame);
  add_windows(frame, load(weights + frame->tap_count * job->row_length), weights, job->row_length);
  write_cells(frame->outputs, &frame->at_positions, &job->outputs, frame->plane);
}

/* Adds each output's products with some weights to the cells of its window, and writes those. */
static void spread_windows(const struct job *job, struct frame *frame, const float *weights,
                           int64_t step) {
  memset(frame->slopes, 0, frame->cell_count * sizeof(floats));
  for (int64_t tap = 0, count = frame->position_count; tap < frame->tap_count; tap++) {
    floats weight = load(weights + tap * step);
    float *cells = (float *)frame->slopes + frame->taps[tap];
    for (int64_t at = 0; at < count; at++) {
      *(floats *)(cells + frame->windows[at]) += weight * frame->outputs[at];
    }
  }
  write_cells(frame->slopes, &frame->written, &job->slopes, frame->plane);
}

static void spread_box(const struct job *job, struct frame *frame, int64_t part) {
  read_cells(frame->outputs, &frame->at_positions, &job->outputs, frame->plane);
  spread_windows(job, frame, weights_of(job, frame), job->row_length);
}

static void weigh_box(const struct job *job, struct frame *frame, int64_t part) {
  typedef double unaligned_doubles __attribute__((vector_size(4 * LANES), aligned(8)));
  int64_t planes = job->outputs.samples * job->outputs.channels;
  ints is_plane = lane_numbers() < (int32_t)least(LANES, planes - frame->plane);
  double *totals = job->sums + part * frame->tap_count * job->row_length +
                   frame->plane % job->outputs.channels;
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

bool convolve_planes(struct workspace *work, const struct layer *layer) {
  struct job job = {convolve_box, .source = layer->source, .outputs = layer->outputs};
  if (!is_depthwise(layer) || !plan_job(&job, layer->slides)) return false;
  if (!set_weights(work, &job, layer->weights.data, layer->bias, false)) return false;
  run_job(work, &job);
  return true;
}

/* With a stride of 1 it is a convolution too, unless its padding would meet an infinite weight. */
bool planes_input_gradient(struct workspace *work, const struct layer *layer) {
  if (!is_depthwise(layer)) return false;
  const struct slide *slides = layer->slides;
  const float *weights = layer->weights.data;
  struct picture g = layer->outputs, result = layer->source;
  struct slide reversed[SPATIAL];
  bool is_reversed = are_finite(weights, layer->groups * layer->group_step);
  for (int axis = 0; axis < SPATIAL; axis++) {
    const struct slide *slide = &slides[axis];
    is_reversed &= slide->stride == 1;
    reversed[axis] = (struct slide){slide->positions, slide->size, slide->taps, 1, slide->gap,
                                    1 - extent_of(slide, 1) - slide->start};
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
  struct job job = {weigh_box, .source = layer->source, .outputs = g, .sums = (double *)work->shared};
  if (!is_depthwise(layer) || !plan_job(&job, layer->slides)) return false;
  int64_t taps = tap_count(&job), size = taps * job.row_length;
  job.parts = least(least(job.items, threads_for(cost_of(&job))), SHARED_FLOATS / 2 / size);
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

/* Pooling. */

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
    for (int64_t tap = 1; tap < taps; tap++) best = maximum(load(source + window + frame->taps[tap]), best);
    ints unclaimed = (ints)frame->outputs[at];
    for (int64_t tap = 0; tap < taps; tap++) {
      uint64_t offset = window + frame->taps[tap];
      floats value = load(source + offset);
      ints share = ((value == best) | (value != value)) & frame->is_inside[offset / LANES] & unclaimed;
      unclaimed ^= share;
      *(floats *)(slopes + offset) += (floats)share;
    }
  }
  write_cells(frame->slopes, &frame->written, &job->slopes, frame->plane);
}

static void divide_outputs(struct frame *frame) {
  for (int64_t at = 0; at < frame->position_count; at++) frame->outputs[at] /= (float)frame->tap_count;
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
                    .outputs = picture_of(&call->result), .fill = call->is_maximum ? -__builtin_inff() : 0};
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
