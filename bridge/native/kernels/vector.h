/* Vectors as wide as the instruction set's, on which C's operators work lane by lane.
 *
 * This is the only file that names instructions. Each function also has a plain form, which serves
 * when a test builds a width that the processor lacks. The compiler fuses a * b + c. */
#ifndef NDBRIDGE_VECTOR_H
#define NDBRIDGE_VECTOR_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#ifndef LANES
#if defined(__AVX512F__)
#define LANES 16
#elif defined(__AVX2__)
#define LANES 8
#else
#define LANES 4
#endif
#endif

/* How many vectors the processor holds. Of the instruction sets, only AVX2 has 8 lanes. */
#define REGISTERS (LANES == 8 ? 16 : 32)

#if defined(__AVX512F__) && LANES == 16
#include <immintrin.h>
#define IS_AVX512
#elif defined(__AVX2__) && LANES == 8
#include <immintrin.h>
#define IS_AVX2
#elif defined(__aarch64__) && LANES == 4
#include <arm_neon.h>
#define IS_NEON
#endif

#define INLINE static inline __attribute__((always_inline))
/* Precedes a loop of a fixed, small count, so that the arrays that it indexes stay in registers. */
#define UNROLLED _Pragma("GCC unroll 32")

typedef float floats __attribute__((vector_size(4 * LANES)));
typedef int32_t ints __attribute__((vector_size(4 * LANES))); /* A comparison gives -1 or 0. */
typedef double doubles __attribute__((vector_size(4 * LANES)));

/* X(lane, argument) for each lane, with commas between. */
#define FOUR_LANES(X, n, at) X(at, n), X(at + 1, n), X(at + 2, n), X(at + 3, n)
#if LANES == 4
#define EACH_LANE(X, n) FOUR_LANES(X, n, 0)
#elif LANES == 8
#define EACH_LANE(X, n) FOUR_LANES(X, n, 0), FOUR_LANES(X, n, 4)
#else
#define EACH_LANE(X, n) \
  FOUR_LANES(X, n, 0), FOUR_LANES(X, n, 4), FOUR_LANES(X, n, 8), FOUR_LANES(X, n, 12)
#endif

/* Lane i of the result is lane X(i, n) of `a` followed by `b`. X must give a constant. */
#ifdef __clang__
#define SHUFFLE(a, b, X, n) __builtin_shufflevector(a, b, EACH_LANE(X, n))
#else
#define SHUFFLE(a, b, X, n) __builtin_shuffle(a, b, (ints){EACH_LANE(X, n)})
#endif

#define SAME_LANE(lane, value) (value)
#define LANE_PLUS(lane, n) ((lane) + (n))

INLINE floats splat(float value) { return (floats){EACH_LANE(SAME_LANE, value)}; }
INLINE ints splat_int(int32_t value) { return (ints){EACH_LANE(SAME_LANE, value)}; }
INLINE ints lane_numbers(void) { return (ints){EACH_LANE(LANE_PLUS, 0)}; }

typedef float unaligned_floats __attribute__((vector_size(4 * LANES), aligned(4)));

INLINE floats load(const float *from) { return *(const unaligned_floats *)from; }
INLINE void store(float *to, floats values) { *(unaligned_floats *)to = values; }

/* Keeps the compiler from loading a value again for each use. */
INLINE floats in_register(floats x) {
#if defined(IS_AVX2) || defined(IS_AVX512)
  __asm__("" : "+v"(x));
#endif
  return x;
}

/* Takes each lane from `a` where the mask is -1, and from `b` where it is 0. */
INLINE floats choose(ints mask, floats a, floats b) {
  return (floats)((mask & (ints)a) | (~mask & (ints)b));
}

/* The instruction sets differ on a count that is out of range, so sanitized builds stop at one. */
INLINE void check_count(int64_t count) {
#ifdef __SANITIZE_ADDRESS__
  if (count < 0 || count > LANES) __builtin_trap();
#endif
}

/* Reads the first `count` lanes, from 0 to LANES, and no byte past them. The rest are zero. */
INLINE floats load_some(const float *from, int64_t count) {
  check_count(count);
#if defined(IS_AVX512) && !defined(__SANITIZE_ADDRESS__)
  return _mm512_maskz_loadu_ps((__mmask16)((1u << count) - 1), from);
#elif defined(IS_AVX2) && !defined(__SANITIZE_ADDRESS__)
  return _mm256_maskload_ps(from, (__m256i)(lane_numbers() < (int32_t)count));
#else
  floats values = {0};
  UNROLLED for (int lane = 0; lane < LANES; lane++) {
    if (lane < count) values[lane] = from[lane];
  }
  return values;
#endif
}

/* Writes the first `count` lanes, from 0 to LANES. AVX2's instruction for it is slow on AMD's. */
INLINE void store_some(float *to, floats values, int64_t count) {
  check_count(count);
#if defined(IS_AVX512) && !defined(__SANITIZE_ADDRESS__)
  _mm512_mask_storeu_ps(to, (__mmask16)((1u << count) - 1), values);
#else
  const float *from = (const float *)&values;
  UNROLLED for (int part = LANES; part > 0; part /= 2) {
    if (count & part) {
      memcpy(to, from, part * sizeof *to);
      to += part, from += part;
    }
  }
#endif
}

/* These two give `b` if either is NaN, or if they are equal. */
INLINE floats larger(floats a, floats b) {
#if defined(IS_AVX512)
  return _mm512_max_ps(a, b);
#elif defined(IS_AVX2)
  return _mm256_max_ps(a, b);
#else
  return choose(a > b, a, b);
#endif
}

INLINE floats smaller(floats a, floats b) {
#if defined(IS_AVX512)
  return _mm512_min_ps(a, b);
#elif defined(IS_AVX2)
  return _mm256_min_ps(a, b);
#else
  return choose(a < b, a, b);
#endif
}

/* These two give NaN if either is NaN. */
INLINE floats maximum(floats a, floats b) { return (floats)((ints)larger(a, b) | (a != a)); }
INLINE floats minimum(floats a, floats b) { return (floats)((ints)smaller(a, b) | (a != a)); }

INLINE floats magnitude(floats x) { return (floats)((ints)x & INT32_MAX); }

INLINE floats square_root(floats x) {
#if defined(IS_AVX512)
  return _mm512_sqrt_ps(x);
#elif defined(IS_AVX2)
  return _mm256_sqrt_ps(x);
#elif defined(IS_NEON)
  return (floats)vsqrtq_f32((float32x4_t)x);
#else
  for (int lane = 0; lane < LANES; lane++) x[lane] = __builtin_sqrtf(x[lane]);
  return x;
#endif
}

/* Tells whether any lane of a mask is set. */
INLINE bool any(ints mask) {
#if defined(IS_AVX512)
  return _mm512_test_epi32_mask((__m512i)mask, (__m512i)mask) != 0;
#elif defined(IS_AVX2)
  return _mm256_movemask_ps((__m256)mask) != 0;
#elif defined(IS_NEON)
  return vmaxvq_u32((uint32x4_t)mask) != 0;
#else
  int32_t all = 0;
  for (int lane = 0; lane < LANES; lane++) all |= mask[lane];
  return all != 0;
#endif
}

#define LANE_ACROSS(lane, distance) (((lane) ^ (distance)) % LANES)
#define FOLD_LANES(x, combine)                                  \
  if (LANES > 8) x = combine(x, SHUFFLE(x, x, LANE_ACROSS, 8)); \
  if (LANES > 4) x = combine(x, SHUFFLE(x, x, LANE_ACROSS, 4)); \
  x = combine(x, SHUFFLE(x, x, LANE_ACROSS, 2));                \
  x = combine(x, SHUFFLE(x, x, LANE_ACROSS, 1))

INLINE floats added(floats a, floats b) { return a + b; }

INLINE float sum_of_lanes(floats x) {
  FOLD_LANES(x, added);
  return x[0];
}

/* Gives NaN if any lane is NaN. */
INLINE float max_of_lanes(floats x) {
  FOLD_LANES(x, maximum);
  return x[0];
}

typedef float half_of_floats __attribute__((vector_size(2 * LANES)));

/* The first or the second half of the lanes, widened. */
INLINE doubles half_as_doubles(floats x, int half) {
  union {
    floats whole;
    half_of_floats halves[2];
  } parts = {x};
#if defined(IS_AVX2) /* GCC would convert it in quarters. */
  return _mm256_cvtps_pd(half ? _mm256_extractf128_ps(x, 1) : (__m128)parts.halves[0]);
#else
  return __builtin_convertvector(parts.halves[half], doubles);
#endif
}

INLINE doubles low_doubles(floats x) { return half_as_doubles(x, 0); }
INLINE doubles high_doubles(floats x) { return half_as_doubles(x, 1); }

#define LOW_THEN_HIGH(lane, unused) ((lane) < LANES / 2 ? (lane) : (lane) + LANES / 2)

/* Rounds two halves to floats, and joins them. */
INLINE floats from_doubles(doubles low, doubles high) {
#if defined(IS_AVX2) /* GCC would join them in memory. */
  return _mm256_set_m128(_mm256_cvtpd_ps(high), _mm256_cvtpd_ps(low));
#else
  union {
    half_of_floats half;
    floats whole;
  } first = {.whole = {0}}, second = first;
  first.half = __builtin_convertvector(low, half_of_floats);
  second.half = __builtin_convertvector(high, half_of_floats);
  return SHUFFLE(first.whole, second.whole, LOW_THEN_HIGH, 0);
#endif
}

INLINE double sum_of_doubles(doubles x) {
  double sum = 0;
  UNROLLED for (int lane = 0; lane < LANES / 2; lane++) sum += x[lane];
  return sum;
}

#define EVERY_OTHER(lane, first) (2 * (lane) + (first))
#define IN_TURN(lane, first) ((lane) / 2 + (first) + (lane) % 2 * LANES)

/* The even or the odd lanes of `a` followed by `b`. */
INLINE floats evens(floats a, floats b) { return SHUFFLE(a, b, EVERY_OTHER, 0); }
INLINE floats odds(floats a, floats b) { return SHUFFLE(a, b, EVERY_OTHER, 1); }

/* The first and the second half of a[0], b[0], a[1], b[1], and so on. */
INLINE floats low_pairs(floats a, floats b) { return SHUFFLE(a, b, IN_TURN, 0); }
INLINE floats high_pairs(floats a, floats b) { return SHUFFLE(a, b, IN_TURN, LANES / 2); }

/* Processors shuffle cheaply within each group of four lanes, and move whole groups cheaply. */
#define ZIP_IN_FOUR(lane, first) ((lane) / 4 * 4 + (lane) % 4 / 2 + (first) + (lane) % 2 * LANES)
#define KEEP_LOW(lane, size) ((lane) & (size) ? (lane) - (size) + LANES : (lane))
#define KEEP_HIGH(lane, size) ((lane) & (size) ? (lane) + LANES : ((lane) + (size)) % LANES)
#define EXCHANGE_ROWS(rows, distance, first, low, second, high)    \
  UNROLLED for (int row = 0; row < LANES; row++) {                 \
    if (row & (distance)) continue;                                \
    floats a = rows[row], b = rows[(row + (distance)) % LANES];    \
    rows[row] = SHUFFLE(a, b, first, low);                         \
    rows[(row + (distance)) % LANES] = SHUFFLE(a, b, second, high); \
  }

/* Transposes a square of LANES rows in place. */
INLINE void transpose(floats rows[LANES]) {
  EXCHANGE_ROWS(rows, 2, ZIP_IN_FOUR, 0, ZIP_IN_FOUR, 2)
  EXCHANGE_ROWS(rows, 1, ZIP_IN_FOUR, 0, ZIP_IN_FOUR, 2)
  if (LANES > 4) EXCHANGE_ROWS(rows, 4, KEEP_LOW, 4, KEEP_HIGH, 4)
  if (LANES > 8) EXCHANGE_ROWS(rows, 8, KEEP_LOW, 8, KEEP_HIGH, 8)
}

#endif
