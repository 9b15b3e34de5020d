/* Recurrent cells over whole sequences, as in kernels/numpy/layers/recurrent.py.
 *
 * The sequences of a batch do not depend on each other, so each thread takes some through all their
 * steps. The weight is first laid out in panels, once for the call. */
#include "runs.h"
#include "transcendental.h"

enum { PANEL = 2 * LANES, TILE_ROWS = REGISTERS == 16 ? 6 : 8 };

/* In the order of kernels/native/recurrent.py. */
enum { RELU, TANH, GRU, LSTM };

static const int GATES[] = {1, 1, 3, 4};

/* Products of rows with one matrix of `depth` x `columns`, for each sequence of a batch. */
struct product {
  const float *panels;
  float *results; /* A row for each sequence, `stride` apart. */
  int64_t depth, columns, stride;
};

/* Lays out the matrix in `memory`, which also has room for the results. False if it is too small. */
static bool prepare(struct product *product, const struct array *matrix, int64_t batch,
                    const struct array *memory) {
  int64_t depth = matrix->shape[0], columns = matrix->shape[1], stride = rounded_up(columns, PANEL);
  if (memory->size < (depth + batch) * stride + LANES) return false;
  float *to = memory->floats + (-(uintptr_t)memory->floats % sizeof(floats)) / sizeof(float);
  *product = (struct product){to, to + depth * stride, depth, columns, stride};
  for (int64_t left = 0; left < columns; left += PANEL) {
    int64_t width = least(PANEL, columns - left), step = matrix->strides[1];
    for (int64_t k = 0; k < depth; k++, to += PANEL) {
      const float *from = matrix->floats + k * matrix->strides[0] + left * step;
      UNROLLED for (int j = 0; j < PANEL; j++) to[j] = j < width ? from[j * step] : 0;
    }
  }
  return true;
}

INLINE void multiply_tile(int rows, const float *a, const float *panel, int64_t depth, float *to,
                          int64_t stride) {
  floats sums[TILE_ROWS][2] = {0};
  for (int64_t k = 0; k < depth; k++, panel += PANEL) {
    floats low = load(panel), high = load(panel + LANES);
    UNROLLED for (int row = 0; row < rows; row++) {
      sums[row][0] += a[row * depth + k] * low;
      sums[row][1] += a[row * depth + k] * high;
    }
  }
  UNROLLED for (int row = 0; row < rows; row++) {
    store(to + row * stride, sums[row][0]);
    store(to + row * stride + LANES, sums[row][1]);
  }
}

/* Multiplies the rows of `a` from `first` up to `end`. */
static void multiply(const struct product *product, const float *a, int64_t first, int64_t end) {
  int64_t depth = product->depth, stride = product->stride;
  for (int64_t left = 0; left < product->columns; left += PANEL) {
    const float *panel = product->panels + left * depth;
    for (int64_t top = first, rows; top < end; top += rows) {
      /* Two middling tiles are faster than a full one and a thin one. */
      rows = end - top <= TILE_ROWS ? end - top : least(TILE_ROWS, (end - top + 1) / 2);
      float *to = product->results + top * stride + left;
      UNROLLED for (int known = 1; known <= TILE_ROWS; known++) {
        if (rows == known) multiply_tile(known, a + top * depth, panel, depth, to, stride);
      }
    }
  }
}

struct job {
  const void *call;
  struct product product;
  int64_t batch, share;
};

/* Each thread gets one share of the batch, so that it reads the weight once for a step. */
static void share_out(struct workspace *work, struct job *job, int64_t steps, task *run) {
  int64_t cost = steps * job->product.stride * (job->product.depth / 4 + 8);
  job->share = divided_up(job->batch, threads_for((double)cost * job->batch));
  parallel(work, divided_up(job->batch, job->share), cost * job->share, run, job);
}

/* `matrix` is the transposed weight. */
KERNEL(scan, INTEGER(kind), ARRAY(x, FLOAT32), ARRAY(hidden, FLOAT32),
       ARRAY(cell, FLOAT32 | OPTIONAL), ARRAY(matrix, FLOAT32 | STRIDED),
       ARRAY(bias, FLOAT32 | OPTIONAL), ARRAY(memory, FLOAT32 | WRITTEN),
       ARRAY(states, FLOAT32 | WRITTEN), ARRAY(cells, FLOAT32 | WRITTEN | OPTIONAL),
       ARRAY(gates, FLOAT32 | WRITTEN | OPTIONAL));

#define GET(array, gate) load_lanes((array) + (gate) * size + at, count)
#define PUT(array, gate, value) store_lanes((array) + (gate) * size + at, value, count)
/* Among the saved gates, the same gate of all the batch lies together. */
#define GET_GATE(gate) GET(gates, (gate) * batch)
#define PUT_GATE(gate, value) PUT(gates, (gate) * batch, value)

/* Returns the row with which a step began. */
static const float *earlier(const struct array *first, const struct array *later, int64_t step,
                            int64_t row) {
  int64_t batch = first->shape[0], size = first->shape[1];
  return step == 0 ? first->floats + row * size : later->floats + ((step - 1) * batch + row) * size;
}

static void advance(const struct scan *call, int64_t step, int64_t row, const float *sums) {
  int64_t batch = call->hidden.shape[0], size = call->hidden.shape[1], here = step * batch + row;
  const float *x = call->x.floats + here * call->x.shape[2], *bias = call->bias.floats;
  float *state = call->states.floats + here * size;
  if (call->kind < GRU) {
    EACH_VECTOR(size, {
      floats sum = GET(sums, 0) + GET(x, 0);
      PUT(state, 0, call->kind == RELU ? maximum(sum, splat(0)) : hyperbolic_tangent(sum));
    });
    return;
  }
  float *gates = call->gates.floats + (4 * step * batch + row) * size;
  /* A loop for each function keeps its constants in registers, and its chains short. */
  if (call->kind == GRU) {
    const float *hidden = earlier(&call->hidden, &call->states, step, row);
#define RECALLED(gate) (bias == NULL ? GET(sums, gate) : GET(sums, gate) + GET(bias, gate))
    for (int gate = 0; gate < 2; gate++) {
      EACH_VECTOR(size, PUT_GATE(gate, logistic(RECALLED(gate) + GET(x, gate))));
    }
    EACH_VECTOR(size, {
      floats recalled = RECALLED(2);
      floats candidate = hyperbolic_tangent(GET_GATE(0) * recalled + GET(x, 2));
      PUT_GATE(2, recalled), PUT_GATE(3, candidate);
      PUT(state, 0, candidate + GET_GATE(1) * (GET(hidden, 0) - candidate));
    });
    return;
  }
  const float *before = earlier(&call->cell, &call->cells, step, row);
  float *cell = call->cells.floats + here * size;
  for (int gate = 0; gate < 4; gate += 1 + (gate == 1)) {
    EACH_VECTOR(size, PUT_GATE(gate, logistic(GET(sums, gate) + GET(x, gate))));
  }
  EACH_VECTOR(size, {
    floats candidate = hyperbolic_tangent(GET(sums, 2) + GET(x, 2));
    PUT_GATE(2, candidate), PUT(cell, 0, GET_GATE(1) * GET(before, 0) + GET_GATE(0) * candidate);
  });
  EACH_VECTOR(size, PUT(state, 0, hyperbolic_tangent(GET(cell, 0)) * GET_GATE(3)));
}

static void scan_shares(const void *context, int64_t begin, int64_t end, float *scratch) {
  const struct job *job = context;
  const struct scan *call = job->call;
  int64_t first = begin * job->share, last = least(end * job->share, job->batch);
  for (int64_t step = 0; step < call->x.shape[0]; step++) {
    multiply(&job->product, earlier(&call->hidden, &call->states, step, 0), first, last);
    for (int64_t row = first; row < last; row++) {
      advance(call, step, row, job->product.results + row * job->product.stride);
    }
  }
}

static bool has_shape(const struct array *array, int64_t rows, int64_t columns) {
  return array->rank == 2 && array->shape[0] == rows && array->shape[1] == columns;
}

static const char *scan(const struct scan *call, struct workspace *work) {
  REQUIRE(call->kind >= RELU && call->kind <= LSTM && call->x.rank == 3 && call->x.size > 0);
  int64_t steps = call->x.shape[0], batch = call->x.shape[1];
  int64_t size = call->x.shape[2] / GATES[call->kind], all = steps * batch * size;
  REQUIRE(call->x.shape[2] == size * GATES[call->kind] && call->states.size == all);
  REQUIRE(has_shape(&call->hidden, batch, size) && has_shape(&call->matrix, size, call->x.shape[2]));
  REQUIRE(call->bias.data == NULL || call->bias.size == call->x.shape[2]);
  REQUIRE(call->kind < GRU || call->gates.size == 4 * all);
  REQUIRE(call->kind < LSTM || (has_shape(&call->cell, batch, size) && call->cells.size == all));
  struct job job = {call, .batch = batch};
  REQUIRE(prepare(&job.product, &call->matrix, batch, &call->memory));
  share_out(work, &job, steps, scan_shares);
  return NULL;
}

/* `first` and `later` are an LSTM's cells, and the hidden states of the others. `of_products` is
 * only a GRU's: the others' is `of_inputs`. */
KERNEL(scan_back, INTEGER(kind), ARRAY(g, FLOAT32), ARRAY(of_cells, FLOAT32 | OPTIONAL),
       ARRAY(first, FLOAT32 | OPTIONAL), ARRAY(later, FLOAT32), ARRAY(gates, FLOAT32 | OPTIONAL),
       ARRAY(weight, FLOAT32 | STRIDED), ARRAY(memory, FLOAT32 | WRITTEN),
       ARRAY(of_inputs, FLOAT32 | WRITTEN), ARRAY(of_hidden, FLOAT32 | WRITTEN),
       ARRAY(of_cell, FLOAT32 | WRITTEN | OPTIONAL),
       ARRAY(of_products, FLOAT32 | WRITTEN | OPTIONAL));

/* Takes the gradient of a row's state back to its gates. It leaves in `of_hidden` the part that
 * does not go through the weight. */
static void retreat(const struct scan_back *call, int64_t step, int64_t row) {
  int64_t batch = call->g.shape[1], size = call->g.shape[2], here = step * batch + row;
  const float *g = call->g.floats + here * size, *now = call->later.floats + here * size;
  float *of_inputs = call->of_inputs.floats + here * size * GATES[call->kind];
  float *carried = call->of_hidden.floats + row * size;
  if (call->kind < GRU) {
    EACH_VECTOR(size, {
      floats y = GET(now, 0), local = call->kind == RELU ? kept_where(y > 0, splat(1)) : 1 - y * y;
      PUT(of_inputs, 0, (GET(carried, 0) + GET(g, 0)) * local), PUT(carried, 0, splat(0));
    });
    return;
  }
  const float *gates = call->gates.floats + (4 * step * batch + row) * size;
  const float *before = earlier(&call->first, &call->later, step, row);
  if (call->kind == GRU) {
    float *of_products = call->of_products.floats + here * size * 3;
    EACH_VECTOR(size, {
      floats reset = GET_GATE(0), update = GET_GATE(1), candidate = GET_GATE(3);
      floats slope = GET(carried, 0) + GET(g, 0);
      floats to_candidate = slope * (1 - update) * (1 - candidate * candidate);
      floats to_reset = to_candidate * GET_GATE(2) * reset * (1 - reset);
      floats to_update = slope * (GET(before, 0) - candidate) * update * (1 - update);
      PUT(of_inputs, 0, to_reset), PUT(of_inputs, 1, to_update), PUT(of_inputs, 2, to_candidate);
      PUT(of_products, 0, to_reset), PUT(of_products, 1, to_update);
      PUT(of_products, 2, to_candidate * reset), PUT(carried, 0, slope * update);
    });
    return;
  }
  float *of_cell = call->of_cell.floats + row * size;
  EACH_VECTOR(size, {
    floats admit = GET_GATE(0), forget = GET_GATE(1), candidate = GET_GATE(2), emit = GET_GATE(3);
    floats shown = hyperbolic_tangent(GET(now, 0)), slope = GET(carried, 0) + GET(g, 0);
    floats inner = GET(of_cell, 0) + slope * emit * (1 - shown * shown);
    if (call->of_cells.data != NULL) inner += GET(call->of_cells.floats, here);
    PUT(of_inputs, 0, inner * candidate * admit * (1 - admit));
    PUT(of_inputs, 1, inner * GET(before, 0) * forget * (1 - forget));
    PUT(of_inputs, 2, inner * admit * (1 - candidate * candidate));
    PUT(of_inputs, 3, slope * shown * emit * (1 - emit));
    PUT(of_cell, 0, inner * forget), PUT(carried, 0, splat(0));
  });
}

static void shares_back(const void *context, int64_t begin, int64_t end, float *scratch) {
  const struct job *job = context;
  const struct scan_back *call = job->call;
  const float *slopes = call->kind == GRU ? call->of_products.floats : call->of_inputs.floats;
  int64_t first = begin * job->share, last = least(end * job->share, job->batch);
  int64_t size = call->g.shape[2];
  for (int64_t step = call->g.shape[0] - 1; step >= 0; step--) {
    for (int64_t row = first; row < last; row++) retreat(call, step, row);
    multiply(&job->product, slopes + step * job->batch * job->product.depth, first, last);
    for (int64_t row = first; row < last; row++) {
      const float *sums = job->product.results + row * job->product.stride;
      float *carried = call->of_hidden.floats + row * size;
      EACH_VECTOR(size, PUT(carried, 0, GET(carried, 0) + GET(sums, 0)));
    }
  }
}

static const char *scan_back(const struct scan_back *call, struct workspace *work) {
  REQUIRE(call->kind >= RELU && call->kind <= LSTM && call->g.rank == 3 && call->g.size > 0);
  int64_t batch = call->g.shape[1], size = call->g.shape[2], all = call->g.size;
  int gates = GATES[call->kind];
  REQUIRE(call->later.size == all && has_shape(&call->weight, gates * size, size));
  REQUIRE(call->of_inputs.size == gates * all && call->of_hidden.size == batch * size);
  REQUIRE(call->of_cells.data == NULL || call->of_cells.size == all);
  REQUIRE(call->kind < GRU || (has_shape(&call->first, batch, size) && call->gates.size == 4 * all));
  REQUIRE(call->kind != GRU || call->of_products.size == gates * all);
  REQUIRE(call->kind != LSTM || call->of_cell.size == batch * size);
  struct job job = {call, .batch = batch};
  REQUIRE(prepare(&job.product, &call->weight, batch, &call->memory));
  memset(call->of_hidden.floats, 0, batch * size * sizeof(float));
  if (call->kind == LSTM) memset(call->of_cell.floats, 0, batch * size * sizeof(float));
  share_out(work, &job, call->g.shape[0], shares_back);
  return NULL;
}
