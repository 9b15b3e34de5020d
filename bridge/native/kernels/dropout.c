/* Dropout, whose draws are a hash of each element's position, as in kernels/numpy/layers/dense.py. */
#include "runs.h"
#include "transcendental.h"

KERNEL(drop, ARRAY(x, FLOAT32), INTEGER(first_key), INTEGER(second_key), INTEGER(least_draw),
       REAL(scale), ARRAY(result, FLOAT32 | WRITTEN));

INLINE bits scrambled(bits x) {
  x = (x ^ x >> 16) * 0x85ebca6bu;
  x = (x ^ x >> 13) * 0xc2b2ae35u;
  return x ^ x >> 16;
}

static void drop_part(const void *context, int64_t begin, int64_t end, float *scratch) {
  const struct drop *call = context;
  const float *x = call->x.floats + begin, scale = call->scale;
  float *result = call->result.floats + begin;
  uint32_t first = call->first_key + begin, second = call->second_key;
  int32_t least_draw = call->least_draw;
  EACH_VECTOR(end - begin, {
    bits positions = (bits)lane_numbers() + (uint32_t)(first + at);
    ints is_kept = (ints)(scrambled(scrambled(positions) + second) >> 8) >= least_draw;
    store_lanes(result + at, load_lanes(x + at, count) * kept_where(is_kept, splat(scale)), count);
  });
}

static const char *drop(const struct drop *call, struct workspace *work) {
  REQUIRE(call->result.size == call->x.size);
  parallel(work, call->x.size, 4, drop_part, call);
  return NULL;
}
