/* Products with few rows or little depth, such as the first and last layers of a network.
 *
 * Nothing is copied. Vectors run along the lines of `b` and `c`, a line being the columns' last
 * axis. A line's last vector overlaps the one before, and writes some of the same values again. */
#include "product.h"

enum { ROWS = 3, VECTORS = 4, MAX_ROWS = 1024, MAX_DEPTH = 1 << 14, CHAIN = 512 };

struct plan {
  const struct product *product;
  struct index lines;
  int64_t rows, depth, length, vectors_of_line, vectors, groups; /* A group is VECTORS vectors. */
};

/* One task's scratch memory. */
struct tables {
  int64_t a_of_depth[MAX_DEPTH], b_of_depth[MAX_DEPTH];
  int64_t a_of_row[MAX_ROWS], c_of_row[MAX_ROWS], bias_of_row[MAX_ROWS];
};

_Static_assert(sizeof(struct tables) <= SCRATCH_FLOATS * sizeof(float), "");

struct group {
  const float *a, *b[VECTORS], *bias;
  float *c[VECTORS];
};

INLINE void add_to_sums(int rows, const struct tables *tables, const struct group *group,
                        int64_t first, int64_t begin, int64_t end, floats sums[][VECTORS]) {
  const float *a[ROWS], *b[VECTORS];
  UNROLLED for (int v = 0; v < VECTORS; v++) b[v] = group->b[v];
  UNROLLED for (int row = 0; row < rows; row++) a[row] = group->a + tables->a_of_row[first + row];
  for (int64_t k = begin; k < end; k++) {
    floats factors[ROWS];
    UNROLLED for (int row = 0; row < rows; row++) {
      factors[row] = splat(a[row][tables->a_of_depth[k]]);
    }
    UNROLLED for (int v = 0; v < VECTORS; v++) {
      floats columns = in_register(load(b[v] + tables->b_of_depth[k]));
      UNROLLED for (int row = 0; row < rows; row++) sums[row][v] += factors[row] * columns;
    }
  }
}

INLINE void compute_tile(int rows, const struct tables *tables, const struct group *group,
                         int64_t first, int64_t depth) {
  floats totals[ROWS][VECTORS];
  UNROLLED for (int row = 0; row < rows; row++) {
    float bias = group->bias == NULL ? 0 : group->bias[tables->bias_of_row[first + row]];
    UNROLLED for (int v = 0; v < VECTORS; v++) totals[row][v] = splat(bias);
  }
  for (int64_t k = 0; k < depth; k += CHAIN) {
    floats sums[ROWS][VECTORS] = {0};
    add_to_sums(rows, tables, group, first, k, least(k + CHAIN, depth), sums);
    UNROLLED for (int row = 0; row < rows; row++) {
      UNROLLED for (int v = 0; v < VECTORS; v++) totals[row][v] += sums[row][v];
    }
  }
  UNROLLED for (int row = 0; row < rows; row++) {
    int64_t offset = tables->c_of_row[first + row];
    UNROLLED for (int v = 0; v < VECTORS; v++) store(group->c[v] + offset, totals[row][v]);
  }
}

static void compute_groups(const void *context, int64_t item, int64_t end, float *scratch) {
  const struct plan *plan = context;
  const struct product *product = plan->product;
  struct tables *tables = (struct tables *)scratch;
  list_offsets(&product->depth, A, 0, plan->depth, tables->a_of_depth);
  list_offsets(&product->depth, B, 0, plan->depth, tables->b_of_depth);
  list_offsets(&product->rows, A, 0, plan->rows, tables->a_of_row);
  list_offsets(&product->rows, C, 0, plan->rows, tables->c_of_row);
  list_offsets(&product->rows, BIAS, 0, plan->rows, tables->bias_of_row);
  while (item < end) {
    int64_t batch = item / plan->groups, last = least(end, (batch + 1) * plan->groups);
    int64_t vector = item % plan->groups * VECTORS;
    int64_t line = vector / plan->vectors_of_line, at = vector % plan->vectors_of_line * LANES;
    const float *b = product->b + offset_of(&product->batch, B, batch), *b_line = NULL;
    float *c = product->c + offset_of(&product->batch, C, batch), *c_line = NULL;
    struct group group = {product->a + offset_of(&product->batch, A, batch)};
    if (product->bias != NULL) group.bias = product->bias + offset_of(&product->batch, BIAS, batch);
    for (; item < last; item++) {
      for (int v = 0; v < VECTORS; v++) { /* Vectors past the last repeat it. */
        if (b_line == NULL) {
          b_line = b + offset_of(&plan->lines, B, line);
          c_line = c + offset_of(&plan->lines, C, line);
        }
        group.b[v] = b_line + least(at, plan->length - LANES);
        group.c[v] = c_line + least(at, plan->length - LANES);
        if (++vector < plan->vectors && (at += LANES) >= plan->length) {
          at = 0, line++, b_line = NULL;
        }
      }
      for (int64_t row = 0, left = plan->rows; left > 0;) {
        int rows = left == 1 ? 1 : left == 2 || left == 4 ? 2 : 3;
        if (rows == 1) compute_tile(1, tables, &group, row, plan->depth);
        if (rows == 2) compute_tile(2, tables, &group, row, plan->depth);
        if (rows == 3) compute_tile(3, tables, &group, row, plan->depth);
        row += rows, left -= rows;
      }
    }
  }
}

static struct plan plan_of(const struct product *product) {
  struct plan plan = {product, product->columns, count_of(&product->rows),
                      count_of(&product->depth)};
  plan.length = plan.lines.axes[--plan.lines.rank].size;
  plan.vectors_of_line = divided_up(plan.length, LANES);
  plan.vectors = plan.vectors_of_line * count_of(&plan.lines);
  plan.groups = divided_up(plan.vectors, VECTORS);
  return plan;
}

double cost_in_place(const struct product *product) {
  const struct index *columns = &product->columns;
  if (product->adds || columns->rank == 0) return __builtin_inf();
  const struct axis *line = &columns->axes[columns->rank - 1];
  struct plan plan = plan_of(product);
  if (line->size < LANES || line->steps[B] != 1 || line->steps[C] != 1 || plan.rows > MAX_ROWS ||
      plan.depth > MAX_DEPTH || (product->bias != NULL && moves(columns, BIAS))) {
    return __builtin_inf();
  }
  /* Many rows, or much depth, are more lines than the first cache holds or fetches ahead. */
  double slowness = plan.rows <= ROWS || (plan.rows <= 32 && plan.depth <= 160) ? 1.1 : 1.6;
  return (double)plan.groups * VECTORS * (plan.depth + 3) * most(2, plan.rows) / 2 * slowness;
}

void multiply_in_place(struct workspace *work, const struct product *product) {
  struct plan plan = plan_of(product);
  int64_t cost = (int64_t)(cost_in_place(product) / plan.groups);
  parallel(work, count_of(&product->batch) * plan.groups, cost, compute_groups, &plan);
}
