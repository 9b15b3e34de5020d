/* Products of stacks of matrices, in any layout. */
#include "product.h"

/* x is (..., rows, depth), y is (..., depth, columns), and `bias` has a value for each column. The
 * stacks' axes are broadcast. */
KERNEL(multiply_matrices, ARRAY(x, FLOAT32 | STRIDED), ARRAY(y, FLOAT32 | STRIDED),
       ARRAY(bias, FLOAT32 | OPTIONAL), ARRAY(result, FLOAT32 | WRITTEN));

/* Returns an operand's size and step along an axis of the result, which counts from the end. */
static int64_t size_of(const struct array *x, int64_t axis) {
  return axis > x->rank ? 1 : x->shape[x->rank - axis];
}

static int64_t step_of(const struct array *x, int64_t axis) {
  return size_of(x, axis) == 1 ? 0 : x->strides[x->rank - axis];
}

static const char *multiply_matrices(const struct multiply_matrices *call, struct workspace *work) {
  const struct array *x = &call->x, *y = &call->y, *result = &call->result;
  REQUIRE(least(x->rank, y->rank) >= 2 && most(x->rank, y->rank) == result->rank);
  int64_t rows = size_of(x, 2), depth = size_of(x, 1), columns = size_of(y, 1);
  REQUIRE(size_of(y, 2) == depth && size_of(result, 2) == rows && size_of(result, 1) == columns);
  REQUIRE(call->bias.data == NULL || call->bias.size == columns);
  if (depth == 0 || result->size == 0 || result->rank > MAX_AXES) return DECLINED;
  struct product product = {x->floats, y->floats, result->floats, call->bias.floats};
  for (int64_t axis = result->rank; axis > 2; axis--) {
    int64_t size = size_of(result, axis);
    REQUIRE(size_of(x, axis) == size || size_of(x, axis) == 1);
    REQUIRE(size_of(y, axis) == size || size_of(y, axis) == 1);
    struct axis along = {size, {step_of(x, axis), step_of(y, axis), step_of(result, axis)}};
    add_axis(along.steps[B] == 0 ? &product.rows : &product.batch, along);
  }
  add_axis(&product.rows, (struct axis){rows, {step_of(x, 2), 0, columns}});
  add_axis(&product.columns, (struct axis){columns, {0, step_of(y, 1), 1, 1}});
  add_axis(&product.depth, (struct axis){depth, {step_of(x, 1), step_of(y, 2)}});
  multiply(work, &product);
  return NULL;
}
