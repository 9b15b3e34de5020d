/* A convolution by patches. The filters' points are made a block at a time, for all threads. */
#include "patches.h"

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
      if (layer->bias != NULL) {
        bias = load_some(layer->bias + filter + plane, least(LANES, filters - plane));
      }
      for (int64_t patch = 0; patch < frame->patches; patch++) {
        floats *y = (floats *)((float *)frame->outputs + frame->in_outputs[patch]), sums[2][4];
        const floats *m = points + patch;
        UNROLLED for (int i = 0; i < 4; i++, m += 4 * step) {
          sums[0][i] = m[0] + m[step] + m[2 * step];
          sums[1][i] = m[step] - m[2 * step] + m[3 * step];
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

/* Finds the lowest address of each lane's filter. */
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
      find_filters(weights, job->filter + panel * PANEL + v * LANES, job->filter + job->filters,
                   filters);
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
    for (int64_t panel = panels * slice / job->slices; panel < panels * (slice + 1) / job->slices;
         panel++) {
      int64_t filters = least(PANEL, job->filters - panel * PANEL);
      for (int64_t point = 0; point < POINTS; point++) {
        const floats *weights = (floats *)job->shared + (panel * POINTS + point) * step;
        for (int64_t row = 0; row < rows; row += rows_of_tile(rows - row)) {
          MULTIPLY_TILE[vectors_of_panel(filters) - 1][rows_of_tile(rows - row) == 6](
              source.data + point * source.point_step + row, job->capacity, runs,
              (const float *)weights, sums.data + point * sums.point_step + row);
        }
      }
      if (!transform_sums(job, frame, sums, job->filter + panel * PANEL, filters)) {
        *job->has_failed = true;
      }
    }
  }
}

bool winograd(struct workspace *work, const struct layer *layer) {
  atomic_bool has_failed = false;
  struct job job = {layer, .shared = work->shared, .has_failed = &has_failed};
  if (!suits_patches(&job)) return false;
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
      parallel(work, panels * divided_up(job.channels, LANES), 6 * PANEL * LANES, transform_filters,
               &job);
      parallel(work, job.batches * job.slices, job.capacity * cost / job.slices, convolve_batches,
               &job);
    }
  }
  return !has_failed;
}
