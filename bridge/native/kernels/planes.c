#include "planes.h"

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
  memset(frame->is_inside, inside == frame->cell_count ? -1 : 0,
         frame->cell_count * sizeof(int32_t));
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
      if (job->source.data != NULL) {
        read_cells(frame->source, &frame->read, &job->source, frame->plane);
      }
      job->compute(job, frame, part);
    }
  }
}

static double span_with_halos(const struct job *job) {
  int64_t counts[SPATIAL];
  for (int axis = 0; axis < SPATIAL; axis++) {
    counts[axis] = least(job->counts[axis] + job->halos[axis], job->slides[axis].positions);
  }
  return span_of(job->slides, counts);
}

bool plan_job(struct job *job, const struct slide slides[SPATIAL]) {
  memcpy(job->slides, slides, sizeof job->slides);
  for (int axis = 0; axis < SPATIAL; axis++) {
    job->counts[axis] = slides[axis].positions;
    if (job->slopes.data != NULL) {
      job->halos[axis] = (extent_of(&slides[axis], 1) - 1) / slides[axis].stride;
    }
  }
  double wanted = 16 * span_of(slides, (int64_t[]){1, 1, 1});
  wanted = wanted < FEW_CELLS ? FEW_CELLS : wanted > MAX_CELLS ? MAX_CELLS : wanted;
  while (span_with_halos(job) > wanted && halve(slides, job->counts)) continue;
  job->blocks = divided_up(job->outputs.samples * job->outputs.channels, LANES);
  job->items = job->blocks * box_count(slides, job->counts);
  job->row_length = job->outputs.channels + LANES;
  return span_with_halos(job) <= MAX_CELLS;
}

double cost_of_job(const struct job *job) {
  return job->items *
         (LANES * span_with_halos(job) + (double)volume_of(job->counts) * tap_count(job));
}

void run_job(struct workspace *work, struct job *job) {
  int threads = threads_for(cost_of_job(job));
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
  parallel(work, job->parts, (int64_t)(cost_of_job(job) / job->parts), run_parts, job);
}

void add_windows(struct frame *frame, floats first, const float *weights, int64_t step) {
  for (int64_t tap = 0; tap < frame->tap_count; tap += CHAIN) {
    for (int64_t at = 0; at < frame->position_count; at += GROUP) {
      floats sums[GROUP] = {0}, *outputs = frame->outputs + at;
      add_products(GROUP, sums, (float *)frame->source, frame->windows + at, frame->taps + tap,
                   least(CHAIN, frame->tap_count - tap), weights + tap * step, step);
      UNROLLED for (int i = 0; i < GROUP; i++) outputs[i] = sums[i] + (tap ? outputs[i] : first);
    }
  }
}

void spread_windows(const struct job *job, struct frame *frame, const float *weights,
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
