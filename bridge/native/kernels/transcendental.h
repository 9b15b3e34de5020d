/* Exponentials, logarithms and what is made of them, on each lane of a vector.
 *
 * Each is within a few roundings of the true value for every float, and treats NaN, infinity and
 * signed zeros as C's function does. The polynomials are minimax fits, highest power first. */
#ifndef NDBRIDGE_TRANSCENDENTAL_H
#define NDBRIDGE_TRANSCENDENTAL_H

#include <math.h>

#include "vector.h"

typedef uint32_t bits __attribute__((vector_size(4 * LANES)));

/* A small float that is added to this is rounded to an integer, which the low bits then hold. */
#define ROUNDER 0x1.8p23f
#define LOG2_E 1.44269504f
/* ln 2 in two parts. The first is so short that its product with an exponent is exact. */
#define LN2_HIGH 0x1.62e4p-1f
#define LN2_LOW 1.42860682e-6f

#define POLYNOMIAL(x, ...) \
  polynomial(x, (const float[]){__VA_ARGS__}, sizeof((float[]){__VA_ARGS__}) / sizeof(float))

INLINE floats polynomial(floats x, const float *coefficients, int count) {
  floats sum = splat(coefficients[0]);
  UNROLLED for (int i = 1; i < count; i++) sum = sum * x + coefficients[i];
  return sum;
}

INLINE floats kept_where(ints mask, floats x) { return (floats)(mask & (ints)x); }

/* Negates `x` where the sign bit of `other` is set. */
INLINE floats times_sign(floats x, floats other) {
  return (floats)((ints)x ^ ((ints)other & INT32_MIN));
}

/* The exponent is from -126 to 127. */
INLINE floats power_of_two(ints exponent) { return (floats)(((bits)exponent + 127) << 23); }

/* Finds n and q with exp(x) = 2^n * (1 + q), and returns q. */
INLINE floats split_exponential(floats x, ints *n) {
  floats shifted = x * LOG2_E + ROUNDER, whole = shifted - ROUNDER;
  floats r = x - whole * LN2_HIGH - whole * LN2_LOW;
  *n = (ints)((bits)shifted - (bits)splat(ROUNDER));
  return r + r * r * POLYNOMIAL(r, 0.0013870696f, 0.008366272f, 0.041667435f, 0.16666546f,
                                0.49999997f);
}

INLINE floats exponential(floats x) {
  ints n;
  if (__builtin_expect(!any(magnitude(x) > 87), true)) {
    floats q = split_exponential(x, &n), scale = power_of_two(n);
    return q * scale + scale;
  }
  /* Some processors are very slow to underflow, so lanes that would give 0 are left out. */
  ints counts = ~(x < -104.0f);
  floats q = split_exponential(smaller(splat(89), kept_where(counts, x)), &n);
  floats half = power_of_two(n >> 1);
  return kept_where(counts, (q * half + half) * power_of_two(n - (n >> 1)));
}

/* exp(x) - 1, for x up to 88. A zero loses its sign. */
INLINE floats exponential_less_one(floats x) {
  ints n;
  floats q = split_exponential(larger(splat(-20), x), &n), scale = power_of_two(n);
  return q * scale + (scale - 1);
}

/* 1 / (1 + exp(-x)) */
INLINE floats logistic(floats x) {
  floats small = exponential(-magnitude(x));
  return choose(x < 0, small, splat(1)) / (1 + small);
}

INLINE floats hyperbolic_tangent(floats x) {
  floats e = exponential_less_one(2 * smaller(splat(10), magnitude(x)));
  return times_sign(e / (e + 2), x);
}

/* These two square exp(x / 2), which does not overflow before the result does. */
INLINE floats hyperbolic_sine(floats x) {
  floats e = exponential_less_one(smaller(splat(45), magnitude(x) * 0.5f)), root = e + 1;
  floats size = e * (e * 0.5f + 1) * (1 + 1 / (root * root));
  return choose(magnitude(x) < 0x1p-12f, x, times_sign(size, x));
}

INLINE floats hyperbolic_cosine(floats x) {
  floats root = exponential(magnitude(x) * 0.5f), half = root * 0.5f * root;
  return half + 0.25f / half;
}

/* Finds n and m, near 1, with x = 2^n * m, and returns m. Where x is not finite and positive, n is
 * its logarithm. */
INLINE floats split_float(floats x, floats *n) {
  const uint32_t root_of_half = 0x3f3504f3;
  ints is_tiny = x < 0x1p-126f;
  bits offset = (bits)choose(is_tiny, x * 0x1p24f, x) - root_of_half;
  floats exponent = __builtin_convertvector(((ints)offset >> 23) - (is_tiny & 24), floats);
  floats otherwise = choose(x == 0, splat(-INFINITY), (floats)((ints)x | (x < 0)));
  *n = choose((x > 0) & (x < INFINITY), exponent, otherwise);
  return (floats)((offset & 0x7fffff) + root_of_half);
}

/* Finds n and l with ln x = n ln 2 + l, and returns l. */
INLINE floats split_logarithm(floats x, floats *n) {
  floats f = split_float(x, n) - 1;
  return f + f * f * POLYNOMIAL(f, -0.076369f, 0.12762468f, -0.13159554f, 0.14201541f, -0.1662341f,
                                0.20001243f, -0.2500082f, 0.3333333f, -0.5f);
}

INLINE floats logarithm(floats x) {
  floats n, rest = split_logarithm(x, &n);
  return n * LN2_HIGH + (n * LN2_LOW + rest);
}

INLINE floats binary_logarithm(floats x) {
  floats n, rest = split_logarithm(x, &n);
  return n + rest * LOG2_E;
}

INLINE floats decimal_logarithm(floats x) {
  floats n, rest = split_logarithm(x, &n);
  return n * 0x1.344p-2f + (n * 4.60503898e-6f + rest * 0.434294482f);
}

/* log(1 + exp(x)), by log(1 + u) = 2 atanh(u / (2 + u)). */
INLINE floats soft_ramp(floats x) {
  floats u = exponential(-magnitude(x)), twice = u / (1 + 0.5f * u), z = 0.25f * twice * twice;
  floats series = POLYNOMIAL(z, 0.1401335f, 0.13999315f, 0.20010868f, 0.33333206f);
  return larger(splat(0), x) + (twice + twice * z * series);
}

/* The standard normal distribution's share above x, over exp(-x^2 / 2), for x from 0 up. */
INLINE floats normal_tail_ratio(floats x) {
  floats t = 1 / (1 + 0.3f * x);
  return t * POLYNOMIAL(t, 0.03597987f, -0.15795611f, 0.2066094f, -0.052798524f, 0.1274023f,
                        0.100506246f, 0.12061544f, 0.119641386f);
}

/* The standard normal distribution's share below x. Also finds its density there. Far below 0, the
 * rounding of x^2 leaves both with five digits. */
INLINE floats normal_share(floats x, floats *density) {
  floats bell = exponential(-0.5f * x * x), tail = bell * normal_tail_ratio(magnitude(x));
  *density = bell * 0.39894228f;
  return choose(x < 0, tail, 1 - tail);
}

INLINE floats error_function(floats x) {
  floats size = smaller(splat(4), magnitude(x)), z = size * size;
  floats near = size + size * POLYNOMIAL(z, 7.806903e-05f, -0.0007997853f, 0.005187162f,
                                         -0.026853347f, 0.11283579f, -0.37612626f, 0.12837917f);
  floats far = 1 - 2 * (exponential_less_one(-z) + 1) * normal_tail_ratio(size * 1.41421356f);
  return times_sign(choose(size < 1, near, far), x);
}

#endif
