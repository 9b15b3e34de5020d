/* The product of two matrices whose rows and columns each run over several strided axes.
 *
 * A convolution and its two gradients are such products: a row is a place in a picture, say, and
 * the shared axis runs over channels and the places in a window. Nothing is unrolled for them. */
#ifndef NDBRIDGE_PRODUCT_H
#define NDBRIDGE_PRODUCT_H

#include "kernel.h"

enum { MAX_AXES = 6 };
enum { A, B, C, BIAS, OPERANDS };

/* Counts through some axes, the last fastest. Each operand moves by its own step along each. */
struct index {
  int rank;
  struct axis {
    int64_t size, steps[OPERANDS];
  } axes[MAX_AXES];
};

/* c[batch, row, column] = bias + the sum over depth of a[batch, row, depth] * b[batch, depth, column].
 * No two elements of `c` overlap, and its steps are not negative. */
struct product {
  const float *a, *b;
  float *c;
  const float *bias; /* Or NULL. It differs only along the batch and the columns. */
  bool adds;         /* Whether to add to what `c` holds. */
  struct index batch, rows, columns, depth;
};

/* `multiply` may use this much of the start of the shared memory. */
enum { PRODUCT_FLOATS = SHARED_FLOATS / 4 };

/* Adds an axis, which is faster than those before. There is room for MAX_AXES that are not of 1. */
void add_axis(struct index *index, struct axis axis);

/* Borrows the operands. No index is empty. Equal columns of `b` give exactly equal results. */
void multiply(struct workspace *work, const struct product *product);

#endif
