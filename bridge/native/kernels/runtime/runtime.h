/* What the files of this folder share. */
#ifndef NDBRIDGE_KERNEL_RUNTIME_H
#define NDBRIDGE_KERNEL_RUNTIME_H

#include <stdlib.h>

#include "../kernel.h"

enum { MAX_THREADS = 64, ALIGNMENT = 64 };

/* threads.c */
void threads_init(void);
void threads_set_count(int count);

/* Returns the first address in a block that suits any vector. The block needs ALIGNMENT to spare. */
static inline float *aligned(void *block) {
  return (float *)(((uintptr_t)block + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT);
}

#endif
