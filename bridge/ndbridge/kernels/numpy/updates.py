"""Kernels that update a weight and its optimizer's states in place."""

import numpy as np

from ndbridge.memory.dtypes import INEXACT, Array
from ndbridge.ops.operands import as_array
from ndbridge.ops.registry import kernel


def _slope(grad: Array, weight: Array, decay: float, rescale: float, clip: float) -> Array:
    if getattr(grad, "shape", None) != weight.shape:
        raise ValueError(f"this update needs a gradient of shape {weight.shape}")
    slope = as_array(grad, weight.dtype)
    slope = slope if rescale == 1 else slope * rescale
    slope = slope.clip(-clip, clip) if clip > 0 else slope
    return slope + weight * decay if decay else slope


def _needed(state: Array | None, weight: Array) -> Array:
    if state is None:
        raise ValueError(f"this update needs states of shape {weight.shape}")
    return state


def _accumulate(total: Array, term: Array, keep: float) -> Array:
    total *= keep
    total += term
    return total


def _approach(average: Array, target: Array, momentum: float) -> None:
    _accumulate(average, target * (1 - momentum), momentum)


@kernel("numpy", INEXACT)
def _follow_moments(
    mean: Array, moments: Array, variance: Array, momentum: float, correction: float
) -> None:
    _approach(mean, moments[0], momentum)
    _approach(variance, moments[1] * correction, momentum)


@kernel("numpy", INEXACT)
def sgd_update(
    weight: Array,
    grad: Array,
    state: Array | None,
    rate: float,
    decay: float,
    rescale: float,
    clip: float,
    momentum: float,
) -> None:
    step = _slope(grad, weight, decay, rescale, clip) * rate
    weight -= _accumulate(_needed(state, weight), step, momentum) if momentum else step


@kernel("numpy", INEXACT)
def nag_update(
    weight: Array,
    grad: Array,
    state: Array | None,
    rate: float,
    decay: float,
    rescale: float,
    clip: float,
    momentum: float,
) -> None:
    slope = _slope(grad, weight, decay, rescale, clip)
    if momentum:
        slope = slope + _accumulate(_needed(state, weight), slope, momentum) * momentum
    weight -= slope * rate


@kernel("numpy", INEXACT)
def adam_update(
    weight: Array,
    grad: Array,
    mean: Array,
    variance: Array,
    rate: float,
    corrected_rate: float,
    decay: float,
    rescale: float,
    clip: float,
    beta1: float,
    beta2: float,
    epsilon: float,
    adamw: bool,
) -> None:
    slope = _slope(grad, weight, 0 if adamw else decay, rescale, clip)
    _approach(mean, slope, beta1)
    _approach(variance, slope * slope, beta2)
    if adamw:
        weight *= 1 - rate * decay
    weight -= mean / (np.sqrt(variance) + epsilon) * corrected_rate


@kernel("numpy", INEXACT)
def adagrad_update(
    weight: Array,
    grad: Array,
    history: Array,
    rate: float,
    decay: float,
    rescale: float,
    clip: float,
    epsilon: float,
) -> None:
    slope = _slope(grad, weight, decay, rescale, clip)
    history += slope * slope
    weight -= slope * rate / (np.sqrt(history) + epsilon)


@kernel("numpy", INEXACT)
def adadelta_update(
    weight: Array,
    grad: Array,
    slopes: Array,
    steps: Array,
    decay: float,
    rescale: float,
    clip: float,
    rho: float,
    epsilon: float,
) -> None:
    slope = _slope(grad, weight, decay, rescale, clip)
    _approach(slopes, slope * slope, rho)
    step = np.sqrt(steps + epsilon) / np.sqrt(slopes + epsilon) * slope
    _approach(steps, step * step, rho)
    weight -= step


@kernel("numpy", INEXACT)
def rmsprop_update(
    weight: Array,
    grad: Array,
    spread: Array,
    mean: Array | None,
    last: Array | None,
    rate: float,
    decay: float,
    rescale: float,
    clip: float,
    rho: float,
    momentum: float,
    epsilon: float,
    centered: bool,
) -> None:
    slope = _slope(grad, weight, decay, rescale, clip)
    if not centered:
        _approach(spread, slope * slope, rho)
        weight -= slope * rate / (np.sqrt(spread) + epsilon)
        return
    mean, last = _needed(mean, weight), _needed(last, weight)
    _approach(spread, slope * slope, rho)
    _approach(mean, slope, rho)
    weight -= _accumulate(last, slope * rate / np.sqrt(spread - mean * mean + epsilon), momentum)
