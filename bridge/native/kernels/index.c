#include "index.h"

void add_axis(struct index *index, struct axis axis) {
  if (axis.size == 1) return;
  bool continues = index->rank > 0;
  for (int i = 0; continues && i < OPERANDS; i++) {
    continues = index->axes[index->rank - 1].steps[i] == axis.size * axis.steps[i];
  }
  if (continues) axis.size *= index->axes[--index->rank].size;
  index->axes[index->rank++] = axis;
}

int64_t count_of(const struct index *index) {
  int64_t count = 1;
  for (int i = 0; i < index->rank; i++) count *= index->axes[i].size;
  return count;
}

void list_offsets(const struct index *index, int operand, int64_t first, int64_t count,
                  int64_t *offsets) {
  int64_t at[MAX_AXES], offset = 0;
  int last = index->rank - 1;
  *offsets = 0;
  for (int i = last; i >= 0; first /= index->axes[i--].size) {
    offset += (at[i] = first % index->axes[i].size) * index->axes[i].steps[operand];
  }
  while (last >= 0 && count > 0) {
    int64_t run = least(count, index->axes[last].size - at[last]);
    int64_t step = index->axes[last].steps[operand];
    for (int64_t i = 0; i < run; i++, offset += step) *offsets++ = offset;
    count -= run, at[last] += run;
    for (int i = last; i > 0 && at[i] == index->axes[i].size; at[i] = 0, at[--i]++) {
      offset += index->axes[i - 1].steps[operand] - at[i] * index->axes[i].steps[operand];
    }
  }
}

int64_t offset_of(const struct index *index, int operand, int64_t at) {
  int64_t offset;
  list_offsets(index, operand, at, 1, &offset);
  return offset;
}
