/* Resamples one axis of a picture: each pixel is a weighted sum of a few neighbours. */
#include "maps.h"

enum {
  GROUP = 2 * LANES, /* Where a pixel has few channels, the lanes hold this many rows instead. */
  SPAN = 256,        /* The floats of such a row that are taken at once, if the filter allows. */
  WIDEST = TILE / 2,
  ROWS = 4, /* Where a pixel has many, so many of them are added at once. */
};

/* Scales a blended pixel, and keeps it within the range of a byte. NaN becomes 0. */
MAP_2(pixel, 3, smaller(larger(a * b, splat(0)), splat(255)))

/* x is (before, pixels, after), and the result is (before, outputs, after). Output i takes the
 * pixels from starts[i] up to ends[i], with the first weights of row i. Both bounds rise. */
KERNEL(resample, ARRAY(x, ANY), ARRAY(starts, INT64), ARRAY(ends, INT64), ARRAY(weights, FLOAT32),
       ARRAY(result, FLOAT32 | WRITTEN));

/* Sets `to` to the weighted sum of some rows, or adds that to it. */
INLINE void blend(float *to, bool adds, const float *rows[], const float *weights, int count,
                  int64_t width) {
  floats factors[ROWS];
  UNROLLED for (int i = 0; i < count; i++) factors[i] = splat(weights[i]);
  int64_t at = 0;
  for (; at + LANES <= width; at += LANES) {
    floats sum = adds ? load(to + at) : splat(0);
    UNROLLED for (int i = 0; i < count; i++) sum += factors[i] * load(rows[i] + at);
    store(to + at, sum);
  }
  floats sum = adds ? load_some(to + at, width - at) : splat(0);
  UNROLLED for (int i = 0; i < count; i++) sum += factors[i] * load_some(rows[i] + at, width - at);
  store_some(to + at, sum, width - at);
}

static void resample_rows(const void *context, int64_t item, int64_t last, float *scratch) {
  const struct resample *call = context;
  int64_t pixels = call->x.shape[1], after = call->x.shape[2], outputs = call->starts.size;
  for (; item < last; item++) {
    int64_t output = item % outputs, start = call->starts.longs[output];
    int64_t taps = call->ends.longs[output] - start;
    const float *weights = call->weights.floats + output * call->weights.shape[1], *rows[ROWS];
    for (int64_t column = 0; column < after; column += TILE) {
      int64_t width = least(TILE, after - column);
      float *to = call->result.floats + item * after + column;
      for (int64_t tap = 0; tap < taps; tap += ROWS) {
        int count = least(ROWS, taps - tap);
        for (int i = 0; i < count; i++) {
          int64_t offset = (item / outputs * pixels + start + tap + i) * after + column;
          struct tile row = tile_of(&call->x, offset, 1, width, 0, 1);
          rows[i] = as_floats(&row, scratch + i * (TILE + GROUP), scratch + 2 * ROWS * TILE);
        }
        switch (count) {
          case 1: blend(to, tap > 0, rows, weights + tap, 1, width); break;
          case 2: blend(to, tap > 0, rows, weights + tap, 2, width); break;
          case 3: blend(to, tap > 0, rows, weights + tap, 3, width); break;
          default: blend(to, tap > 0, rows, weights + tap, ROWS, width);
        }
      }
    }
  }
}

/* Returns the view of a buffer that has GROUP floats for each column of `tile`. */
static struct tile in_lanes(float *buffer, struct tile tile) {
  return (struct tile){(char *)buffer, FLOAT32, tile.columns, tile.rows, GROUP, 1};
}

/* Makes the outputs from `first` up to `last`, for the rows from `top` on. */
static void resample_span(const struct resample *call, int64_t top, int64_t first, int64_t last,
                          float *scratch) {
  const int64_t *starts = call->starts.longs, *ends = call->ends.longs;
  int64_t after = call->x.shape[2], rows = least(GROUP, call->x.shape[0] - top);
  int64_t width = call->x.strides[0], new_width = call->starts.size * after;
  float *given = scratch, *made = given + WIDEST * GROUP, *spare = made + WIDEST * GROUP;
  struct tile source = tile_of(&call->x, top * width + starts[first] * after, rows,
                               (ends[last - 1] - starts[first]) * after, width, 1);
  if (source.type != FLOAT32) {
    source = dense_tile(as_floats(&source, made, spare), FLOAT32, rows, source.columns);
  }
  if (rows < GROUP) memset(given, 0, source.columns * GROUP * sizeof *given);
  struct tile lanes = in_lanes(given, source), columns = turned(source);
  move_tile(&lanes, &columns, spare);
  floats *to = (floats *)made;
  for (int64_t output = first; output < last; output++) {
    const float *weights = call->weights.floats + output * call->weights.shape[1];
    const floats *pixel = (floats *)given + 2 * (starts[output] - starts[first]) * after;
    int64_t taps = ends[output] - starts[output];
    for (int64_t channel = 0; channel < after; channel++, pixel += 2) {
      floats low = {0}, high = {0};
      for (int64_t tap = 0; tap < taps; tap++) {
        low += weights[tap] * pixel[2 * tap * after];
        high += weights[tap] * pixel[2 * tap * after + 1];
      }
      *to++ = low, *to++ = high;
    }
  }
  struct tile target = tile_of(&call->result, top * new_width + first * after, rows,
                               (last - first) * after, new_width, 1);
  lanes = turned(in_lanes(made, target));
  move_tile(&target, &lanes, spare);
}

static void resample_groups(const void *context, int64_t group, int64_t end, float *scratch) {
  const struct resample *call = context;
  int64_t outputs = call->starts.size, room = SPAN / call->x.shape[2];
  for (; group < end; group++) {
    for (int64_t first = 0, last; first < outputs; first = last) {
      int64_t reach = call->starts.longs[first] + most(room, call->weights.shape[1]);
      last = first + 1;
      while (last < least(outputs, first + room) && call->ends.longs[last] <= reach) last++;
      resample_span(call, group * GROUP, first, last, scratch);
    }
  }
}

static const char *resample(const struct resample *call, struct workspace *work) {
  const int64_t *shape = call->x.shape, *starts = call->starts.longs, *ends = call->ends.longs;
  int64_t outputs = call->starts.size;
  REQUIRE(call->x.rank == 3 && call->x.size > 0 && call->weights.rank == 2);
  REQUIRE(call->ends.size == outputs && call->weights.shape[0] == outputs);
  REQUIRE(call->result.size == shape[0] * outputs * shape[2]);
  int64_t taps = call->weights.shape[1], after = shape[2];
  for (int64_t i = 0; i < outputs; i++) {
    REQUIRE(starts[i] >= (i > 0 ? starts[i - 1] : 0) && ends[i] >= (i > 0 ? ends[i - 1] : 0));
    REQUIRE(starts[i] < ends[i] && ends[i] <= shape[1] && ends[i] - starts[i] <= taps);
  }
  if (after >= GROUP) {
    parallel(work, shape[0] * outputs, after * (taps + 1), resample_rows, call);
    return NULL;
  }
  if (taps * after > WIDEST) return DECLINED;
  parallel(work, divided_up(shape[0], GROUP), GROUP * after * outputs * (taps + 4), resample_groups,
           call);
  return NULL;
}
