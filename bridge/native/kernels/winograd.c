/* Windows of 3 x 3 by Winograd's method F(2 x 2, 3 x 3), with 16 multiplications in place of 36.
 *
 * A patch is 2 x 2 outputs, and the 4 x 4 elements under them. Sums and differences turn each patch
 * and each filter into 16 points. Each point is then one product of matrices, over the channels.
 *
 * An output still depends only on its own window, and the only factors are halves. Larger patches
 * would save more, but lose both of those. Differences turn infinity into NaN, so a result that is
 * not finite is given up. */
#include <stdatomic.h>

#include "cells.h"
#include "layer.h"
#include "product.h"

enum {
  POINTS = 16,
  TAPS = 9,
  MAX_PATCHES = 64,        /* A batch is the patches that one task works on at a time. */
  POINT_FLOATS = 200 << 10, /* For a batch's points, and the sums of the weights' gradient. */
  BLOCK_CHANNELS = 128,
  BLOCK_FILTERS = 128,
  GRADIENT_CHANNELS = 64, /* Of a block of the weights' gradient. */
  CHAIN = 256,             /* How many batches are added up before the weights get them. */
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

/* An odd number of cache lines spreads the points over the cache. */
static int64_t spread_out(int64_t vectors) {
  return (divided_up(vectors * LANES, 16) | 1) * 16 / LANES;
}

/* Takes memory from `*next`. */
static struct points take_points(floats **next, int64_t channels, int64_t capacity) {
  struct points points = {*next, spread_out(divided_up(channels, LANES) * capacity), capacity};
  *next += POINTS * points.point_step;
  return points;
}

static void set_batch(const struct job *job, struct frame *frame, int64_t batch) {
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

/* Returns a view of some channels of one sample. */
static struct picture part_of(struct picture picture, int64_t sample, int64_t first, int64_t count) {
  picture.data += sample * picture.sample_step + first * picture.channel_step;
  picture.samples = 1, picture.channels = count;
  return picture;
}

/* Tiles take an even number of rows, and at least 4. */
static int64_t rows_for(int64_t patches) { return most(4, rounded_up(patches, 2)); }

static void transform_source(const struct job *job, struct frame *frame, struct points to,
                             int64_t channel, int64_t channels) {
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

/* Writes the outputs of some filters, and tells whether they are finite. */
static bool transform_sums(const struct job *job, struct frame *frame, struct points from,
                           int64_t filter, int64_t filters) {
  const struct layer *layer = job->layer;
  int64_t width = frame->outputs_width, step = from.point_step;
  floats check = splat(0);
  for (int64_t sample = 0; sample < frame->samples; sample++) {
    struct picture part = part_of(layer->outputs, frame->sample + sample, filter, filters);
    for (int64_t plane = 0; plane < filters; plane += LANES) {
      const floats *points = from.data + plane / LANES * from.vector_step + sample * frame->patches;
      bool adds = job->channel > 0;
      floats bias = splat(0);
      if (adds) read_cells(frame->outputs, &frame->of_outputs, &part, plane);
      if (layer->bias != NULL) bias = load_some(layer->bias + filter + plane, least(LANES, filters - plane));
      for (int64_t patch = 0; patch < frame->patches; patch++) {
        floats *y = (floats *)((float *)frame->outputs + frame->in_outputs[patch]), sums[2][4];
        const floats *m = points + patch;
        UNROLLED for (int i = 0; i < 4; i++, m += 4 * step) {
          sums[0][i] = m[0] + m[step] + m[2 * step], sums[1][i] = m[step] - m[2 * step] + m[3 * step];
        }
        UNROLLED for (int x = 0; x < 2; x++) {
          floats upper = sums[x][0] + sums[x][1] + sums[x][2];
          floats lower = sums[x][1] - sums[x][2] + sums[x][3];
          check += (upper + lower) * 0;
          y[x] = upper + (adds ? y[x] : bias), y[width + x] = lower + (adds ? y[width + x] : bias);
        }
      }
      write_cells(frame->outputs, &frame->of_outputs, &part, plane);
    }
  }
  return !any(check != 0);
}

/* Finds where each lane's filter has its taps for a channel: from the lowest address, in C order. */
INLINE void find_filters(const struct picture *weights, int64_t filter, int64_t end,
                         float *filters[LANES]) {
  for (int lane = 0; lane < LANES; lane++) {
    filters[lane] = weights->data + least(filter + lane, end - 1) * weights->sample_step -
                    (weights->steps[2] < 0 ? TAPS - 1 : 0);
  }
}

INLINE void read_taps(floats taps[TAPS], float *const filters[LANES], int64_t offset) {
  UNROLLED for (int first = 0; first < TAPS; first += LANES) {
    int count = TAPS - first < LANES ? TAPS - first : LANES;
    floats square[LANES];
#define TAP_OF(lane, at) filters[lane][at]
    if (count == 1) {
      taps[first] = (floats){EACH_LANE(TAP_OF, offset + first)};
      continue;
    }
    UNROLLED for (int lane = 0; lane < LANES; lane++) {
      const float *from = filters[lane] + offset + first;
      square[lane] = count == LANES ? load(from) : load_some(from, count);
    }
    transpose(square);
    UNROLLED for (int i = 0; i < count; i++) taps[first + i] = square[i];
  }
}

INLINE void widen(floats to[4], floats a, floats b, floats c) {
  floats ends = (a + c) * 0.5f;
  to[0] = a, to[1] = ends + b * 0.5f, to[2] = ends - b * 0.5f, to[3] = c;
}

/* The filters' points lie by panel, then by point, then by channel. */
static int64_t filter_point_step(const struct job *job) {
  return spread_out(rounded_up(job->channels, LANES) * TILE_VECTORS);
}

static int64_t vectors_of_panel(int64_t filters_left) {
  return divided_up(least(PANEL, filters_left), LANES);
}

/* An item is LANES channels of a panel. Channels past the end are zeros. */
static void transform_filters(const void *context, int64_t item, int64_t end, float *scratch) {
  const struct job *job = context;
  const struct picture *weights = &job->layer->weights;
  int64_t step = filter_point_step(job), runs = divided_up(job->channels, LANES);
  bool is_reversed = weights->steps[2] < 0;
  for (; item < end; item++) {
    int64_t panel = item / runs, first = item % runs * LANES;
    int64_t vectors = vectors_of_panel(job->filters - panel * PANEL);
    for (int64_t v = 0; v < vectors; v++) {
      float *filters[LANES];
      find_filters(weights, job->filter + panel * PANEL + v * LANES, job->filter + job->filters, filters);
      for (int64_t channel = first; channel < first + LANES; channel++) {
        floats *to = (floats *)job->shared + panel * POINTS * step + channel * vectors + v;
        floats taps[TAPS] = {0}, columns[3][4], row[4];
        if (channel < job->channels) {
          read_taps(taps, filters, (job->channel + channel) * weights->channel_step);
        }
        /* Reversing the taps swaps the first point of each axis with the last. */
        int64_t ends = is_reversed ? 3 * step : 0, at[4] = {ends, step, 2 * step, 3 * step - ends};
        UNROLLED for (int x = 0; x < 3; x++) widen(columns[x], taps[x], taps[3 + x], taps[6 + x]);
        UNROLLED for (int y = 0; y < 4; y++) {
          widen(row, columns[0][y], columns[1][y], columns[2][y]);
          UNROLLED for (int x = 0; x < 4; x++) to[4 * at[y] + at[x]] = row[x];
        }
      }
    }
  }
}

/* One point of some patches, by one panel of filters. `step` is that of both kinds of points. */
INLINE void multiply_tile(int rows, int vectors, const floats *source, int64_t step, int64_t runs,
                          const float *panel, floats *to) {
  floats sums[TILE_ROWS][TILE_VECTORS];
  UNROLLED for (int row = 0; row < rows; row++) {
    UNROLLED for (int v = 0; v < vectors; v++) sums[row][v] = splat(0);
  }
  do {
    const float *a[TILE_ROWS];
    UNROLLED for (int row = 0; row < rows; row++) a[row] = (const float *)(source + row);
    for (int lane = 0; lane < LANES; lane++, panel += vectors * LANES) {
      add_terms(rows, vectors, sums, a, lane, panel, LANES);
    }
    source += step;
  } while (--runs > 0);
  UNROLLED for (int v = 0; v < vectors; v++) {
    UNROLLED for (int row = 0; row < rows; row++) to[v * step + row] = sums[row][v];
  }
}

TILE_TABLE(MULTIPLY_TILE, multiply_tile,
           (const floats *source, int64_t step, int64_t runs, const float *panel, floats *to),
           source, step, runs, panel, to);

/* An item is a batch, by a slice of the panels. */
static void convolve_batches(const void *context, int64_t item, int64_t end, float *scratch) {
  const struct job *job = context;
  struct frame *frame = (struct frame *)scratch;
  floats *next = frame->points;
  struct points source = take_points(&next, job->channels, job->capacity);
  struct points sums = take_points(&next, PANEL, job->capacity);
  int64_t panels = divided_up(job->filters, PANEL), step = filter_point_step(job);
  int64_t runs = divided_up(job->channels, LANES);
  frame->box = -1;
  for (; item < end && !*job->has_failed; item++) {
    set_batch(job, frame, item / job->slices);
    transform_source(job, frame, source, job->channel, job->channels);
    int64_t slice = item % job->slices, rows = rows_for(frame->samples * frame->patches);
    for (int64_t panel = panels * slice / job->slices; panel < panels * (slice + 1) / job->slices; panel++) {
      int64_t filters = least(PANEL, job->filters - panel * PANEL);
      for (int64_t point = 0; point < POINTS; point++) {
        const floats *weights = (floats *)job->shared + (panel * POINTS + point) * step;
        for (int64_t row = 0; row < rows; row += rows_of_tile(rows - row)) {
          MULTIPLY_TILE[vectors_of_panel(filters) - 1][rows_of_tile(rows - row) == 6](
              source.data + point * source.point_step + row, job->capacity, runs,
              (const float *)weights, sums.data + point * sums.point_step + row);
        }
      }
      if (!transform_sums(job, frame, sums, job->filter + panel * PANEL, filters)) *job->has_failed = true;
    }
  }
}

static int64_t evenly(int64_t count, int64_t limit, int64_t unit) {
  return rounded_up(divided_up(count, divided_up(count, limit)), unit);
}

static int64_t patch_count(const struct job *job) {
  return job->layer->source.samples * job->slides[1].positions * job->slides[2].positions;
}

/* Returns false unless the layer is of the right kind, and large enough to gain. */
static bool suits(struct job *job) {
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
    job->slides[axis] = (struct slide){slide->size, divided_up(slide->positions, 2), 4, 2, 1, slide->start};
  }
  /* In multiply-adds of vectors. */
  double channels = layer->weights.channels, filters = divided_up(layer->weights.samples, LANES);
  double runs = divided_up(layer->weights.channels, LANES);
  double plain = TAPS * channels * filters * layer->source.samples * slides[1].positions * slides[2].positions;
  return patch_count(job) * (POINTS * runs * LANES * filters + 100 * (runs + filters)) +
             100 * channels * filters < plain;
}

static void cut_into_batches(struct job *job, int64_t limit) {
  int64_t samples = job->layer->source.samples;
  job->counts[0] = 1;
  job->counts[2] = evenly(job->slides[2].positions, limit, 1);
  job->counts[1] = evenly(job->slides[1].positions, limit / job->counts[2], 1);
  job->samples = evenly(samples, limit / volume_of(job->counts), 1);
  job->sample_runs = divided_up(samples, job->samples);
  job->batches = job->sample_runs * box_count(job->slides, job->counts);
  job->capacity = rows_for(job->samples * volume_of(job->counts));
}

/* Returns how many patches' points fit in some floats. Spreading takes two lines for each point. */
static int64_t room_for(int64_t floats, int64_t channels) {
  return least(MAX_PATCHES, (floats / POINTS - 3 * 32) / rounded_up(channels, LANES) / 2 * 2);
}

bool winograd(struct workspace *work, const struct layer *layer) {
  atomic_bool has_failed = false;
  struct job job = {layer, .shared = work->shared, .has_failed = &has_failed};
  if (!suits(&job)) return false;
  int64_t channels = layer->weights.channels, filters = layer->weights.samples;
  int64_t block_channels = evenly(channels, BLOCK_CHANNELS, LANES);
  int64_t block_filters = evenly(filters, BLOCK_FILTERS, PANEL);
  int64_t cost = POINTS * block_channels * block_filters / (2 * LANES); /* Of a patch. */
  int threads = threads_for((double)patch_count(&job) * cost);
  int64_t limit = room_for(POINT_FLOATS, block_channels + PANEL);
  cut_into_batches(&job, least(limit, most(24, divided_up(patch_count(&job), threads))));
  for (job.filter = 0; job.filter < filters; job.filter += block_filters) {
    for (job.channel = 0; job.channel < channels && !has_failed; job.channel += block_channels) {
      job.filters = least(block_filters, filters - job.filter);
      job.channels = least(block_channels, channels - job.channel);
      int64_t panels = divided_up(job.filters, PANEL);
      job.slices = least(panels, job.batches < 3 * threads && job.batches % threads ? threads : 1);
      parallel(work, panels * divided_up(job.channels, LANES), 6 * PANEL * LANES, transform_filters, &job);
      parallel(work, job.batches * job.slices, job.capacity * cost / job.slices, convolve_batches, &job);
    }
  }
  return !has_failed;
}

/* The gradient of the weights takes the same steps, transposed. */

static void transform_slopes(const struct job *job, struct frame *frame, struct points to,
                             int64_t filter, int64_t filters) {
  int64_t width = frame->outputs_width, step = to.point_step;
  for (int64_t sample = 0; sample < frame->samples; sample++) {
    struct picture part = part_of(job->layer->outputs, frame->sample + sample, filter, filters);
    for (int64_t plane = 0; plane < filters; plane += LANES) {
      floats *points = to.data + plane / LANES * to.vector_step + sample * frame->patches;
      read_cells(frame->outputs, &frame->of_outputs, &part, plane);
      for (int64_t patch = 0; patch < frame->patches; patch++) {
        const floats *g = (floats *)((float *)frame->outputs + frame->in_outputs[patch]);
        floats left[4] = {g[0], g[0] + g[width], g[0] - g[width], g[width]};
        floats right[4] = {g[1], g[1] + g[width + 1], g[1] - g[width + 1], g[width + 1]};
        floats *next = points + patch;
        UNROLLED for (int y = 0; y < 4; y++, next += 4 * step) {
          next[0] = left[y], next[step] = left[y] + right[y];
          next[2 * step] = left[y] - right[y], next[3 * step] = right[y];
        }
      }
    }
  }
}

/* Adds one point's terms for the channels from `first` on, by one panel of filters. */
INLINE void weigh_tile(int rows, int vectors, const floats *source, const floats *slopes,
                       int64_t step, int64_t patches, uint64_t first, floats *totals) {
  const float *a[TILE_ROWS];
  floats sums[TILE_ROWS][TILE_VECTORS];
  UNROLLED for (int row = 0; row < rows; row++) {
    a[row] = (const float *)(source + (first + row) / LANES * step) + (first + row) % LANES;
    UNROLLED for (int v = 0; v < vectors; v++) sums[row][v] = splat(0);
  }
  int64_t at = 0;
  do {
    add_terms(rows, vectors, sums, a, at, (const float *)slopes + at, step * LANES);
  } while ((at += LANES) < patches * LANES);
  UNROLLED for (int row = 0; row < rows; row++) {
    UNROLLED for (int v = 0; v < vectors; v++) totals[(first + row) * vectors + v] += sums[row][v];
  }
}

TILE_TABLE(WEIGH_TILE, weigh_tile,
           (const floats *source, const floats *slopes, int64_t step, int64_t patches,
            uint64_t first, floats *totals),
           source, slopes, step, patches, first, totals);

INLINE void narrow(floats *to, int64_t to_step, const floats *from, int64_t step) {
  floats sum = (from[step] + from[2 * step]) * 0.5f;
  to[0] = from[0] + sum, to[to_step] = (from[step] - from[2 * step]) * 0.5f;
  to[2 * to_step] = sum + from[3 * step];
}

/* Turns the totals of `block` into taps, and stores them or adds them. Tells if they are finite. */
static bool write_taps(const struct job *block, const floats *totals, float *weights, bool adds) {
  int64_t step = filter_point_step(block), filter_step = block->layer->weights.sample_step;
  floats check = splat(0);
  for (int64_t filter = 0; filter < block->filters; filter += LANES) {
    int64_t panel = filter / PANEL, vectors = vectors_of_panel(block->filters - panel * PANEL);
    int64_t lanes = least(LANES, block->filters - filter);
    for (int64_t first = 0; first < block->channels; first += LANES) {
      int64_t count = least(LANES, block->channels - first);
      floats taps[LANES * TAPS] = {0};
      for (int64_t i = 0; i < count; i++) {
        const floats *from = totals + panel * POINTS * step + (first + i) * vectors + filter % PANEL / LANES;
        floats rows[4][3];
        UNROLLED for (int y = 0; y < 4; y++) narrow(rows[y], 1, from + 4 * y * step, step);
        UNROLLED for (int x = 0; x < 3; x++) narrow(taps + i * TAPS + x, 3, (floats *)rows + x, 3);
      }
      float *to = weights + (block->filter + filter) * filter_step + (block->channel + first) * TAPS;
      for (int64_t at = 0; at < count * TAPS; at += LANES) {
        int64_t length = least(LANES, count * TAPS - at);
        transpose(taps + at);
        for (int64_t lane = 0; lane < lanes; lane++) {
          float *line = to + lane * filter_step + at;
          floats values = adds ? taps[at + lane] + load_some(line, length) : taps[at + lane];
          check += values * 0;
          length == LANES ? store(line, values) : store_some(line, values, length);
        }
      }
    }
  }
  return !any(check != 0);
}

static void weigh_batch(const struct job *block, struct frame *frame, floats *totals, floats *next) {
  struct points source = take_points(&next, block->channels, block->capacity);
  struct points slopes = take_points(&next, PANEL, block->capacity);
  int64_t rows = rows_for(block->channels), step = filter_point_step(block);
  transform_source(block, frame, source, block->channel, block->channels);
  for (int64_t filter = 0; filter < block->filters; filter += PANEL) {
    int64_t filters = least(PANEL, block->filters - filter);
    transform_slopes(block, frame, slopes, block->filter + filter, filters);
    for (int64_t point = 0; point < POINTS; point++, totals += step) {
      for (int64_t row = 0; row < rows; row += rows_of_tile(rows - row)) {
        WEIGH_TILE[vectors_of_panel(filters) - 1][rows_of_tile(rows - row) == 6](
            source.data + point * source.point_step, slopes.data + point * slopes.point_step,
            block->capacity, frame->samples * frame->patches, row, totals);
      }
    }
  }
}

static int64_t totals_size(const struct job *job) {
  return divided_up(job->filters, PANEL) * POINTS * filter_point_step(job);
}

/* An item is a block of the weights, for a part of the batches. Each part has weights of its own. */
static void weigh_blocks(const void *context, int64_t item, int64_t end, float *scratch) {
  const struct job *job = context;
  const struct picture *weights = &job->layer->weights;
  struct frame *frame = (struct frame *)scratch;
  int64_t across = divided_up(weights->channels, job->channels);
  frame->box = -1;
  for (; item < end; item++) {
    struct job block = *job;
    int64_t part = item % job->parts, number = item / job->parts;
    block.channel = number % across * job->channels, block.filter = number / across * job->filters;
    block.channels = least(job->channels, weights->channels - block.channel);
    block.filters = least(job->filters, weights->samples - block.filter);
    float *to = part == 0 ? weights->data : job->shared + (part - 1) * job->layer->group_step;
    int64_t first = job->batches * part / job->parts, last = job->batches * (part + 1) / job->parts;
    for (int64_t begin = first; begin < last && !*job->has_failed; begin += CHAIN) {
      memset(frame->points, 0, totals_size(&block) * sizeof(floats));
      for (int64_t batch = begin; batch < least(begin + CHAIN, last); batch++) {
        set_batch(job, frame, batch);
        weigh_batch(&block, frame, frame->points, frame->points + totals_size(&block));
      }
      if (!write_taps(&block, frame->points, to, begin > first)) *job->has_failed = true;
    }
  }
}

bool winograd_weight_gradient(struct workspace *work, const struct layer *layer) {
  atomic_bool has_failed = false;
  struct job job = {layer, .shared = work->shared, .has_failed = &has_failed};
  if (!suits(&job)) return false;
  int64_t channels = layer->weights.channels, filters = layer->weights.samples;
  job.channels = evenly(channels, GRADIENT_CHANNELS, LANES);
  job.filters = evenly(filters, BLOCK_FILTERS, PANEL);
  cut_into_batches(&job, room_for(POINT_FLOATS - totals_size(&job) * LANES, job.channels + PANEL));
  int64_t blocks = divided_up(channels, job.channels) * divided_up(filters, job.filters);
  double cost = (double)patch_count(&job) * POINTS * channels * filters / (2 * LANES);
  int threads = threads_for(cost);
  job.parts = blocks < 3 * threads && blocks % threads ? least(threads, job.batches) : 1;
  job.parts = least(job.parts, 1 + SHARED_FLOATS / layer->group_step);
  parallel(work, blocks * job.parts, (int64_t)(cost / (blocks * job.parts)), weigh_blocks, &job);
  if (!has_failed) add_parts(work, layer->weights.data, job.shared, layer->group_step, job.parts - 1);
  return !has_failed;
}
