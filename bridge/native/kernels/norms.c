/* Batch norm, on arrays of (before, channel, after), and layer norm, on rows. Sums are doubles. */
#include <math.h>

#include "runs.h"

/* Channels with fewer elements side by side than this are taken several at a time. */
enum { STRIP = 64, FEW_ROWS = 8, ROW_BLOCK = 32, COLUMN_BLOCK = 256 };

/* With d = x - centre: the sums of d and d * d going forward, and of g and g * d going back. */
struct sums {
  struct wide first, second;
};

INLINE void add_terms(struct sums *sums, bool is_back, floats g, floats x, floats centre) {
  struct wide d = widened(is_back ? x - centre : x), c = widened(centre);
  if (!is_back) d.low -= c.low, d.high -= c.high;
  struct wide u = is_back ? widened(g) : d;
  add_wide(&sums->first, u);
  add_wide(&sums->second, (struct wide){u.low * d.low, u.high * d.high});
}

/* `weights`, if there are any, multiply `g`. */
INLINE void add_run(struct sums *sums, bool is_back, const float *g, const float *weights,
                    const float *x, int64_t length, float centre) {
  EACH_VECTOR(length, {
    floats slope = is_back ? load_lanes(g + at, count) : splat(0);
    if (weights != NULL) slope *= load_lanes(weights + at, count);
    floats values = padded(load_lanes(x + at, count), count, splat(centre));
    add_terms(sums, is_back, slope, values, splat(centre));
  });
}

/* The result is ((x - centre) * slope + g + shift) * scale going back, and has no g or scale
 * going forward. */
struct line {
  float centre, slope, shift, scale;
};

/* Sums about any element lose nothing to a mean that is far from zero. */
static float first_centre(float element) { return isfinite(element) ? element : 0; }

/* Finds a mean and a variance from the sums about `centre`, and the line that standardises. */
static struct line standardizing(double first, double second, float centre, int64_t count,
                                 double eps, double gamma, double beta, double *mean,
                                 double *variance) {
  double offset = first / count, spread = second / count - offset * offset;
  *mean = centre + offset, *variance = spread < 0 ? 0 : spread;
  double slope = gamma / sqrt(*variance + eps), error = *mean - (float)*mean;
  return (struct line){*mean, slope, beta - error * slope};
}

/* Takes from the gradient its mean, and its part along the standardised values. */
static struct line going_back(double first, double second, int64_t count, double eps, double gamma,
                              double mean, double variance, float *of_gamma) {
  double precision = 1 / sqrt(variance + eps), error = mean - (float)mean;
  double product = (second - error * first) * precision, along = product * precision / count;
  *of_gamma = product;
  return (struct line){mean, -along, along * error - first / count, precision * gamma};
}

/* Batch norm. */

/* Neighbouring channels: `width` columns of each of `rows` rows, which lie `stride` apart. */
struct strip {
  int64_t channel, channels, after, start, width, rows, stride;
};

static int64_t channels_in_strip(const struct array *x) { return most(1, STRIP / x->shape[2]); }

static struct strip strip_of(const struct array *x, int64_t number) {
  int64_t each = channels_in_strip(x), after = x->shape[2], channel = number * each;
  int64_t channels = least(each, x->shape[1] - channel);
  return (struct strip){channel,          channels,    after,        channel * after,
                        channels * after, x->shape[0], x->strides[0]};
}

static void for_strips(struct workspace *work, const struct array *x, task *run, const void *call) {
  int64_t each = channels_in_strip(x);
  parallel(work, divided_up(x->shape[1], each), 4 * each * x->shape[0] * x->shape[2], run, call);
}

/* Finds the two sums of each channel of a strip, about the centres of `lines`. */
INLINE void sum_strip(struct strip strip, bool is_back, const float *g, const float *x,
                      const struct line *lines, double *first, double *second) {
  if (strip.channels == 1) {
    struct sums sums = {0};
    for (int64_t row = 0, at = strip.start; row < strip.rows; row++, at += strip.stride) {
      add_run(&sums, is_back, is_back ? g + at : NULL, NULL, x + at, strip.width, lines->centre);
    }
    *first = sum_of_wide(sums.first), *second = sum_of_wide(sums.second);
    return;
  }
  float centres[STRIP] = {0};
  struct sums columns[STRIP / LANES] = {0};
  for (int64_t at = 0; at < strip.width; at++) centres[at] = lines[at / strip.after].centre;
  for (int64_t top = 0; top < strip.rows; top += FEW_ROWS) {
    EACH_VECTOR(strip.width, {
      struct sums sums = columns[at / LANES];
      for (int64_t row = top; row < least(top + FEW_ROWS, strip.rows); row++) {
        int64_t here = strip.start + row * strip.stride + at;
        floats slope = is_back ? load_lanes(g + here, count) : splat(0);
        add_terms(&sums, is_back, slope, load_lanes(x + here, count), load(centres + at));
      }
      columns[at / LANES] = sums;
    });
  }
  for (int64_t channel = 0, at = 0; channel < strip.channels; channel++) {
    first[channel] = second[channel] = 0;
    for (int64_t left = strip.after; left > 0; left--, at++) {
      first[channel] += ((const double *)&columns[at / LANES].first)[at % LANES];
      second[channel] += ((const double *)&columns[at / LANES].second)[at % LANES];
    }
  }
}

INLINE void follow_lines(struct strip strip, bool is_back, const float *g, const float *x,
                         const struct line *lines, float *result) {
#define FOLLOW(centre, slope, shift, scale)                                            \
  for (int64_t row = 0, top = strip.start; row < strip.rows; row++, top += strip.stride) { \
    EACH_VECTOR(strip.width, {                                                         \
      floats y = (load_lanes(x + top + at, count) - (centre)) * (slope) + (shift);     \
      if (is_back) y = (y + load_lanes(g + top + at, count)) * (scale);                \
      store_lanes(result + top + at, y, count);                                        \
    });                                                                                \
  }
  if (strip.channels == 1) {
    struct line line = *lines;
    FOLLOW(line.centre, line.slope, line.shift, line.scale)
    return;
  }
  float parts[4][STRIP] = {{0}};
  for (int64_t channel = 0, at = 0; channel < strip.channels; channel++) {
    struct line line = lines[channel];
    for (int64_t left = strip.after; left > 0; left--, at++) {
      parts[0][at] = line.centre, parts[1][at] = line.slope;
      parts[2][at] = line.shift, parts[3][at] = line.scale;
    }
  }
  FOLLOW(load(parts[0] + at), load(parts[1] + at), load(parts[2] + at), load(parts[3] + at))
#undef FOLLOW
}

static float element_or(const struct array *array, int64_t at, float otherwise) {
  return array->data == NULL ? otherwise : array->floats[at];
}

static bool is_none_or_has(const struct array *array, int64_t size) {
  return array->data == NULL || array->size == size;
}

KERNEL(normalize_channels, ARRAY(x, FLOAT32), ARRAY(gamma, FLOAT32 | OPTIONAL),
       ARRAY(beta, FLOAT32 | OPTIONAL), REAL(eps), ARRAY(result, FLOAT32 | WRITTEN),
       ARRAY(moments, FLOAT64 | WRITTEN));

static void normalize_strips(const void *context, int64_t number, int64_t end, float *scratch) {
  const struct normalize_channels *call = context;
  const float *x = call->x.floats;
  double first[STRIP], second[STRIP], *means = call->moments.doubles;
  struct line lines[STRIP];
  for (; number < end; number++) {
    struct strip strip = strip_of(&call->x, number);
    for (int64_t i = 0; i < strip.channels; i++) {
      lines[i].centre = first_centre(x[strip.start + i * strip.after]);
    }
    sum_strip(strip, false, NULL, x, lines, first, second);
    for (int64_t i = 0, at = strip.channel; i < strip.channels; i++, at++) {
      lines[i] = standardizing(first[i], second[i], lines[i].centre, strip.rows * strip.after,
                               call->eps, element_or(&call->gamma, at, 1),
                               element_or(&call->beta, at, 0), means + at,
                               means + call->x.shape[1] + at);
    }
    follow_lines(strip, false, NULL, x, lines, call->result.floats);
  }
}

static const char *normalize_channels(const struct normalize_channels *call,
                                      struct workspace *work) {
  REQUIRE(call->x.rank == 3 && call->x.size > 0 && call->result.size == call->x.size);
  int64_t channels = call->x.shape[1];
  REQUIRE(is_none_or_has(&call->gamma, channels) && is_none_or_has(&call->beta, channels));
  REQUIRE(call->moments.size == 2 * channels);
  for_strips(work, &call->x, normalize_strips, call);
  return NULL;
}

KERNEL(normalize_channels_back, ARRAY(g, FLOAT32), ARRAY(x, FLOAT32),
       ARRAY(gamma, FLOAT32 | OPTIONAL), ARRAY(moments, FLOAT64), REAL(eps),
       ARRAY(of_x, FLOAT32 | WRITTEN), ARRAY(of_gamma, FLOAT32 | WRITTEN),
       ARRAY(of_beta, FLOAT32 | WRITTEN));

static void strips_back(const void *context, int64_t number, int64_t end, float *scratch) {
  const struct normalize_channels_back *call = context;
  const double *means = call->moments.doubles, *variances = means + call->x.shape[1];
  double first[STRIP], second[STRIP];
  struct line lines[STRIP];
  for (; number < end; number++) {
    struct strip strip = strip_of(&call->x, number);
    for (int64_t i = 0; i < strip.channels; i++) lines[i].centre = means[strip.channel + i];
    sum_strip(strip, true, call->g.floats, call->x.floats, lines, first, second);
    for (int64_t i = 0, at = strip.channel; i < strip.channels; i++, at++) {
      call->of_beta.floats[at] = first[i];
      lines[i] = going_back(first[i], second[i], strip.rows * strip.after, call->eps,
                            element_or(&call->gamma, at, 1), means[at], variances[at],
                            call->of_gamma.floats + at);
    }
    follow_lines(strip, true, call->g.floats, call->x.floats, lines, call->of_x.floats);
  }
}

static const char *normalize_channels_back(const struct normalize_channels_back *call,
                                           struct workspace *work) {
  REQUIRE(call->x.rank == 3 && call->x.size > 0);
  int64_t channels = call->x.shape[1];
  REQUIRE(call->g.size == call->x.size && call->of_x.size == call->x.size);
  REQUIRE(is_none_or_has(&call->gamma, channels) && call->moments.size == 2 * channels);
  REQUIRE(call->of_gamma.size == channels && call->of_beta.size == channels);
  for_strips(work, &call->x, strips_back, call);
  return NULL;
}

KERNEL(scale_channels, ARRAY(x, FLOAT32), ARRAY(centre, FLOAT32 | OPTIONAL), ARRAY(scale, FLOAT32),
       ARRAY(shift, FLOAT32 | OPTIONAL), ARRAY(result, FLOAT32 | WRITTEN));

static void scale_strips(const void *context, int64_t number, int64_t end, float *scratch) {
  const struct scale_channels *call = context;
  struct line lines[STRIP];
  for (; number < end; number++) {
    struct strip strip = strip_of(&call->x, number);
    for (int64_t i = 0, at = strip.channel; i < strip.channels; i++, at++) {
      lines[i] = (struct line){element_or(&call->centre, at, 0), call->scale.floats[at],
                               element_or(&call->shift, at, -0.0f)};
    }
    follow_lines(strip, false, NULL, call->x.floats, lines, call->result.floats);
  }
}

static const char *scale_channels(const struct scale_channels *call, struct workspace *work) {
  REQUIRE(call->x.rank == 3 && call->x.size > 0 && call->result.size == call->x.size);
  int64_t channels = call->x.shape[1];
  REQUIRE(is_none_or_has(&call->centre, channels) && is_none_or_has(&call->shift, channels));
  REQUIRE(call->scale.size == channels);
  for_strips(work, &call->x, scale_strips, call);
  return NULL;
}

KERNEL(channel_dots, ARRAY(g, FLOAT32), ARRAY(x, FLOAT32), ARRAY(centre, FLOAT32 | OPTIONAL),
       ARRAY(result, FLOAT32 | WRITTEN));

static void dot_strips(const void *context, int64_t number, int64_t end, float *scratch) {
  const struct channel_dots *call = context;
  double first[STRIP], second[STRIP];
  struct line lines[STRIP];
  for (; number < end; number++) {
    struct strip strip = strip_of(&call->x, number);
    for (int64_t i = 0; i < strip.channels; i++) {
      lines[i].centre = element_or(&call->centre, strip.channel + i, 0);
    }
    sum_strip(strip, true, call->g.floats, call->x.floats, lines, first, second);
    for (int64_t i = 0; i < strip.channels; i++) call->result.floats[strip.channel + i] = second[i];
  }
}

static const char *channel_dots(const struct channel_dots *call, struct workspace *work) {
  REQUIRE(call->x.rank == 3 && call->x.size > 0 && call->g.size == call->x.size);
  REQUIRE(call->result.size == call->x.shape[1] && is_none_or_has(&call->centre, call->x.shape[1]));
  for_strips(work, &call->x, dot_strips, call);
  return NULL;
}

/* Layer norm. */

KERNEL(normalize_rows, ARRAY(x, FLOAT32), ARRAY(gamma, FLOAT32 | OPTIONAL),
       ARRAY(beta, FLOAT32 | OPTIONAL), REAL(eps), ARRAY(result, FLOAT32 | WRITTEN),
       ARRAY(moments, FLOAT64 | WRITTEN));

static void normalize_some_rows(const void *context, int64_t row, int64_t end, float *scratch) {
  const struct normalize_rows *call = context;
  const float *gamma = call->gamma.floats, *beta = call->beta.floats;
  int64_t length = call->x.shape[1];
  for (double *means = call->moments.doubles; row < end; row++) {
    const float *x = call->x.floats + row * length, centre = first_centre(*x);
    float *result = call->result.floats + row * length;
    struct sums sums = {0};
    add_run(&sums, false, NULL, NULL, x, length, centre);
    struct line line =
        standardizing(sum_of_wide(sums.first), sum_of_wide(sums.second), centre, length, call->eps,
                      1, 0, means + row, means + call->x.shape[0] + row);
    EACH_VECTOR(length, {
      floats y = (load_lanes(x + at, count) - line.centre) * line.slope + line.shift;
      if (gamma != NULL) y *= load_lanes(gamma + at, count);
      if (beta != NULL) y += load_lanes(beta + at, count);
      store_lanes(result + at, y, count);
    });
  }
}

static const char *normalize_rows(const struct normalize_rows *call, struct workspace *work) {
  REQUIRE(call->x.rank == 2 && call->x.size > 0 && call->result.size == call->x.size);
  int64_t rows = call->x.shape[0], length = call->x.shape[1];
  REQUIRE(is_none_or_has(&call->gamma, length) && is_none_or_has(&call->beta, length));
  REQUIRE(call->moments.size == 2 * rows);
  parallel(work, rows, 4 * length + 64, normalize_some_rows, call);
  return NULL;
}

KERNEL(normalize_rows_back, ARRAY(g, FLOAT32), ARRAY(x, FLOAT32), ARRAY(gamma, FLOAT32 | OPTIONAL),
       ARRAY(moments, FLOAT64), REAL(eps), ARRAY(of_x, FLOAT32 | WRITTEN),
       ARRAY(of_gamma, FLOAT32 | WRITTEN), ARRAY(of_beta, FLOAT32 | WRITTEN));

static void rows_back(const void *context, int64_t row, int64_t end, float *scratch) {
  const struct normalize_rows_back *call = context;
  const float *gamma = call->gamma.floats;
  const double *means = call->moments.doubles, *variances = means + call->x.shape[0];
  for (int64_t length = call->x.shape[1]; row < end; row++) {
    const float *g = call->g.floats + row * length, *x = call->x.floats + row * length;
    float *result = call->of_x.floats + row * length, unused;
    struct sums sums = {0};
    add_run(&sums, true, g, gamma, x, length, means[row]);
    struct line line = going_back(sum_of_wide(sums.first), sum_of_wide(sums.second), length,
                                  call->eps, 1, means[row], variances[row], &unused);
    EACH_VECTOR(length, {
      floats y = (load_lanes(x + at, count) - line.centre) * line.slope + line.shift;
      floats slope = load_lanes(g + at, count);
      if (gamma != NULL) slope *= load_lanes(gamma + at, count);
      store_lanes(result + at, (y + slope) * line.scale, count);
    });
  }
}

/* Finds the gradients of gamma and beta. Each block of rows is added up in floats. */
static void columns_back(const void *context, int64_t block, int64_t end, float *scratch) {
  const struct normalize_rows_back *call = context;
  int64_t rows = call->x.shape[0], length = call->x.shape[1];
  int64_t left = block * COLUMN_BLOCK, right = least(end * COLUMN_BLOCK, length);
  for (int64_t width; (width = least(right - left, SCRATCH_FLOATS / 8)) > 0; left += width) {
    int64_t vectors = divided_up(width, LANES);
    struct sums *sums = memset(scratch, 0, vectors * sizeof *sums);
    floats *recent = (floats *)(sums + vectors);
    for (int64_t top = 0; top < rows; top += ROW_BLOCK) {
      memset(recent, 0, 2 * vectors * sizeof *recent);
      for (int64_t row = top; row < least(top + ROW_BLOCK, rows); row++) {
        double mean = call->moments.doubles[row];
        float centre = mean, error = mean - centre;
        float precision = 1 / sqrt(call->moments.doubles[rows + row] + call->eps);
        const float *g = call->g.floats + row * length + left;
        const float *x = call->x.floats + row * length + left;
        EACH_VECTOR(width, {
          floats slope = load_lanes(g + at, count), *pair = recent + at / LANES * 2;
          pair[0] += slope;
          pair[1] += (load_lanes(x + at, count) - centre - error) * precision * slope;
        });
      }
      for (int64_t i = 0; i < vectors; i++) {
        add_wide(&sums[i].first, widened(recent[2 * i]));
        add_wide(&sums[i].second, widened(recent[2 * i + 1]));
      }
    }
    for (int64_t at = 0; at < width; at++) {
      call->of_beta.floats[left + at] = ((double *)&sums[at / LANES].first)[at % LANES];
      call->of_gamma.floats[left + at] = ((double *)&sums[at / LANES].second)[at % LANES];
    }
  }
}

static const char *normalize_rows_back(const struct normalize_rows_back *call,
                                       struct workspace *work) {
  REQUIRE(call->x.rank == 2 && call->x.size > 0);
  int64_t rows = call->x.shape[0], length = call->x.shape[1];
  REQUIRE(call->g.size == call->x.size && call->of_x.size == call->x.size);
  REQUIRE(is_none_or_has(&call->gamma, length) && call->moments.size == 2 * rows);
  REQUIRE(call->of_gamma.size == length && call->of_beta.size == length);
  parallel(work, rows, 5 * length + 64, rows_back, call);
  parallel(work, divided_up(length, COLUMN_BLOCK), 2 * COLUMN_BLOCK * rows, columns_back, call);
  return NULL;
}
