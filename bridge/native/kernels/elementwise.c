/* Arithmetic and the functions of mathematics, on each element. */
#include "maps.h"
#include "transcendental.h"

#define HALF_PI 1.57079633f
#define DOUBLE_ROUNDER 0x1.8p52

typedef uint64_t long_bits __attribute__((vector_size(4 * LANES)));

#define IN_DOUBLES(function, a, b) \
  from_doubles(function(low_doubles(a), low_doubles(b)), function(high_doubles(a), high_doubles(b)))

/* Has a function of C's redo the lanes of a mask, which vector code does not get right. */
static __attribute__((noinline, cold)) floats redo(ints mask, floats result,
                                                   float function(float, float), floats a,
                                                   floats b) {
  for (int lane = 0; lane < LANES; lane++) {
    if (mask[lane]) result[lane] = function(a[lane], b[lane]);
  }
  return result;
}

INLINE floats but_where(ints mask, floats usual, float function(float, float), floats a, floats b) {
  return any(mask) ? redo(mask, usual, function, a, b) : usual;
}

INLINE floats with_sign(floats x, floats other) { return times_sign(magnitude(x), other); }
INLINE floats one_where(ints mask) { return kept_where(mask, splat(1)); }

/* From 2^23 up, every float is an integer. */
INLINE floats nearest(floats x) {
  floats size = magnitude(x);
  return times_sign(choose(size < 0x1p23f, size + 0x1p23f - 0x1p23f, size), x);
}

INLINE floats rounded_down(floats x) { return nearest(x) - one_where(nearest(x) > x); }

static float remainder_of_one(float x, float y) {
  float rest = fmodf(x, y);
  return rest == 0 ? copysignf(0, y) : (rest < 0) != (y < 0) ? rest + y : rest;
}

/* For a quotient below 2^24, the product is exact. */
INLINE doubles remainder_of_doubles(doubles x, doubles y) {
  doubles quotient = x / y, whole = quotient + DOUBLE_ROUNDER - DOUBLE_ROUNDER;
  return x - whole * y + (doubles)((long_bits)(whole > quotient) & (long_bits)y);
}

/* It has the sign of y. */
INLINE floats floored_remainder(floats x, floats y) {
  ints is_usual = (magnitude(x) < magnitude(y) * 0x1p24f) & (magnitude(y) < INFINITY);
  floats rest = with_sign(IN_DOUBLES(remainder_of_doubles, x, y), y);
  return but_where(~is_usual, rest, remainder_of_one, x, y);
}

/* (2^n * m)^y, to ten digits, by the series of atanh and exp. So an exact power comes out exact. */
INLINE doubles power_of_doubles(doubles m, doubles n, doubles y) {
  doubles s = (m - 1) / (m + 1), z = s * s, series = z * (1.0 / 15) + 1.0 / 13;
  UNROLLED for (int odd = 11; odd > 0; odd -= 2) series = series * z + 1.0 / odd;
  doubles exponent = y * (n + s * series * 2.8853900817779268);
  doubles shifted = exponent + DOUBLE_ROUNDER;
  doubles r = (exponent - (shifted - DOUBLE_ROUNDER)) * 0.6931471805599453;
  doubles square = r * r;
  doubles even = (((square * (1.0 / 40320) + 1.0 / 720) * square + 1.0 / 24) * square + 0.5);
  doubles odd = (((square * (1.0 / 362880) + 1.0 / 5040) * square + 1.0 / 120) * square + 1.0 / 6);
  doubles scale = (doubles)(((long_bits)shifted + 1023) << 52);
  return (1 + r + square * (even + r * odd)) * scale;
}

INLINE floats power(floats x, floats y) {
  floats n, m = split_float(magnitude(x), &n);
  floats size = from_doubles(power_of_doubles(low_doubles(m), low_doubles(n), low_doubles(y)),
                             power_of_doubles(high_doubles(m), high_doubles(n), high_doubles(y)));
  ints is_whole = nearest(y) == y, is_odd = is_whole & (nearest(y * 0.5f) != y * 0.5f);
  ints is_zero = (x == 0) & (y > 0), is_negative = x < 0;
  ints fits_a_double = (magnitude(n) + 1) * magnitude(y) < 1000;
  size = (floats)((ints)kept_where(~is_zero, size) | (is_negative & ~is_whole & 0x7fc00000));
  return but_where(~(fits_a_double | is_zero), times_sign(size, kept_where(is_odd, x)), powf, x, y);
}

/* The first part of pi / 2 is so short that its product with a count below 2^20 is exact. */
INLINE doubles less_quarter_turns(doubles x, doubles count) {
  return x - count * 0x1.921fb544p0 - count * 6.077100506506192e-11;
}

enum circular { SINE, COSINE, TANGENT };

static float circular_of_one(float x, float which) {
  return which == SINE ? sinf(x) : which == COSINE ? cosf(x) : tanf(x);
}

INLINE floats circular(floats x, enum circular which) {
  floats size = magnitude(x), shifted = size * (1 / HALF_PI) + ROUNDER;
  floats r = IN_DOUBLES(less_quarter_turns, size, shifted - ROUNDER), z = r * r;
  floats sine = r + r * z * POLYNOMIAL(z, -0.00019505629f, 0.008332096f, -0.16666654f);
  floats cosine = POLYNOMIAL(z, 2.4428211e-05f, -0.0013887289f, 0.041666646f, -0.5f, 1);
  bits quarter = (bits)shifted + (which == COSINE);
  ints is_odd = (quarter & 1) != 0;
  floats result = which == TANGENT
                      ? choose(is_odd, cosine, sine) / choose(is_odd, -sine, cosine)
                      : times_sign(choose(is_odd, cosine, sine), (floats)(quarter << 30));
  result = which == COSINE ? result : times_sign(result, x);
  return but_where(~(size < 65536), result, circular_of_one, x, splat(which));
}

/* The angle of the point (x, y). */
INLINE floats angle(floats y, floats x) {
  ints is_steep = magnitude(y) > magnitude(x);
  floats t = choose(is_steep, magnitude(x), magnitude(y)) / larger(magnitude(y), magnitude(x));
  t = choose(magnitude(x) == magnitude(y), one_where(x != 0), t);
  floats z = t * t;
  floats size = t + t * z * POLYNOMIAL(z, 0.002975537f, -0.016585084f, 0.04356009f, -0.07581154f,
                                       0.10679223f, -0.14214285f, 0.19994147f, -0.33333167f);
  size = choose(is_steep, HALF_PI - size, size);
  return times_sign(choose((ints)x < 0, 2 * HALF_PI - size, size), y);
}

/* The other side of a right triangle whose longest side is 1. */
INLINE floats other_side(floats x) { return square_root((1 - x) * (1 + x)); }

/* The quotient by y is smooth in w, and for the tails in its root. */
INLINE floats inverse_error_function(floats y) {
  floats w = -logarithm((1 - y) * (1 + y));
  floats near = POLYNOMIAL(w - 2.5f, 2.8502e-08f, 3.4404385e-07f, -3.5281319e-06f, -4.40057e-06f,
                           0.00021859704f, -0.0012536938f, -0.004177694f, 0.24664071f, 1.5014094f);
  floats far = POLYNOMIAL(square_root(w) - 3, -0.00020680818f, 0.00010196166f, 0.0013617766f,
                          -0.0036741504f, 0.0057317074f, -0.0076225656f, 0.009440641f, 1.0016742f,
                          2.8329768f);
  return y * choose(w < 5, near, choose(w == INFINITY, w, far));
}

MAP_2(add, 3, a + b)
MAP_2(sub, 3, a - b)
MAP_2(mul, 3, a * b)
MAP_2(div, 3, a / b)
MAP_2(mod, 10, floored_remainder(a, b))
MAP_2(pow, 24, power(a, b))
MAP_2(maximum, 3, maximum(a, b))
MAP_2(minimum, 3, minimum(a, b))
MAP_2(atan2, 10, angle(a, b))
MAP_2(xlogy, 9, kept_where((a != 0) | (b != b), a * logarithm(b)))
MAP_3(clip, 3, minimum(c, maximum(b, a)))
MAP_3(select, 4, choose(b != 0, a, c))

COMPARISON(eq, ==)
COMPARISON(neq, !=)
COMPARISON(gt, >)
COMPARISON(gte, >=)
COMPARISON(lt, <)
COMPARISON(lte, <=)

MAP_1(neg, 2, -a)
MAP_1(abs, 2, magnitude(a))
MAP_1(sign, 2, one_where(a > 0) - one_where(a < 0))
MAP_1(square, 2, a * a)
MAP_1(cube, 2, a * a * a)
MAP_1(sqrt, 3, square_root(a))
MAP_1(round, 2, nearest(a))
MAP_1(floor, 3, rounded_down(a))
MAP_1(ceil, 3, -rounded_down(-a))
MAP_1(trunc, 3, times_sign(rounded_down(magnitude(a)), a))

MAP_1(exp, 6, exponential(a))
MAP_1(log, 8, logarithm(a))
MAP_1(log2, 8, binary_logarithm(a))
MAP_1(log10, 8, decimal_logarithm(a))
MAP_1(erf, 12, error_function(a))
MAP_1(erfinv, 16, inverse_error_function(a))
MAP_1(sin, 10, circular(a, SINE))
MAP_1(cos, 10, circular(a, COSINE))
MAP_1(tan, 10, circular(a, TANGENT))
MAP_1(asin, 12, angle(a, other_side(a)))
MAP_1(acos, 12, angle(other_side(a), a))
MAP_1(atan, 10, angle(a, splat(1)))
MAP_1(sinh, 8, hyperbolic_sine(a))
MAP_1(cosh, 8, hyperbolic_cosine(a))
MAP_1(tanh, 6, hyperbolic_tangent(a))
