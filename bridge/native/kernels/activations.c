/* Activations. In a gradient, a is that of the result, and b is the input or the result. */
#include "maps.h"
#include "transcendental.h"

INLINE floats gelu(floats x) {
  floats density;
  return x * normal_share(x, &density);
}

INLINE floats gelu_slope(floats x) {
  floats density, share = normal_share(x, &density);
  return share + x * density;
}

INLINE floats swish_slope(floats x) {
  floats share = logistic(x);
  return share * (1 + x * (1 - share));
}

INLINE floats mish_share(floats x) { return hyperbolic_tangent(soft_ramp(x) * LOG2_E); }

INLINE floats mish_slope(floats x) {
  floats share = mish_share(x);
  return share + x * (1 - share * share) * logistic(x) * LOG2_E;
}

INLINE floats squared(floats x) { return x * x; }
INLINE floats at_most_zero(floats x) { return smaller(splat(0), x); }

MAP_1(relu, 2, maximum(a, splat(0)))
MAP_1(sigmoid, 7, logistic(a))
MAP_1(soft_plus, 10, soft_ramp(a))
MAP_1(soft_sign, 3, a / (magnitude(a) + 1))
MAP_1(gelu, 10, gelu(a))
MAP_1(mish, 20, a * mish_share(a))
MAP_2(leaky_relu, 2, choose(a > 0, a, a * b))
MAP_2(elu, 6, choose(a > 0, a, exponential_less_one(at_most_zero(a)) * b))
MAP_2(swish, 8, a * logistic(a * b))

MAP_2(masked, 3, kept_where(b != 0, a))
MAP_2(sigmoid_gradient, 3, a * b * (1 - b))
MAP_2(tanh_gradient, 3, a * (1 - b * b))
MAP_2(erf_gradient, 7, a * exponential(-b * b) * 1.12837917f)
MAP_2(soft_plus_gradient, 8, a * logistic(b))
MAP_2(soft_sign_gradient, 4, a / squared(magnitude(b) + 1))
MAP_2(gelu_gradient, 12, a * gelu_slope(b))
MAP_2(mish_gradient, 28, a * mish_slope(b))
MAP_3(unless_less, 3, kept_where(~(b < c), a))
MAP_3(maximum_gradient, 3, kept_where(~(b < c), choose(b == c, a * 0.5f, a)))
MAP_3(leaky_relu_gradient, 3, choose(b > 0, a, a * c))
MAP_3(elu_gradient, 8, choose(b > 0, a, a * exponential(b) * c))
MAP_3(swish_gradient, 9, a * swish_slope(b * c))
