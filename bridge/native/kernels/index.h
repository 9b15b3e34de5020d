/* An index of a product, which stands for several strided axes. */
#ifndef NDBRIDGE_INDEX_H
#define NDBRIDGE_INDEX_H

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

/* Adds an axis, which is faster than those before. There is room for MAX_AXES that are not of 1. */
void add_axis(struct index *index, struct axis axis);

int64_t count_of(const struct index *index);
int64_t offset_of(const struct index *index, int operand, int64_t at);

/* Writes an operand's offsets for `count` values of an index, from `first` on. At least 1. */
void list_offsets(const struct index *index, int operand, int64_t first, int64_t count,
                  int64_t *offsets);

/* Tells whether an operand, whose steps are not negative, differs along an index. */
static inline bool moves(const struct index *index, int operand) {
  return offset_of(index, operand, count_of(index) - 1) != 0;
}

#endif
