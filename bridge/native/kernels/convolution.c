/* Convolution and its two gradients, as products. Padding is added to a few MB at a time. */
#include "layer.h"
#include "product.h"

enum { PADDED_FLOATS = SHARED_FLOATS - PRODUCT_FLOATS, MANY_POSITIONS = 512 };

/* A part of a layer, whose source fits in the shared memory once it is padded. */
struct piece {
  const struct layer *layer;
  int64_t sample, samples, group, groups, channel, channels;
  struct box box;
  struct picture source; /* From the first tap of the first position on. */
  int64_t group_step;
};

static int64_t clamped(int64_t value, int64_t low, int64_t high) {
  return most(low, least(value, high));
}

/* Fills a row of the padded source. The last vector may go past its end. */
INLINE void pad_row(float *to, const float *from, int64_t step, int64_t start, int64_t begin,
                    int64_t end, int64_t length) {
  int64_t at = 0;
  for (; at < begin; at += LANES) store(to + at, splat(0));
  if (step == 1) {
    for (at = begin; at + LANES <= end; at += LANES) store(to + at, load(from + start + at));
    if (at < end) store(to + at, load_some(from + start + at, end - at));
  } else {
    for (at = begin; at < end; at++) to[at] = from[(start + at) * step];
  }
  for (at = end; at < length; at += LANES) store(to + at, splat(0));
}

static void pad_planes(const void *context, int64_t plane, int64_t last, float *scratch) {
  const struct piece *piece = context;
  const struct layer *layer = piece->layer;
  const struct picture *source = &layer->source;
  const int64_t *sizes = piece->source.sizes;
  int64_t starts[SPATIAL], begins[SPATIAL], ends[SPATIAL];
  for (int axis = 0; axis < SPATIAL; axis++) {
    const struct slide *slide = &layer->slides[axis];
    starts[axis] = slide->start + piece->box.first[axis] * slide->stride;
    begins[axis] = clamped(-starts[axis], 0, sizes[axis]);
    ends[axis] = clamped(slide->size - starts[axis], begins[axis], sizes[axis]);
  }
  int64_t channel = plane % piece->channels, group = plane / piece->channels % piece->groups;
  int64_t sample = plane / piece->channels / piece->groups;
  for (; plane < last; plane++) {
    const float *from =
        source->data + (piece->sample + sample) * source->sample_step +
        ((piece->group + group) * layer->weights.channels + piece->channel + channel) *
            source->channel_step;
    float *to = piece->source.data + plane * piece->source.channel_step;
    for (int64_t z = 0; z < sizes[0]; z++) {
      for (int64_t y = 0; y < sizes[1]; y++, to += sizes[2]) {
        if (z >= begins[0] && z < ends[0] && y >= begins[1] && y < ends[1]) {
          int64_t row = (starts[0] + z) * source->steps[0] + (starts[1] + y) * source->steps[1];
          pad_row(to, from + row, source->steps[2], starts[2], begins[2], ends[2], sizes[2]);
        } else {
          for (int64_t at = 0; at < sizes[2]; at += LANES) store(to + at, splat(0));
        }
      }
    }
    if (++channel == piece->channels) channel = 0, group++;
    if (group == piece->groups) group = 0, sample++;
  }
}

/* With room for a row's last vector. An odd number of cache lines spreads planes over the cache. */
static double padded_plane(double span) {
  return span > PADDED_FLOATS ? span : (divided_up((int64_t)span + LANES, 16) | 1) * 16;
}

static void pad(struct workspace *work, struct piece *piece) {
  struct picture *padded = &piece->source;
  int64_t span = 1;
  for (int axis = SPATIAL - 1; axis >= 0; axis--) {
    padded->steps[axis] = span;
    span *= padded->sizes[axis] = extent_of(&piece->layer->slides[axis], piece->box.counts[axis]);
  }
  padded->data = work->shared + PRODUCT_FLOATS;
  padded->channel_step = (int64_t)padded_plane(span);
  piece->group_step = piece->channels * padded->channel_step;
  padded->sample_step = piece->groups * piece->group_step;
  parallel(work, piece->samples * piece->groups * piece->channels, span, pad_planes, piece);
}

/* To find the weights, they change roles with the outputs, as taps do with positions. */
static struct axis axis_of(const struct layer *layer, int64_t size, int64_t of_source,
                           int64_t of_weights, int64_t of_outputs, int64_t of_bias) {
  return layer->finds_weights ? (struct axis){size, {of_source, of_outputs, of_weights}}
                              : (struct axis){size, {of_source, of_weights, of_outputs, of_bias}};
}

static void multiply_piece(struct workspace *work, const struct piece *piece) {
  const struct layer *layer = piece->layer;
  const struct picture *source = &piece->source, *weights = &layer->weights;
  const struct picture *outputs = &layer->outputs;
  int64_t filters = weights->samples;
  struct product product = {source->data};
  struct index *positions = layer->finds_weights ? &product.depth : &product.rows;
  struct index *taps = layer->finds_weights ? &product.rows : &product.depth;
  float *first_weight =
      weights->data + piece->group * layer->group_step + piece->channel * weights->channel_step;
  float *first_output = outputs->data + piece->sample * outputs->sample_step +
                        piece->group * filters * outputs->channel_step;
  add_axis(&product.batch, axis_of(layer, piece->groups, piece->group_step, layer->group_step,
                                   filters * outputs->channel_step, filters));
  add_axis(&product.columns,
           axis_of(layer, filters, 0, weights->sample_step, outputs->channel_step, 1));
  add_axis(positions,
           axis_of(layer, piece->samples, source->sample_step, 0, outputs->sample_step, 0));
  add_axis(taps,
           axis_of(layer, piece->channels, source->channel_step, weights->channel_step, 0, 0));
  bool is_first_position = piece->sample == 0;
  for (int axis = 0; axis < SPATIAL; axis++) {
    const struct slide *slide = &layer->slides[axis];
    int64_t step = source->steps[axis];
    add_axis(positions, axis_of(layer, piece->box.counts[axis], slide->stride * step, 0,
                                outputs->steps[axis], 0));
    add_axis(taps, axis_of(layer, slide->taps, slide->gap * step, weights->steps[axis], 0, 0));
    first_output += piece->box.first[axis] * outputs->steps[axis];
    is_first_position &= piece->box.first[axis] == 0;
  }
  product.b = layer->finds_weights ? first_output : first_weight;
  product.c = layer->finds_weights ? first_weight : first_output;
  product.adds = layer->finds_weights ? !is_first_position : piece->channel > 0;
  if (layer->bias != NULL && !product.adds) product.bias = layer->bias + piece->group * filters;
  multiply(work, &product);
}

/* Makes a piece small enough. Returns false if one window of one channel is too large. */
static bool shrink(struct piece *piece) {
  const struct slide *slides = piece->layer->slides;
  int64_t *counts = piece->box.counts;
  while (padded_plane(span_of(slides, counts)) * piece->samples * piece->groups * piece->channels >
         PADDED_FLOATS) {
    /* The weights are packed again for each piece, which only many positions make up for. */
    bool keeps_channels =
        piece->channels == 1 || piece->samples * volume_of(counts) > MANY_POSITIONS;
    if (piece->groups > 1) {
      piece->groups = divided_up(piece->groups, 2);
    } else if (!keeps_channels) {
      piece->channels = divided_up(piece->channels, 2);
    } else if (piece->samples > 1) {
      piece->samples = divided_up(piece->samples, 2);
    } else if (!halve(slides, counts)) {
      return false;
    }
  }
  return true;
}

static bool compute(struct workspace *work, const struct layer *layer) {
  struct piece whole = {layer,         0, layer->source.samples,  0,
                        layer->groups, 0, layer->weights.channels};
  bool needs_padding = false;
  whole.source = layer->source;
  whole.group_step = whole.channels * layer->source.channel_step;
  for (int axis = 0; axis < SPATIAL; axis++) {
    const struct slide *slide = &layer->slides[axis];
    whole.box.counts[axis] = slide->positions;
    needs_padding |=
        slide->start < 0 || slide->start + extent_of(slide, slide->positions) > slide->size;
  }
  if (!needs_padding) {
    for (int axis = 0; axis < SPATIAL; axis++) {
      whole.source.data += layer->slides[axis].start * layer->source.steps[axis];
    }
    multiply_piece(work, &whole);
    return true;
  }
  struct piece largest = whole, p = whole;
  if (!shrink(&largest)) return false;
  for (p.group = 0; p.group < whole.groups; p.group += p.groups) {
    p.groups = least(largest.groups, whole.groups - p.group);
    for (p.sample = 0; p.sample < whole.samples; p.sample += p.samples) {
      p.samples = least(largest.samples, whole.samples - p.sample);
      for (int64_t box = 0; box < box_count(layer->slides, largest.box.counts); box++) {
        p.box = box_at(layer->slides, largest.box.counts, box);
        for (p.channel = 0; p.channel < whole.channels; p.channel += p.channels) {
          p.channels = least(largest.channels, whole.channels - p.channel);
          pad(work, &p);
          multiply_piece(work, &p);
        }
      }
    }
  }
  return true;
}

/* Returns false unless the arrays and numbers describe a layer. */
static bool describe(struct layer *layer, const struct array *source, const struct array *weights,
                     const struct array *outputs, const struct integers *stride,
                     const struct integers *padding, const struct integers *dilation) {
  if (weights->rank != source->rank || weights->size == 0 ||
      !find_slides(layer->slides, source, outputs, weights->shape + 2, stride, padding, dilation)) {
    return false;
  }
  layer->source = picture_of(source);
  layer->weights = picture_of(weights);
  layer->outputs = picture_of(outputs);
  layer->groups = layer->source.channels / layer->weights.channels;
  if (layer->groups == 0) return false;
  layer->weights.samples /= layer->groups;
  layer->group_step = layer->weights.samples * layer->weights.sample_step;
  return layer->groups * layer->weights.channels == layer->source.channels &&
         layer->groups * layer->weights.samples == weights->shape[0] &&
         layer->outputs.channels == weights->shape[0];
}

#define GEOMETRY INTEGERS(stride), INTEGERS(padding), INTEGERS(dilation)
#define DESCRIBES(layer, source, weights, outputs)                                              \
  describe(layer, &call->source, &call->weights, &call->outputs, &call->stride, &call->padding, \
           &call->dilation)

KERNEL(convolve, ARRAY(x, FLOAT32 | STRIDED), ARRAY(weight, FLOAT32),
       ARRAY(bias, FLOAT32 | OPTIONAL), GEOMETRY, ARRAY(result, FLOAT32 | WRITTEN));

static const char *convolve(const struct convolve *call, struct workspace *work) {
  struct layer layer = {.bias = call->bias.floats};
  if (call->x.size == 0 || call->result.size == 0 || !DESCRIBES(&layer, x, weight, result)) {
    return DECLINED;
  }
  REQUIRE(layer.bias == NULL || call->bias.size == layer.outputs.channels);
  return convolve_planes(work, &layer) || winograd(work, &layer) || compute(work, &layer)
             ? NULL
             : DECLINED;
}

KERNEL(convolve_weight_gradient, ARRAY(g, FLOAT32 | STRIDED), ARRAY(x, FLOAT32 | STRIDED), GEOMETRY,
       ARRAY(result, FLOAT32 | WRITTEN));

static const char *convolve_weight_gradient(const struct convolve_weight_gradient *call,
                                            struct workspace *work) {
  struct layer layer = {.finds_weights = true};
  if (call->x.size == 0 || call->g.size == 0 || !DESCRIBES(&layer, x, result, g)) return DECLINED;
  bool is_done = planes_weight_gradient(work, &layer) || winograd_weight_gradient(work, &layer) ||
                 compute(work, &layer);
  return is_done ? NULL : DECLINED;
}

/* Where no windows overlap or reach the padding, each element of the input has at most one term. */
static bool spread_apart(struct workspace *work, const struct layer *layer) {
  const struct picture *x = &layer->source, *weights = &layer->weights, *g = &layer->outputs;
  struct product product = {g->data, weights->data, x->data};
  int64_t filters = weights->samples, channels = weights->channels;
  bool is_covered = true;
  add_axis(&product.batch, (struct axis){layer->groups,
                                         {filters * g->channel_step, layer->group_step,
                                          channels * x->channel_step}});
  add_axis(&product.rows, (struct axis){x->samples, {g->sample_step, 0, x->sample_step}});
  add_axis(&product.columns, (struct axis){channels, {0, weights->channel_step, x->channel_step}});
  add_axis(&product.depth, (struct axis){filters, {g->channel_step, weights->sample_step}});
  for (int axis = 0; axis < SPATIAL; axis++) {
    const struct slide *slide = &layer->slides[axis];
    bool overlaps = slide->positions > 1 && extent_of(slide, 1) > slide->stride;
    if (overlaps || slide->start < 0 || extent_of(slide, slide->positions) > slide->size) {
      return false;
    }
    is_covered &= slide->positions * slide->taps == slide->size;
    add_axis(&product.rows,
             (struct axis){slide->positions, {g->steps[axis], 0, slide->stride * x->steps[axis]}});
    add_axis(&product.columns,
             (struct axis){slide->taps, {0, weights->steps[axis], slide->gap * x->steps[axis]}});
  }
  if (!is_covered) memset(x->data, 0, x->samples * x->sample_step * sizeof(float));
  multiply(work, &product);
  return true;
}

static int64_t greatest_divisor(int64_t a, int64_t b) {
  return b == 0 ? a : greatest_divisor(b, a % b);
}

/* The elements of the input that lie a stride apart, from `phase` on, meet the same taps. So their
 * gradient is a convolution of the outputs' with those taps, last first. This sets one axis of that
 * layer, and returns false if they meet none. */
static bool reverse_axis(struct layer *reverse, const struct slide *slide, int axis,
                         int64_t phase) {
  int64_t divisor = greatest_divisor(slide->stride, slide->gap), apart = slide->stride / divisor;
  int64_t tap = slide->taps - 1, reach = phase - slide->start;
  while (tap >= 0 && (reach - tap * slide->gap) % slide->stride != 0) tap--;
  if (tap < 0) return false;
  reverse->slides[axis] = (struct slide){
      .size = slide->positions,
      .positions = divided_up(slide->size - phase, slide->stride),
      .taps = tap / apart + 1,
      .stride = 1,
      .gap = slide->gap / divisor,
      .start = (reach - tap * slide->gap) / slide->stride,
  };
  reverse->weights.data += tap * reverse->weights.steps[axis];
  reverse->weights.steps[axis] *= -apart;
  reverse->outputs.data += phase * reverse->outputs.steps[axis];
  reverse->outputs.steps[axis] *= slide->stride;
  return true;
}

static bool convolve_by_phases(struct workspace *work, const struct layer *layer) {
  struct layer whole = *layer;
  whole.source = layer->outputs, whole.outputs = layer->source;
  whole.weights.samples = layer->weights.channels, whole.weights.channels = layer->weights.samples;
  whole.weights.sample_step = layer->weights.channel_step;
  whole.weights.channel_step = layer->weights.sample_step;
  int64_t phases[SPATIAL];
  bool has_gaps = false, is_checked = false;
  for (int axis = 0; axis < SPATIAL; axis++) {
    const struct slide *slide = &layer->slides[axis];
    phases[axis] = least(slide->stride, slide->size);
    has_gaps |= slide->taps < slide->stride || greatest_divisor(slide->stride, slide->gap) > 1;
  }
  const struct picture *x = &layer->source;
  if (has_gaps) memset(x->data, 0, x->samples * x->sample_step * sizeof(float));
  for (int64_t number = 0; number < volume_of(phases); number++) {
    struct layer reverse = whole;
    bool meets_taps = true;
    for (int64_t axis = SPATIAL - 1, rest = number; axis >= 0; rest /= phases[axis--]) {
      meets_taps &= reverse_axis(&reverse, &layer->slides[axis], axis, rest % phases[axis]);
    }
    if (!meets_taps || winograd(work, &reverse)) continue;
    /* The zeros that pad the outputs would turn an infinite weight into NaN. */
    is_checked = is_checked || are_finite(layer->weights.data, layer->groups * layer->group_step);
    if (!is_checked || !compute(work, &reverse)) return false;
  }
  return true;
}

KERNEL(convolve_input_gradient, ARRAY(g, FLOAT32 | STRIDED), ARRAY(weight, FLOAT32), GEOMETRY,
       ARRAY(result, FLOAT32 | WRITTEN));

static const char *convolve_input_gradient(const struct convolve_input_gradient *call,
                                           struct workspace *work) {
  struct layer layer = {0};
  if (call->g.size == 0 || call->result.size == 0 || !DESCRIBES(&layer, result, weight, g)) {
    return DECLINED;
  }
  bool is_done = planes_input_gradient(work, &layer) || spread_apart(work, &layer) ||
                 convolve_by_phases(work, &layer);
  return is_done ? NULL : DECLINED;
}
