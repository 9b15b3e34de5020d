#include "patches.h"

void set_batch(const struct job *job, struct frame *frame, int64_t batch) {
  const struct layer *layer = job->layer;
  frame->sample = batch % job->sample_runs * job->samples;
  frame->samples = least(job->samples, layer->source.samples - frame->sample);
  if (frame->box == batch / job->sample_runs) return;
  struct box box = box_at(job->slides, job->counts, frame->box = batch / job->sample_runs);
  int64_t origin[SPATIAL], extents[SPATIAL], begins[SPATIAL], ends[SPATIAL];
  int64_t firsts[SPATIAL], sizes[SPATIAL], lasts[SPATIAL], strides[SPATIAL];
  for (int axis = 0; axis < SPATIAL; axis++) {
    const struct slide *slide = &job->slides[axis];
    strides[axis] = slide->stride;
    firsts[axis] = box.first[axis] * slide->stride, sizes[axis] = box.counts[axis] * slide->stride;
    lasts[axis] = least(firsts[axis] + sizes[axis], layer->slides[axis].positions);
    origin[axis] = slide->start + firsts[axis], extents[axis] = extent_of(slide, box.counts[axis]);
    begins[axis] = most(0, origin[axis]);
    ends[axis] = least(slide->size, origin[axis] + extents[axis]);
  }
  plan_transfer(&frame->of_source, &layer->source, begins, ends, origin, extents);
  plan_transfer(&frame->of_outputs, &layer->outputs, firsts, lasts, firsts, sizes);
  frame->patches = list_cells(frame->in_source, box.counts, strides, extents);
  list_cells(frame->in_outputs, box.counts, strides, sizes);
  frame->source_width = extents[2], frame->outputs_width = sizes[2];
  memset(frame->source, 0, volume_of(extents) * sizeof(floats));
  memset(frame->outputs, 0, volume_of(sizes) * sizeof(floats));
}

void transform_source(const struct job *job, struct frame *frame, struct points to, int64_t channel,
                      int64_t channels) {
  int64_t width = frame->source_width, step = to.point_step;
  for (int64_t sample = 0; sample < frame->samples; sample++) {
    struct picture part = part_of(job->layer->source, frame->sample + sample, channel, channels);
    int64_t first = sample * frame->patches, count = frame->patches;
    if (sample == frame->samples - 1) count = rows_for(first + count) - first;
    for (int64_t plane = 0; plane < channels; plane += LANES) {
      floats *points = to.data + plane / LANES * to.vector_step + first;
      read_cells(frame->source, &frame->of_source, &part, plane);
      for (int64_t patch = 0; patch < count; patch++) {
        const floats *x = (floats *)((float *)frame->source + frame->in_source[patch]);
        floats *next = points + patch, second[4], third[4], row[4];
        UNROLLED for (int i = 0; i < 4; i++) second[i] = x[width + i], third[i] = x[2 * width + i];
        UNROLLED for (int y = 0; y < 4; y++, next += 4 * step) {
          UNROLLED for (int i = 0; i < 4; i++) {
            row[i] = y == 0   ? x[i] - third[i]
                     : y == 1 ? second[i] + third[i]
                     : y == 2 ? third[i] - second[i]
                              : x[3 * width + i] - second[i];
          }
          next[0] = row[0] - row[2], next[step] = row[1] + row[2];
          next[2 * step] = row[2] - row[1], next[3 * step] = row[3] - row[1];
        }
      }
    }
  }
}

bool suits_patches(struct job *job) {
  const struct layer *layer = job->layer;
  const struct slide *slides = layer->slides;
  if (layer->groups > 1 || slides[0].size > 1 || slides[0].positions > 1 || slides[0].taps > 1 ||
      slides[0].start != 0 || layer->weights.steps[1] != 3 * layer->weights.steps[2] ||
      (layer->weights.steps[2] != 1 && layer->weights.steps[2] != -1)) {
    return false;
  }
  job->slides[0] = (struct slide){1, 1, 1, 1, 1, 0};
  for (int axis = 1; axis < SPATIAL; axis++) {
    const struct slide *slide = &slides[axis];
    if (slide->taps != 3 || slide->stride != 1 || slide->gap != 1) return false;
    job->slides[axis] =
        (struct slide){slide->size, divided_up(slide->positions, 2), 4, 2, 1, slide->start};
  }
  /* In multiply-adds of vectors. */
  double channels = layer->weights.channels, filters = divided_up(layer->weights.samples, LANES);
  double runs = divided_up(layer->weights.channels, LANES);
  double plain =
      TAPS * channels * filters * layer->source.samples * slides[1].positions * slides[2].positions;
  return patch_count(job) * (POINTS * runs * LANES * filters + 100 * (runs + filters)) +
             100 * channels * filters <
         plain;
}

void cut_into_batches(struct job *job, int64_t limit) {
  int64_t samples = job->layer->source.samples;
  job->counts[0] = 1;
  job->counts[2] = evenly(job->slides[2].positions, limit, 1);
  job->counts[1] = evenly(job->slides[1].positions, limit / job->counts[2], 1);
  job->samples = evenly(samples, limit / volume_of(job->counts), 1);
  job->sample_runs = divided_up(samples, job->samples);
  job->batches = job->sample_runs * box_count(job->slides, job->counts);
  job->capacity = rows_for(job->samples * volume_of(job->counts));
}
