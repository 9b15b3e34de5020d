/* ReLU. */
#include "kernel.h"

KERNEL(rectify, ARRAY(x, FLOAT32), ARRAY(result, FLOAT32 | WRITTEN));

static void rectify_part(const void *context, int64_t at, int64_t end, float *scratch) {
  const struct rectify *call = context;
  const float *x = call->x.floats;
  float *result = call->result.floats;
  for (; at + LANES <= end; at += LANES) store(result + at, maximum(load(x + at), splat(0)));
  store_some(result + at, maximum(load_some(x + at, end - at), splat(0)), end - at);
}

static const char *rectify(const struct rectify *call, struct workspace *work) {
  REQUIRE(call->result.size == call->x.size);
  parallel(work, call->x.size, 2, rectify_part, call);
  return NULL;
}
