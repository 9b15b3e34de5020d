/* Declares kernels that apply a formula to each element, in float32.
 *
 * Like NumPy's ufuncs, they broadcast, convert operands of any dtype, and take a target as one more
 * argument. Without one, the result's axes lie in memory in the order of the operands' axes. */
#ifndef NDBRIDGE_MAPS_H
#define NDBRIDGE_MAPS_H

#include "tiles.h"

/* Computes `count` elements, a multiple of LANES. `result` may be one of the operands. */
typedef void formula(float *result, const float *a, const float *b, const float *c, int64_t count);

struct map {
  formula *compute;
  int64_t cost; /* Of an element, as for `parallel`. */
  int type;     /* Of a result that it makes. */
  int count;
  const struct array *operands[MAX_OPERANDS - 1];
};

const char *apply_map(const struct map *map, const struct array *given, struct workspace *work);

#define OPERAND(name) ARRAY(name, ANY | STRIDED)

#define FORMULA(name, cost, type, value, count, ...)                                      \
  static void name##_formula(float *result, const float *first, const float *second,      \
                             const float *third, int64_t end) {                           \
    for (int64_t at = 0; at < end; at += LANES) {                                         \
      __attribute__((unused)) floats a = load(first + at), b = load(second + at),         \
                                     c = load(third + at);                                \
      store(result + at, value);                                                          \
    }                                                                                     \
  }                                                                                       \
  static const char *map_##name(const struct map_##name *call, struct workspace *work) {  \
    const struct map map = {name##_formula, cost, type, count, {__VA_ARGS__}};            \
    return apply_map(&map, &call->result, work);                                          \
  }

/* Each declares the kernel map_NAME, whose `value` is made of the vectors a, b and c. */
#define MAP_1(name, cost, value)                  \
  KERNEL(map_##name, OPERAND(a), RESULT(result)); \
  FORMULA(name, cost, FLOAT32, value, 1, &call->a)
#define MAP_2(name, cost, value)                              \
  KERNEL(map_##name, OPERAND(a), OPERAND(b), RESULT(result)); \
  FORMULA(name, cost, FLOAT32, value, 2, &call->a, &call->b)
#define MAP_3(name, cost, value)                                          \
  KERNEL(map_##name, OPERAND(a), OPERAND(b), OPERAND(c), RESULT(result)); \
  FORMULA(name, cost, FLOAT32, value, 3, &call->a, &call->b, &call->c)

/* The result of this one is boolean. */
#define COMPARISON(name, operator)                            \
  KERNEL(map_##name, OPERAND(a), OPERAND(b), RESULT(result)); \
  FORMULA(name, 3, BOOL, (floats)((a operator b) & (ints)splat(1)), 2, &call->a, &call->b)

#endif
