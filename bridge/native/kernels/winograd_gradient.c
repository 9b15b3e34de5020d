/* The gradient of the weights by patches, which takes the steps of winograd.c transposed. */
#include "patches.h"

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
        const floats *from =
            totals + panel * POINTS * step + (first + i) * vectors + filter % PANEL / LANES;
        floats rows[4][3];
        UNROLLED for (int y = 0; y < 4; y++) narrow(rows[y], 1, from + 4 * y * step, step);
        UNROLLED for (int x = 0; x < 3; x++) narrow(taps + i * TAPS + x, 3, (floats *)rows + x, 3);
      }
      float *to =
          weights + (block->filter + filter) * filter_step + (block->channel + first) * TAPS;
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

static void weigh_batch(const struct job *block, struct frame *frame, floats *totals,
                        floats *next) {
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

/* An item is a block of the weights, for a part of the batches. Each part has its own weights. */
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
  if (!suits_patches(&job)) return false;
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
  if (!has_failed) {
    add_parts(work, layer->weights.data, job.shared, layer->group_step, job.parts - 1);
  }
  return !has_failed;
}
