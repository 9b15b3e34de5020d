/* A product is computed in tiles that stay in registers: a few rows, by a panel of columns.
 *
 * `a` is read where it lies, one element at a time, so its layout does not matter. A block of `b`
 * is first copied into panels. Where the columns of `c` are not adjacent, a tile goes to a buffer
 * first. The operands change places if that saves copying. */
#include "product.h"

enum {
  STRIP_ROWS = 48, /* Whole tiles, and whole vectors. */
  BLOCK_ROWS = 20 * STRIP_ROWS,
  BLOCK_COLUMNS = 128,
  BLOCK_DEPTH = 576,
  PACKED_FLOATS = 48 << 10, /* A part of the second cache. */
  /* Terms are added up by blocks, and blocks by sections, so that no chain of additions is long. */
  SECTION_DEPTH = 1 << 16,
};

/* How a product is cut into tasks. */
struct plan {
  struct product product;
  int64_t batches, rows, columns, depth;
  int64_t block_rows, block_columns, row_blocks, column_blocks;
  int64_t parts; /* Of the depth. If there are several, each has its own `c` in `partial`. */
  float *partial;
};

/* One task's scratch memory, and what it knows of its block. */
struct block {
  float packed[PACKED_FLOATS + BLOCK_COLUMNS];
  float buffer[BLOCK_ROWS][BLOCK_COLUMNS];
  float gathered[BLOCK_DEPTH * STRIP_ROWS];
  float starts[TILE_ROWS][BLOCK_COLUMNS]; /* The bias, or zeros. */
  int64_t a_of_row[BLOCK_ROWS], c_of_row[BLOCK_ROWS], bias_of_row[BLOCK_ROWS];
  int64_t b_of_column[BLOCK_COLUMNS], c_of_column[BLOCK_COLUMNS], bias_of_column[BLOCK_COLUMNS];
  int64_t a_of_depth[BLOCK_DEPTH], b_of_depth[BLOCK_DEPTH], gathered_of_depth[BLOCK_DEPTH];
  bool is_direct[BLOCK_COLUMNS / PANEL]; /* Whether a panel's tiles go straight to `c`. */
  int64_t rows, columns, depth;
  const float *a, *b, *row_bias;
  float *c;
  bool adds, is_spread;
};

_Static_assert(sizeof(struct block) <= SCRATCH_FLOATS * sizeof(float), "");

/* Returns the size of an operand's step along the fastest axis. */
static int64_t step_of(const struct index *index, int operand) {
  int64_t step = index->rank == 0 ? 1 : index->axes[index->rank - 1].steps[operand];
  return most(step, -step);
}

/* Returns how many of the first offsets are adjacent, up to `limit`. */
INLINE int64_t run_of(const int64_t *offsets, int64_t limit) {
  int64_t count = 1;
  while (count < limit && offsets[count] == offsets[0] + count) count++;
  return count;
}

/* Where the rows of a tile are: in `a`, where their sums start from, and where those go. */
struct tile {
  const float *a[TILE_ROWS];
  const int64_t *a_of_depth;
  int64_t depth;
};

INLINE void compute_tile(int rows, int vectors, const struct tile *tile, const float *panel,
                         float *const from[], int64_t from_offset, float *const to[],
                         int64_t to_offset) {
  const float *a[TILE_ROWS];
  floats sums[TILE_ROWS][TILE_VECTORS];
  UNROLLED for (int row = 0; row < rows; row++) {
    a[row] = tile->a[row];
    UNROLLED for (int v = 0; v < vectors; v++) sums[row][v] = splat(0);
  }
  const int64_t *offset = tile->a_of_depth, *end = offset + tile->depth;
  do {
    add_terms(rows, vectors, sums, a, *offset, panel, LANES);
    panel += vectors * LANES;
  } while (++offset < end);
  /* All is read before anything is written, because a short tile repeats its last row. */
  UNROLLED for (int row = 0; row < rows; row++) {
    UNROLLED for (int v = 0; v < vectors; v++) {
      sums[row][v] += load(from[row] + from_offset + v * LANES);
    }
  }
  UNROLLED for (int row = 0; row < rows; row++) {
    UNROLLED for (int v = 0; v < vectors; v++) store(to[row] + to_offset + v * LANES, sums[row][v]);
  }
}

TILE_TABLE(TILES, compute_tile,
           (const struct tile *tile, const float *panel, float *const from[], int64_t from_offset,
            float *const to[], int64_t to_offset),
           tile, panel, from, from_offset, to, to_offset);

INLINE int64_t vectors_of_panel(const struct block *block, int64_t first_column) {
  return divided_up(least(PANEL, block->columns - first_column), LANES);
}

/* The extra row keeps the panels from sharing the same few sets of the cache. */
INLINE float *panel_at(struct block *block, int64_t first_column) {
  return block->packed + first_column * (block->depth + 1);
}

/* Packs one vector of columns that are not adjacent. Lanes past the end repeat the last column. */
static void pack_scattered(const struct block *block, int64_t column, float *to, int64_t width) {
  const float *lines[LANES];
  for (int lane = 0; lane < LANES; lane++) {
    lines[lane] = block->b + block->b_of_column[least(column + lane, block->columns - 1)];
  }
  for (int64_t k = 0; k < block->depth;) {
    int64_t offset = block->b_of_depth[k];
    if (run_of(block->b_of_depth + k, least(LANES, block->depth - k)) == LANES) {
      floats square[LANES];
      UNROLLED for (int lane = 0; lane < LANES; lane++) square[lane] = load(lines[lane] + offset);
      transpose(square);
      UNROLLED for (int i = 0; i < LANES; i++) store(to + k++ * width, square[i]);
    } else {
      UNROLLED for (int lane = 0; lane < LANES; lane++) to[k * width + lane] = lines[lane][offset];
      k++;
    }
  }
}

static void pack(struct block *block) {
  struct {
    const float *from;
    float *to;
    int64_t count, width;
  } runs[BLOCK_COLUMNS / LANES], *end = runs;
  for (int64_t column = 0; column < block->columns; column += LANES) {
    int64_t first = column / PANEL * PANEL, width = vectors_of_panel(block, first) * LANES;
    int64_t count = least(LANES, block->columns - column);
    float *to = panel_at(block, first) + column - first;
    if (run_of(block->b_of_column + column, count) < count) {
      pack_scattered(block, column, to, width);
    } else {
      end->from = block->b + block->b_of_column[column];
      end->to = to, end->count = count, end->width = width, end++;
    }
  }
  for (int64_t k = 0; k < block->depth && end > runs; k++) {
    int64_t offset = block->b_of_depth[k];
    for (__typeof__(end) run = runs; run < end; run++) {
      const float *from = run->from + offset;
      store(run->to + k * run->width,
            run->count == LANES ? load(from) : load_some(from, run->count));
    }
  }
}

INLINE void put(const struct block *block, float *to, floats values, int64_t count) {
  if (count == LANES) {
    store(to, block->adds ? values + load(to) : values);
  } else {
    store_some(to, block->adds ? values + load_some(to, count) : values, count);
  }
}

/* Moves one vector of columns from some rows of the buffer to `c`. */
static void unpack(const struct block *block, float (*buffer)[BLOCK_COLUMNS], int64_t first_row,
                   int64_t rows, int64_t column) {
  const int64_t *of_row = block->c_of_row + first_row, *of_column = block->c_of_column + column;
  int64_t count = least(LANES, block->columns - column);
  bool is_run = count > 1 && run_of(of_column, count) == count;
  for (int64_t row = 0, run; row < rows; row += run) {
    float *c = block->c + of_row[row];
    run = is_run ? 1 : run_of(of_row + row, least(LANES, rows - row));
    if (is_run) {
      put(block, c + *of_column, load(&buffer[row][column]), count);
    } else if (run > 2) {
      floats square[LANES];
      UNROLLED for (int i = 0; i < LANES; i++) square[i] = load(&buffer[row + i][column]);
      transpose(square);
      if (count == LANES && run == LANES && !block->adds) {
        UNROLLED for (int lane = 0; lane < LANES; lane++) store(c + of_column[lane], square[lane]);
      } else {
        floats lines[LANES]; /* Indexing `square` by a variable would keep it out of registers. */
        UNROLLED for (int lane = 0; lane < LANES; lane++) lines[lane] = square[lane];
        for (int lane = 0; lane < count; lane++) put(block, c + of_column[lane], lines[lane], run);
      }
    } else {
      const float *values = &buffer[row][column];
      run = 1;
      if (block->adds) {
        for (int lane = 0; lane < count; lane++) c[of_column[lane]] += values[lane];
      } else {
        for (int lane = 0; lane < count; lane++) c[of_column[lane]] = values[lane];
      }
    }
  }
}

/* Copies a strip of `a` if its rows are adjacent, and its terms lie far apart. Those may all want
 * the same few sets of the cache, and would then be fetched again for each tile. */
static bool gather_strip(struct block *block, int64_t first_row, int64_t rows) {
  if (!block->is_spread || run_of(block->a_of_row + first_row, rows) < rows) return false;
  for (int64_t k = 0; k < block->depth; k++) {
    const float *from = block->a + block->a_of_row[first_row] + block->a_of_depth[k];
    float *to = block->gathered + (block->gathered_of_depth[k] = k * STRIP_ROWS);
    int64_t row = 0;
    for (; row + LANES <= rows; row += LANES) {
      store(to + row, load(from + row));
      __builtin_prefetch(from + row + STRIP_ROWS, 0, 2);
    }
    if (row < rows) store(to + row, load_some(from + row, rows - row));
  }
  return true;
}

/* Adds the packed block's terms to a strip of rows. Tiles that are not direct go to `buffer`. */
static void compute_strip(struct block *block, int64_t first_row, int64_t rows,
                          float (*buffer)[BLOCK_COLUMNS], bool is_first) {
  bool is_gathered = gather_strip(block, first_row, rows);
  struct tile tile = {
      {NULL}, is_gathered ? block->gathered_of_depth : block->a_of_depth, block->depth};
  for (int64_t row = 0, count; row < rows; row += count) {
    count = rows_of_tile(rows - row);
    float *direct[TILE_ROWS], *buffered[TILE_ROWS], *starts[TILE_ROWS];
    UNROLLED for (int i = 0; i < TILE_ROWS; i++) {
      int64_t at = least(row + i, rows - 1);
      tile.a[i] = is_gathered ? block->gathered + at : block->a + block->a_of_row[first_row + at];
      direct[i] = block->c + block->c_of_row[first_row + at];
      buffered[i] = buffer[at];
      starts[i] = block->starts[0];
    }
    for (int i = 0; i < TILE_ROWS && is_first && block->row_bias != NULL; i++) {
      float bias = block->row_bias[block->bias_of_row[first_row + least(row + i, rows - 1)]];
      starts[i] = block->starts[i];
      for (int64_t at = 0; at < block->columns; at += LANES) store(starts[i] + at, splat(bias));
    }
    for (int64_t column = 0; column < block->columns; column += PANEL) {
      bool is_direct = block->is_direct[column / PANEL];
      float **to = is_direct ? direct : buffered;
      int64_t offset = is_direct ? block->c_of_column[column] : column;
      TILES[vectors_of_panel(block, column) - 1][count == 6](
          &tile, panel_at(block, column), is_first ? starts : to, is_first ? column : offset, to,
          offset);
    }
  }
}

static void compute_section(struct block *block, const struct index *depth, int64_t begin,
                            int64_t end) {
  for (int64_t column = 0; column < block->columns; column += PANEL) {
    int64_t width = vectors_of_panel(block, column) * LANES;
    block->is_direct[column / PANEL] = !block->adds && column + width <= block->columns &&
                                       run_of(block->c_of_column + column, width) == width;
  }
  int64_t deepest = least(BLOCK_DEPTH, PACKED_FLOATS / rounded_up(block->columns, PANEL));
  int64_t step = rounded_up(divided_up(end - begin, divided_up(end - begin, deepest)), LANES);
  step = least(step, deepest);
  for (int64_t k = begin; k < end; k += step) {
    bool is_first = k == begin, is_last = k + step >= end;
    block->depth = least(step, end - k);
    list_offsets(depth, A, k, block->depth, block->a_of_depth);
    list_offsets(depth, B, k, block->depth, block->b_of_depth);
    pack(block);
    for (int64_t row = 0; row < block->rows; row += STRIP_ROWS) {
      int64_t rows = least(STRIP_ROWS, block->rows - row);
      float (*buffer)[BLOCK_COLUMNS] = block->buffer + (is_first && is_last ? 0 : row);
      compute_strip(block, row, rows, buffer, is_first);
      for (int64_t column = 0; is_last && column < block->columns; column += LANES) {
        if (!block->is_direct[column / PANEL]) unpack(block, buffer, row, rows, column);
      }
    }
  }
}

static void set_bias(struct block *block, const struct plan *plan, const float *bias,
                     int64_t first_row, int64_t first_column) {
  block->row_bias = moves(&plan->product.rows, BIAS) ? bias : NULL;
  memset(block->starts[0], 0, sizeof block->starts[0]);
  if (block->row_bias != NULL) {
    list_offsets(&plan->product.rows, BIAS, first_row, block->rows, block->bias_of_row);
  } else if (bias != NULL) {
    list_offsets(&plan->product.columns, BIAS, first_column, block->columns, block->bias_of_column);
    for (int i = 0; i < block->columns; i++) block->starts[0][i] = bias[block->bias_of_column[i]];
  }
}

static void compute_blocks(const void *context, int64_t item, int64_t end, float *scratch) {
  const struct plan *plan = context;
  const struct product *product = &plan->product;
  struct block *block = (struct block *)scratch;
  for (; item < end; item++) {
    int64_t column = item % plan->column_blocks * plan->block_columns;
    int64_t rest = item / plan->column_blocks, row = rest % plan->row_blocks * plan->block_rows;
    rest /= plan->row_blocks;
    int64_t batch = rest % plan->batches, part = rest / plan->batches;
    int64_t size = plan->batches * plan->rows * plan->columns;
    float *c = part == 0 ? product->c : plan->partial + (part - 1) * size;
    block->a = product->a + offset_of(&product->batch, A, batch);
    block->b = product->b + offset_of(&product->batch, B, batch);
    block->c = c + offset_of(&product->batch, C, batch);
    block->rows = least(plan->block_rows, plan->rows - row);
    block->columns = least(plan->block_columns, plan->columns - column);
    list_offsets(&product->rows, A, row, block->rows, block->a_of_row);
    list_offsets(&product->rows, C, row, block->rows, block->c_of_row);
    list_offsets(&product->columns, B, column, block->columns, block->b_of_column);
    list_offsets(&product->columns, C, column, block->columns, block->c_of_column);
    int64_t first = plan->depth * part / plan->parts, last = plan->depth * (part + 1) / plan->parts;
    for (int64_t k = first; k < last; k += SECTION_DEPTH) {
      bool has_bias = k == 0 && product->bias != NULL;
      set_bias(block, plan,
               has_bias ? product->bias + offset_of(&product->batch, BIAS, batch) : NULL, row,
               column);
      block->is_spread = plan->depth > 32 && step_of(&product->depth, A) % 128 == 0;
      block->adds = k > first || (part == 0 && product->adds);
      compute_section(block, &product->depth, k, least(k + SECTION_DEPTH, last));
    }
  }
}

struct parts {
  float *total;
  const float *others;
  int64_t size, count;
};

static void add_some(const void *context, int64_t begin, int64_t end, float *scratch) {
  const struct parts *parts = context;
  for (int64_t at = begin; at < end; at += LANES) {
    int64_t count = least(LANES, end - at);
    floats sum = load_some(parts->total + at, count);
    for (int64_t part = 0; part < parts->count; part++) {
      sum += load_some(parts->others + part * parts->size + at, count);
    }
    store_some(parts->total + at, sum, count);
  }
}

void add_parts(struct workspace *work, float *total, const float *others, int64_t size,
               int64_t count) {
  if (count > 0) {
    parallel(work, size, count + 2, add_some, &(struct parts){total, others, size, count});
  }
}

/* Returns which part of an index's vectors are adjacent in an operand. */
static double part_adjacent(const struct index *index, int operand) {
  int64_t run = 1;
  for (int i = index->rank; i-- > 0 && index->axes[i].steps[operand] == run;) {
    run *= index->axes[i].size;
  }
  if (run % LANES == 0 || (run > 1 && run == count_of(index))) return 1;
  return run < LANES ? 0 : 1 - (double)LANES / run;
}

/* Returns about how many cycles it takes to move an element, given which ways it is adjacent. */
static double cost_of_moving(double along, double across, double cost_along) {
  return along * cost_along + (1 - along) * (across * 4 / LANES + (1 - across) * 1.2);
}

/* Returns about how many cycles a product takes. */
static double cost_of(const struct product *p) {
  int64_t rows = count_of(&p->rows), columns = count_of(&p->columns);
  double depth = count_of(&p->depth), vectors = divided_up(columns, LANES);
  double packing =
      cost_of_moving(part_adjacent(&p->columns, B), part_adjacent(&p->depth, B), 2.5 / LANES);
  double storing = cost_of_moving(part_adjacent(&p->columns, C), part_adjacent(&p->rows, C), 0);
  /* Terms of `a` that lie apart take a cache line each, which only near rows share. */
  double reading = step_of(&p->depth, A) < 16 ? 0 : step_of(&p->rows, A) < 4 ? 0.5 : 2;
  return (depth + 4) * most(4, rows) * (vectors == 1 ? 0.7 : vectors / 2) +
         depth * rows * divided_up(columns, BLOCK_COLUMNS) * reading +
         depth * vectors * LANES * divided_up(rows, BLOCK_ROWS) * packing +
         (double)rows * columns * storing;
}

static struct index with_operands_swapped(struct index index) {
  for (struct axis *axis = index.axes; axis < index.axes + index.rank; axis++) {
    int64_t step = axis->steps[A];
    axis->steps[A] = axis->steps[B], axis->steps[B] = step;
  }
  return index;
}

static struct product transposed(const struct product *p) {
  return (struct product){p->b,
                          p->a,
                          p->c,
                          p->bias,
                          p->adds,
                          with_operands_swapped(p->batch),
                          with_operands_swapped(p->columns),
                          with_operands_swapped(p->rows),
                          with_operands_swapped(p->depth)};
}

static int64_t last_offset(const struct index *index) {
  return offset_of(index, C, count_of(index) - 1);
}

static int64_t task_count(const struct plan *plan) {
  return plan->batches * plan->row_blocks * plan->column_blocks * plan->parts;
}

static void cut(struct plan *plan, int64_t row_blocks, int64_t column_blocks) {
  plan->block_rows = divided_up(plan->rows, row_blocks);
  plan->block_rows =
      rounded_up(plan->block_rows, plan->block_rows > 4 * STRIP_ROWS ? STRIP_ROWS : 8);
  plan->block_columns = rounded_up(divided_up(plan->columns, column_blocks), PANEL);
  plan->row_blocks = divided_up(plan->rows, plan->block_rows);
  plan->column_blocks = divided_up(plan->columns, plan->block_columns);
}

/* Cuts finer until the threads have like amounts. Each kind of cut repeats other work: one between
 * rows packs `b` again, one between columns reads `a` again, and one in depth adds `c` again. */
static void cut_for_threads(struct plan *plan, int threads) {
  const struct product *p = &plan->product;
  int64_t size = plan->batches * plan->rows * plan->columns;
  bool is_dense = last_offset(&p->batch) + last_offset(&p->rows) + last_offset(&p->columns) < size;
  int64_t row_blocks = plan->row_blocks, column_blocks = plan->column_blocks;
  while (task_count(plan) % threads != 0 && task_count(plan) < 6 * threads) {
    int64_t by_rows = plan->block_rows > 8 ? plan->block_rows : 0;
    int64_t by_columns = plan->block_columns > PANEL ? 4 * plan->block_columns : 0;
    bool has_room =
        is_dense && plan->parts * size <= PRODUCT_FLOATS && plan->depth >= 64 * plan->parts;
    int64_t by_depth = has_room ? plan->depth / plan->parts / 4 : 0;
    if (by_depth > most(by_rows, by_columns)) {
      plan->parts++;
    } else if (by_columns > by_rows) {
      cut(plan, row_blocks, ++column_blocks);
    } else if (by_rows > 0) {
      cut(plan, ++row_blocks, column_blocks);
    } else {
      return;
    }
  }
}

void multiply(struct workspace *work, const struct product *product) {
  struct product swapped = transposed(product);
  const struct product *packed = cost_of(product) <= cost_of(&swapped) ? product : &swapped;
  const struct product *thin =
      cost_in_place(product) <= cost_in_place(&swapped) ? product : &swapped;
  if (cost_in_place(thin) < cost_of(packed)) {
    multiply_in_place(work, thin);
    return;
  }
  struct plan plan = {*packed,
                      count_of(&packed->batch),
                      count_of(&packed->rows),
                      count_of(&packed->columns),
                      count_of(&packed->depth),
                      .parts = 1,
                      .partial = work->shared};
  cut(&plan, divided_up(plan.rows, BLOCK_ROWS), divided_up(plan.columns, BLOCK_COLUMNS));
  double cost = cost_of(packed) * plan.batches;
  cut_for_threads(&plan, threads_for(cost));
  parallel(work, task_count(&plan), (int64_t)(cost / task_count(&plan)), compute_blocks, &plan);
  add_parts(work, product->c, plan.partial, plan.batches * plan.rows * plan.columns,
            plan.parts - 1);
}
