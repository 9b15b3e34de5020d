/* What a kernel needs: its declaration, its arguments, threads and scratch memory.
 *
 * A kernel borrows its arrays for the call, and allocates nothing but its RESULT, if it has one.
 * It may run without the GIL. */
#ifndef NDBRIDGE_KERNEL_H
#define NDBRIDGE_KERNEL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "vector.h"

enum { MAX_RANK = 64, MAX_ARGUMENTS = 20 };

/* An array whose elements are aligned. Unless it is declared STRIDED, it is in C order. */
struct array {
  union {
    void *data; /* NULL if it is OPTIONAL, and None was given. Its size and rank are then 0. */
    float *floats;
    double *doubles;
    int32_t *ints;
    int64_t *longs;
    uint8_t *bytes;
  };
  int64_t size, rank;
  int type;     /* Its kind, such as FLOAT32. */
  float number; /* Where `data` points, if a number was given for an array of the kind ANY. */
  int64_t shape[MAX_RANK], strides[MAX_RANK]; /* Strides count elements. */
};

struct integers {
  int64_t count, values[MAX_RANK];
};

/* Neither kind of scratch memory is zeroed. Both are aligned for vectors. */
enum { SCRATCH_FLOATS = 1 << 18, SHARED_FLOATS = 1 << 20 };

struct workspace {
  float *scratch; /* The calling thread's. `parallel` lends it to the tasks that run there. */
  float *shared;  /* For all tasks of one call. */
};

/* A kernel returns this to leave the call to NumPy's. Python then gets NotImplemented. */
extern const char DECLINED[];

/* A kernel with a RESULT calls this once, before its work, and holds the GIL until then. Unless the
 * caller gave that array, the kernel first sets its type, rank, shape and dense strides. It is then
 * made, for the caller to own. If that fails, the kernel returns DECLINED, and Python raises. */
bool provide_result(struct workspace *work, struct array *result);

/* Does the items from `begin` up to `end`. `scratch` has SCRATCH_FLOATS for this thread alone. */
typedef void task(const void *context, int64_t begin, int64_t end, float *scratch);

/* Has `run` do each of `count` items once, on as many threads as the work is worth, and waits.
 * `cost` is about how many floats an item reads and writes, or arithmetic that takes as long:
 * some four multiply-adds for each. How items are grouped into ranges differs from call to call. */
void parallel(struct workspace *work, int64_t count, int64_t cost, task *run, const void *context);

/* Returns how many threads `parallel` would use for work of this cost in all, if none were busy. */
int threads_for(double cost);

/* Makes the kernel raise a ValueError unless the condition holds. */
#define REQUIRE(...)                         \
  do {                                       \
    if (!(__VA_ARGS__)) return #__VA_ARGS__; \
  } while (0)

static inline int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t most(int64_t a, int64_t b) { return a > b ? a : b; }
static inline int64_t divided_up(int64_t a, int64_t b) { return (a + b - 1) / b; }
static inline int64_t rounded_up(int64_t a, int64_t b) { return divided_up(a, b) * b; }

/* The kinds of argument. An array that is only read is copied if it is not laid out as declared. */
enum { FLOAT32 = 1, FLOAT64, INT32, INT64, UINT8, BOOL, INT8, FLOAT16 };
/* ANY takes each of those, and a number as a float32. An array that it cannot take is DECLINED. */
enum { ANY = FLOAT16 + 1, AN_INTEGER, A_REAL, SOME_INTEGERS };
enum { KIND_BITS = 15, WRITTEN = 16, OPTIONAL = 32, STRIDED = 64, RETURNED = 128 };

static inline int bytes_of(int type) {
  static const char BYTES[] = {[FLOAT32] = 4, [FLOAT64] = 8, [INT32] = 4, [INT64] = 8,
                               [UINT8] = 1,   [BOOL] = 1,    [INT8] = 1,  [FLOAT16] = 2};
  return BYTES[type];
}

#define ARRAY(name, kind) (struct array, name, kind)
/* A last argument that the call returns, and that may be left out: see provide_result. */
#define RESULT(name) ARRAY(name, ANY | WRITTEN | OPTIONAL | STRIDED | RETURNED)
#define INTEGER(name) (int64_t, name, AN_INTEGER)
#define REAL(name) (double, name, A_REAL)
#define INTEGERS(name) (struct integers, name, SOME_INTEGERS)

/* Declares `struct name`, which has the arguments, and a function `name` that the file must define.
 * That returns NULL, or what was wrong with the arguments. Python calls it by the same name. */
#define KERNEL(name, ...)                                                          \
  struct name {                                                                    \
    EACH_ARGUMENT(AS_FIELD, __VA_ARGS__)                                           \
  };                                                                               \
  static const char *name(const struct name *call, struct workspace *work);        \
  static const char *name##_untyped(const void *call, struct workspace *work) {    \
    return name(call, work);                                                       \
  }                                                                                \
  __attribute__((constructor)) static void name##_register(void) {                 \
    typedef struct name fields;                                                    \
    static struct kernel kernel = {                                                \
        #name, name##_untyped, {EACH_ARGUMENT(AS_PARAMETER, __VA_ARGS__)}};        \
    register_kernel(&kernel);                                                      \
  }                                                                                \
  struct name

/* The rest serves KERNEL. */

struct kernel {
  const char *name;
  const char *(*run)(const void *call, struct workspace *work);
  struct parameter {
    const char *name;
    int kind; /* 0 after the last. */
    size_t offset;
  } parameters[MAX_ARGUMENTS + 1];
  struct kernel *next;
};

void register_kernel(struct kernel *kernel);

#define AS_FIELD(type, name, kind) type name;
#define AS_PARAMETER(type, name, kind) {#name, kind, offsetof(fields, name)},
#define NO(number) (char, unused_##number, 0)
#define EACH_ARGUMENT(X, ...)                                                                     \
  FIRST_21(X, __VA_ARGS__, NO(1), NO(2), NO(3), NO(4), NO(5), NO(6), NO(7), NO(8), NO(9), NO(10), \
           NO(11), NO(12), NO(13), NO(14), NO(15), NO(16), NO(17), NO(18), NO(19), NO(20), NO(21))
#define FIRST_21(X, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, ...) \
  X a X b X c X d X e X f X g X h X i X j X k X l X m X n X o X p X q X r X s X t X u

#endif
