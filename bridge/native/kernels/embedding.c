/* The gradients of look-ups: of an embedding's rows, and of the scores that a loss picks. */
#include "runs.h"

/* `order` sorts `index`, so that each row of the table gets one sum, in doubles. */
KERNEL(add_rows, ARRAY(table, FLOAT32 | WRITTEN), ARRAY(index, INT64), ARRAY(order, INT64),
       ARRAY(rows, FLOAT32));

static void add_some_rows(const void *context, int64_t first, int64_t end, float *scratch) {
  const struct add_rows *call = context;
  const int64_t *index = call->index.longs, *order = call->order.longs;
  int64_t length = call->table.shape[1];
  for (; first < end; first++) {
    int64_t row = index[order[first]], last = first;
    if (first > 0 && index[order[first - 1]] == row) continue;
    while (last + 1 < call->index.size && index[order[last + 1]] == row) last++;
    float *target = call->table.floats + row * length;
    EACH_VECTOR(length, {
      floats sum = load_lanes(call->rows.floats + order[first] * length + at, count);
      if (last > first) {
        struct wide sums = widened(sum);
        for (int64_t i = first + 1; i <= last; i++) {
          add_wide(&sums, widened(load_lanes(call->rows.floats + order[i] * length + at, count)));
        }
        UNROLLED for (int lane = 0; lane < LANES; lane++) sum[lane] = ((double *)&sums)[lane];
      }
      store_lanes(target + at, load_lanes(target + at, count) + sum, count);
    });
  }
}

static const char *add_rows(const struct add_rows *call, struct workspace *work) {
  int64_t count = call->index.size;
  REQUIRE(call->table.rank == 2 && call->order.size == count);
  REQUIRE(call->rows.size == count * call->table.shape[1]);
  for (int64_t at = 0; at < count; at++) {
    REQUIRE(call->order.longs[at] >= 0 && call->order.longs[at] < count);
    REQUIRE(call->index.longs[at] >= 0 && call->index.longs[at] < call->table.shape[0]);
  }
  parallel(work, count, 3 * call->table.shape[1], add_some_rows, call);
  return NULL;
}

/* Adds a value to one element of each row. */
KERNEL(add_picked, ARRAY(table, FLOAT32 | WRITTEN), ARRAY(index, INT64), ARRAY(values, FLOAT32));

static const char *add_picked(const struct add_picked *call, struct workspace *work) {
  REQUIRE(call->table.rank > 0 && call->values.size == call->index.size);
  int64_t length = call->table.shape[call->table.rank - 1];
  REQUIRE(call->table.size == call->index.size * length);
  for (int64_t row = 0; row < call->index.size; row++) {
    int64_t index = call->index.longs[row];
    REQUIRE(index >= 0 && index < length);
    call->table.floats[row * length + index] += call->values.floats[row];
  }
  return NULL;
}
