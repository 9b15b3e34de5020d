"""Kernels that make arrays."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ndbridge.memory import context
from ndbridge.memory.dtypes import (
    ALL,
    FLOAT32,
    FLOAT64,
    FLOATS,
    HALVES,
    STRING,
    Array,
    DType,
    DTypeLike,
    as_dtype,
    cast,
    name_of,
)
from ndbridge.memory.layout import Ints, Shape, as_ints, checked_shape, strided_nbytes
from ndbridge.ops.registry import kernel


class _Source:
    """The generator, made on first use because `numpy.random` is slow to import."""

    generator: "np.random.Generator | None" = None


def seed(value: int | None) -> None:
    """Makes every random op that follows repeatable. None seeds from the operating system."""
    _Source.generator = np.random.default_rng(value if value is None else value % 2**64)


def _random() -> "np.random.Generator":
    if _Source.generator is None:
        _Source.generator = np.random.default_rng()
    return _Source.generator


@kernel("numpy", ALL)
def empty(shape: Ints, dtype: DTypeLike) -> Array:
    return context.alloc(shape, as_dtype(dtype))


@kernel("numpy", ALL)
def empty_strided(shape: Ints, strides: Ints, dtype: DTypeLike) -> Array:
    element, steps = as_dtype(dtype), as_ints(strides)
    if element == STRING:
        raise TypeError("an array of strings cannot be given strides")
    sizes = checked_shape(shape, element)
    storage = context.host_alloc(strided_nbytes(sizes, steps, element))
    # NumPy checks, once more, that the view stays inside the storage.
    return np.ndarray(sizes, element, storage, 0, [step * element.itemsize for step in steps])


@kernel("numpy", ALL)
def full(shape: Ints, value: Any, dtype: DTypeLike) -> Array:
    result = empty(shape, dtype)
    result[...] = cast(np.asarray(value), result.dtype)
    return result


@kernel("numpy", ALL)
def zeros(shape: Ints, dtype: DTypeLike) -> Array:
    return full(shape, 0, dtype)


@kernel("numpy", ALL)
def ones(shape: Ints, dtype: DTypeLike) -> Array:
    return full(shape, 1, dtype)


@kernel("numpy", ALL)
def arange(start: float, stop: float | None, step: float, dtype: DTypeLike | None) -> Array:
    start, stop = (0, start) if stop is None else (start, stop)
    if not step or not all(map(math.isfinite, (start, stop, step))):
        raise ValueError(f"cannot count from {start} to {stop} in steps of {step}")
    whole = all(isinstance(bound, int | np.integer) for bound in (start, stop, step))
    element = as_dtype(("int32" if whole else "float32") if dtype is None else dtype)
    count = max(0, -((start - stop) // step) if whole else math.ceil((stop - start) / step))
    checked_shape(int(count), FLOAT64)
    counts = np.arange(count)
    return cast(counts if whole and (start, step) == (0, 1) else start + counts * step, element)


@kernel("numpy", ALL)
def linspace(start: float, stop: float, num: int, endpoint: bool) -> Array:
    return np.linspace(float(start), float(stop), num, endpoint).astype(FLOAT32)


@kernel("numpy", ALL)
def eye(rows: int, cols: int | None, k: int, dtype: DTypeLike) -> Array:
    result = zeros((rows, rows if cols is None else cols), dtype)
    corner = result[max(-k, 0) :, max(k, 0) :]
    np.fill_diagonal(corner, cast(np.ones(()), result.dtype))
    return result


@kernel("numpy", ALL)
def hanning_window(size: int) -> Array:
    (size,) = checked_shape(size, FLOAT64)
    return np.ones(1, FLOAT32) if size == 1 else np.hanning(size + 1)[:-1].astype(FLOAT32)


def _drawn_as(shape: Ints, dtype: DTypeLike) -> tuple[Shape, DType, Any]:
    element = as_dtype(dtype)
    if element not in FLOATS | HALVES:
        raise TypeError(f"random real numbers cannot have dtype {name_of(element)}")
    return checked_shape(shape, FLOAT64), element, FLOAT64 if element == FLOAT64 else FLOAT32


@kernel("numpy", ALL)
def random_uniform(low: float, high: float, shape: Ints, dtype: DTypeLike) -> Array:
    sizes, element, working = _drawn_as(shape, dtype)
    if not -math.inf < low <= high < math.inf:
        raise ValueError(f"cannot draw from {low} to {high}")
    draws = np.asarray(_random().random(sizes, working) * float(high - low) + float(low))
    result = cast(draws, element)
    result[cast(result, working) >= high] = cast(np.asarray(low), element)  # Rounded up to it.
    return result


@kernel("numpy", ALL)
def random_integer(low: int, high: int, shape: Ints, dtype: DTypeLike) -> Array:
    element = as_dtype(dtype)
    working: Any = element if element.kind in "biu" else np.int64
    return cast(_random().integers(low, high, checked_shape(shape, FLOAT64), working), element)


def _normal(loc: float, scale: float, shape: Ints, dtype: DTypeLike, bound: float) -> Array:
    sizes, element, working = _drawn_as(shape, dtype)
    if not scale >= 0:
        raise ValueError(f"a standard deviation cannot be {scale}")
    draws = _random().standard_normal(sizes, working)
    while bound < math.inf and (outside := np.abs(draws) > bound).any():
        draws[outside] = _random().standard_normal(outside.sum(), working)
    draws *= scale
    draws += loc
    return cast(draws, element)


@kernel("numpy", ALL)
def random_normal(loc: float, scale: float, shape: Ints, dtype: DTypeLike) -> Array:
    return _normal(loc, scale, shape, dtype, math.inf)


@kernel("numpy", ALL)
def truncated_normal(loc: float, scale: float, shape: Ints, dtype: DTypeLike) -> Array:
    return _normal(loc, scale, shape, dtype, 2)


@kernel("numpy", ALL)
def random_permutation(n: int) -> Array:
    return _random().permutation(*checked_shape(n, FLOAT64))


@kernel("numpy", ALL)
def random_multinomial(n: int, probabilities: Array, shape: Ints) -> Array:
    chances = cast(np.asarray(probabilities), FLOAT64)
    if chances.ndim != 1:
        raise ValueError(f"the probabilities must be a vector, not of shape {chances.shape}")
    total = chances.sum()
    if 1 < total < 1 + 1e-5:  # float32 probabilities rarely sum to exactly 1.
        chances = chances / total
    return _random().multinomial(n, chances, checked_shape(shape, FLOAT64))


def _sample(draw: Callable[..., Any], shape: Ints, *parameters: Array) -> Array:
    arrays = np.broadcast_arrays(*parameters)
    sizes = checked_shape(shape, FLOAT64)
    columns = [cast(x, FLOAT64).reshape(x.shape + (1,) * len(sizes)) for x in arrays]
    return np.asarray(draw(*columns, arrays[0].shape + sizes), FLOAT32)


@kernel("numpy", ALL)
def sample_normal(mu: Array, sigma: Array, shape: Ints) -> Array:
    return _sample(_random().normal, shape, mu, sigma)


@kernel("numpy", ALL)
def sample_poisson(lam: Array, shape: Ints) -> Array:
    return _sample(_random().poisson, shape, lam)


@kernel("numpy", ALL)
def sample_gamma(alpha: Array, beta: Array, shape: Ints) -> Array:
    return _sample(_random().gamma, shape, alpha, beta)
