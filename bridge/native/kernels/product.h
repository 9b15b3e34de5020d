/* The product of two matrices whose rows and columns each run over several strided axes.
 *
 * A convolution and its two gradients are such products: a row is a place in a picture, say, and
 * the shared axis runs over channels and the places in a window. Nothing is unrolled for them. */
#ifndef NDBRIDGE_PRODUCT_H
#define NDBRIDGE_PRODUCT_H

#include "index.h"

/* c[batch, row, column] = bias + the sum over depth of a[batch, row, depth] * b[batch, depth,
 * column]. No two elements of `c` overlap, and its steps are not negative. */
struct product {
  const float *a, *b;
  float *c;
  const float *bias; /* Or NULL. It differs along the rows or the columns, but not both. */
  bool adds; /* Whether to add to what `c` holds. */
  struct index batch, rows, columns, depth;
};

/* `multiply` may use this much of the start of the shared memory. */
enum { PRODUCT_FLOATS = SHARED_FLOATS / 4 };

/* Borrows the operands. No index is empty. Equal columns of `b` give exactly equal results. */
void multiply(struct workspace *work, const struct product *product);

/* thin.c: the way to multiply where there is too little work on each element of `b` to copy it. The
 * first returns about how many cycles each of the batch takes, or infinity if it cannot be done. */
double cost_in_place(const struct product *product);
void multiply_in_place(struct workspace *work, const struct product *product);

/* Adds `count` arrays, which lie one after another at `others`, to `total`. */
void add_parts(struct workspace *work, float *total, const float *others, int64_t size,
               int64_t count);

/* A tile is the part of a product whose sums fit the registers: a few rows of a panel. */
enum { TILE_ROWS = 6, TILE_VECTORS = REGISTERS / 8, PANEL = TILE_VECTORS * LANES };

/* Returns 4 or 6, whichever leaves less waste at the end. */
INLINE int rows_of_tile(int64_t rows_left) {
  return rows_left <= 4 || rows_left == 7 || rows_left == 8 ? 4 : 6;
}

/* sums[row][v] += a[row][offset] * the vector at b + v * step. The counts must be constants. */
INLINE void add_terms(int rows, int vectors, floats sums[][TILE_VECTORS], const float *const a[],
                      int64_t offset, const float *b, int64_t step) {
  floats columns[TILE_VECTORS];
  UNROLLED for (int v = 0; v < vectors; v++) columns[v] = in_register(load(b + v * step));
  UNROLLED for (int row = 0; row < rows; row++) {
    floats factor = splat(a[row][offset]);
    UNROLLED for (int v = 0; v < vectors; v++) sums[row][v] += factor * columns[v];
  }
}

/* Defines `name`, a table by [vectors - 1][rows == 6] of `function` with those as constants. */
#define TILE_TABLE(name, function, parameters, ...)             \
  EACH_WIDTH(TILE_FUNCTIONS, function, parameters, __VA_ARGS__) \
  static void(*const name[TILE_VECTORS][2]) parameters = {EACH_WIDTH(TILE_ENTRY, function, , )}
#define TILE_FUNCTIONS(vectors, function, parameters, ...)                             \
  static void function##_4_##vectors parameters { function(4, vectors, __VA_ARGS__); } \
  static void function##_6_##vectors parameters { function(6, vectors, __VA_ARGS__); }
#define TILE_ENTRY(vectors, function, ...) {function##_4_##vectors, function##_6_##vectors},
#if REGISTERS > 16
#define EACH_WIDTH(X, ...) X(1, __VA_ARGS__) X(2, __VA_ARGS__) X(3, __VA_ARGS__) X(4, __VA_ARGS__)
#else
#define EACH_WIDTH(X, ...) X(1, __VA_ARGS__) X(2, __VA_ARGS__)
#endif

#endif
