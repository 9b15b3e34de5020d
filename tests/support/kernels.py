"""Compares a compiled kernel with NumPy's, in each build that can run here."""

import functools
import os

import numpy as np
import pytest
from threadpoolctl import ThreadpoolController

from ndbridge.kernels.native import library
from ndbridge.ops.registry import kernels

BUILDS = os.environ.get("TEST_KERNELS", "").split() or [
    library.path_of(name) for name in library.instruction_sets()
]
"""`make test-kernels` names its own, which have other widths and a sanitizer."""
THREADS = (1, 2, 5)
TAILS = (0, 1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 100)
"""Sizes on both sides of each width of vector."""
SPECIALS = (np.nan, np.inf, -np.inf, 0.0, -0.0)

needs_kernels = pytest.mark.skipif(not BUILDS, reason="no compiled kernels for this processor")
_load = functools.cache(library.load)
_pools = functools.cache(ThreadpoolController)


def each_build(threads=THREADS):
    """Has the compiled kernels run in each build, on each number of threads, and yields a label."""
    try:
        for path in BUILDS:
            for count in threads:
                library.use(_load(os.path.abspath(path)), count)
                yield f"{os.path.basename(path)} on {count} threads"
    finally:
        library.use(_load(library.path_of(library.instruction_set)), library.thread_count())


def floats(rng, shape, *, special=False, scale=1.0):
    """Returns normal float32 values in a random layout. If asked, a few are NaN, infinite or 0."""
    values = np.asarray(rng.standard_normal(shape, np.float32) * np.float32(scale))
    if special and values.size:
        for value in rng.choice(SPECIALS, rng.integers(1, 4)):
            values.flat[rng.integers(values.size)] = value
    return laid_out(rng, values)


def laid_out(rng, values):
    """Returns `values` in C order half the time, and else as a view that a kernel may not expect.

    One such view is a broadcast, which repeats the first slice along an axis.
    """
    choice = rng.integers(10) if values.ndim else 0
    axis = rng.integers(max(1, values.ndim))
    if choice == 5:
        order = rng.permutation(values.ndim)
        return values.transpose(order).copy().transpose(np.argsort(order))
    if choice == 6:
        return np.flip(np.flip(values, axis).copy(), axis)
    if choice == 7:
        return values.repeat(2, axis)[(slice(None),) * axis + (slice(None, None, 2),)]
    if choice == 8:
        return np.broadcast_to(values[(slice(None),) * axis + (slice(1),)], values.shape)
    if choice == 9:
        unaligned = np.empty(values.nbytes + 1, np.uint8)[1:].view(values.dtype)
        unaligned[:] = values.ravel()
        return unaligned.reshape(values.shape)
    return values


def compare(op, *args, rtol=1e-5, atol=1e-6, threads=THREADS, may_decline=False):
    """Checks the compiled kernel of `op` against NumPy's, which gets float32 arrays as float64.

    `atol` is a part of the largest finite result. NaN and infinity must be in the same places, and
    the arguments must stay as they were.
    """
    # On a busy machine, BLAS's threads make a product many times slower.
    with np.errstate(all="ignore"), _pools().limit(limits=1, user_api="blas"):
        wanted = _as_list(kernels[op, "numpy"].function(*map(_widened, args)))
    before = [(x, x.copy()) for x in args if isinstance(x, np.ndarray)]
    for build in each_build(threads):
        results = kernels[op, "native"].function(*args)
        case = f"{op}({', '.join(map(_described, args))}) in {build}"
        if results is NotImplemented:
            assert may_decline, f"{case} was left to NumPy"
            continue
        for got, want in zip(_as_list(results), wanted, strict=True):
            assert_close(got, want, rtol, atol, case)
    for argument, copy in before:
        np.testing.assert_array_equal(argument, copy, f"{op} changed an argument")


def assert_close(got, want, rtol=1e-5, atol=1e-6, case=""):
    """Checks a result against one in float64, with `atol` as a part of the largest finite value."""
    want = np.asarray(want)
    assert got.shape == want.shape, case
    if want.dtype.kind != "f":
        np.testing.assert_array_equal(got, want, case, strict=True)
        return
    assert got.dtype == np.float32, case
    with np.errstate(all="ignore"):
        want = want.astype(np.float32)
        margin = atol * np.abs(want[np.isfinite(want)]).max(initial=0)
        if not (np.isclose(got, want, rtol, margin, equal_nan=True)).all():
            np.testing.assert_allclose(got, want, rtol, margin, err_msg=case)


def _as_list(results):
    return list(results) if isinstance(results, list | tuple) else [results]


def _widened(value):
    is_single = isinstance(value, np.ndarray) and value.dtype == np.float32
    return value.astype(np.float64) if is_single else value


def _described(value):
    return f"{value.shape} by {value.strides}" if isinstance(value, np.ndarray) else repr(value)
