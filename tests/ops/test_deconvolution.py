"""The transposed convolution against its definition: each element adds a copy of the filters."""

import numpy as np
import pytest


def by_definition(x, weight, stride, padding, extra, dilation, groups):
    taps, per_group = np.array(weight.shape[2:]), weight.shape[1]
    spans = (np.array(x.shape[2:]) - 1) * stride + (taps - 1) * dilation + 1
    total = np.zeros((len(x), groups * per_group, *(spans + extra)))
    for channel, *place in np.ndindex(x.shape[1:]):
        first = channel // (x.shape[1] // groups) * per_group
        for tap in np.ndindex(*taps):
            at = np.multiply(place, stride) + np.multiply(tap, dilation)
            terms = np.outer(
                x[(slice(None), channel, *place)], weight[(channel, slice(None), *tap)]
            )
            total[(slice(None), slice(first, first + per_group), *at)] += terms
    return total[
        (..., *[slice(n, size - n) for n, size in zip(padding, spans + extra, strict=True)])
    ]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_deconvolution_follows_its_definition(manager, dtype):
    rng = np.random.default_rng(0)
    for _ in range(60):
        rank, groups, channels, filters = rng.integers(1, [4, 3, 3, 4]).tolist()
        sizes, taps, stride, dilation = rng.integers(1, 4, (4, rank))
        padding, extra = rng.integers(0, 4, (2, rank))
        padding = np.minimum(padding, ((sizes - 1) * stride + (taps - 1) * dilation + extra) // 2)
        x = rng.standard_normal((2, groups * channels, *sizes))
        weight = rng.standard_normal((groups * channels, filters, *taps))
        bias = rng.standard_normal(groups * filters)
        settings = [values.tolist() for values in (stride, padding, extra, dilation)]
        ours = [manager.create(values, dtype) for values in (x, weight, bias)]
        wanted = by_definition(x, weight, *settings, groups) + bias.reshape(-1, *[1] * rank)
        result = ours[0].deconvolution(*ours[1:], *settings, groups)
        np.testing.assert_allclose(np.asarray(result), wanted, atol=1e-5)


def test_the_layout_of_djls_block_gives_the_same(manager):
    x, weight = manager.arange(72.0).reshape(1, 4, 3, 6), manager.arange(48.0).reshape(4, 3, 2, 2)
    of_block = weight.reshape(2, 2, 3, 2, 2).swap_axes(1, 2).reshape(6, 2, 2, 2)
    results = [np.asarray(x.deconvolution(w, stride=2, groups=2)) for w in (weight, of_block)]
    np.testing.assert_array_equal(*results)


@pytest.mark.parametrize(
    ("shape", "weight", "settings", "message"),
    [
        ((1, 3, 4), (2, 2, 3), {}, "does not fit"),
        ((1, 3, 4), (3, 2, 0), {}, "does not fit"),
        ((1, 3, 4), (3, 2, 3), {"groups": 2}, "does not fit"),
        ((1, 3, 4), (3, 2, 3), {"padding": 3}, r"would have sizes \[0\]"),
        ((1, 3, 0), (3, 2, 3), {}, "would have sizes"),
        ((1, 3, 4), (3, 2, 3), {"stride": 2**31 - 1}, "would have sizes"),
    ],
)
def test_what_does_not_fit_is_refused(manager, shape, weight, settings, message):
    with pytest.raises(ValueError, match=message):
        manager.ones(shape).deconvolution(manager.ones(weight), **settings)
