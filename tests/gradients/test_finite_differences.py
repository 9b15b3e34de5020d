"""Every op's gradient, against finite differences in float64."""

import zlib

import numpy as np
import pytest

import ndbridge
from ndbridge.gradients import rules
from ndbridge.ops import dispatch, registry

INDEX = np.array([[2, 0, 2], [1, 1, 0]])
MASK = INDEX > 0
M = (2, 3)
IMAGES = (2, 2, 5, 4)
CELL = [(3, 2, 2), (1, 2, 2)]


def gates(count):
    return [(2 * count, 2), (2 * count, 2), (2 * count,), (2 * count,)]


def method(name, *args):
    return lambda x, *rest: getattr(x, name)(*rest, *args)


def written(x, y):
    z = x * 2
    z[:, 1] = y
    z[MASK] *= 3
    return z.muli(z).rdivi(1)


def accumulated(x, y):
    total = x.manager.zeros(x.shape, x.dtype)
    total += x
    total[0] = total[1].duplicate() * y[0]
    return total


def twice(x, y):
    z = x * 2
    z[[1, 0, 1]] = y
    z[::-1, :1] = y[:, 0, :1]
    return z


def picked(x, y):
    z = x * 2
    z._assign_picked(INDEX[:, 0], 1, y)
    return z


POOLS = ("max_pool", "avg_pool")
TRANSFORMS = ("fft", "ifft", "rfft", "irfft")
FACTORS = [((3,), (3,)), ((3,), (2, 3, 2)), ((2, 2, 3), (3, 2)), ((2, 1, 2, 3), (3, 3, 2))]
ANALYTIC = """
    sqrt log log2 sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh square prod mean norm
    cum_sum
""".split()
UNARY = """
    duplicate neg abs square sqrt cbrt exp log log10 log2 gammaln erf erfinv sin cos tan asin
    acos atan sinh cosh tanh asinh atanh to_degrees to_radians sign floor ceil round trunc relu
    sigmoid soft_plus soft_sign softmax log_softmax leaky_relu elu selu gelu swish mish
    transpose diagonal flatten squeeze rotate90 diff sum prod mean max min cum_sum sort median
    norm normalize trace conj c_identity mp_allreduce_sum
"""
BINARY = "add sub mul div mod pow maximum minimum atan2 xlogy rsub"
WITH_ARGUMENTS = {
    "clip": (0.3, 0.6),
    "reshape": ((3, -1),),
    "broadcast": ((2, 2, 3),),
    "flip": (1,),
    "roll": (1,),
    "tile": ((2, 2),),
    "repeat": (2,),
    "pad": ((1, -1, 0, 2), 5),
    "expand_dims": (1,),
    "swap_axes": (0, 1),
    "split": (3, 1),
    "tile_to": ((6,),),
    "repeat_to": ((6,),),
    "take": (INDEX,),
    "gather": (INDEX, 1),
    "pick": (INDEX[:, 0],),
    "gather_nd": (INDEX % 2,),
    "boolean_mask": (MASK,),
    "sequence_mask": ([1, 2],),
    "cum_prod": (1,),
    "top_k": (2,),
    "percentile": (30,),
}
CASES = {
    **{name: (method(name), M) for name in UNARY.split()},
    **{name: (method(name), M, (3,)) for name in BINARY.split()},
    **{name: (method(name, *args), M) for name, args in WITH_ARGUMENTS.items()},
    **{
        f"{n} negative": (lambda x, n=n: getattr(x - 0.5, n)(), M)
        for n in "abs relu elu gelu cbrt".split()
    },
    **{f"{n} by axis": (method(n, 0, True), (3, 2, 2)) for n in "sum prod mean max min".split()},
    **{
        f"{n} of a scalar": (method(n), ()) for n in "sum prod max exp softmax sort cum_sum".split()
    },
    **{name: (method(name, 4), M) for name in TRANSFORMS},
    **{name: (method(name, (2, 4)), M) for name in ("fft2", "ifft2")},
    **{name: (method(name, 3, 2, 1, True), IMAGES) for name in POOLS},
    **{f"global_{name}_pool": (method(f"global_{name}_pool"), IMAGES) for name in ("max", "avg")},
    **{
        f"resize {m}": (method("resize", 3, 4, m), IMAGES)
        for m in ("nearest", "bilinear", "area", "bicubic")
    },
    "acosh": (lambda x: (x + 1).acosh(), M),
    "scalars": (lambda x: (2 / x - x**2) * 2**x, M),
    "to_type": (lambda x: x.to_type("float32").to_type("float64"), M),
    "index": (lambda x: [x[::-1, None, 1:], x[:, INDEX], x[MASK], x[1, 2], x[:0].sum()], M),
    "index of rows": (lambda x: [x[INDEX - 2], x[np.int8([1, 1]), :], x[INDEX[0] % 2, ...]], M),
    "gather_nd of rows": (method("gather_nd", INDEX[None] - 2), (2, 2, 2)),
    "take from the end": (method("take", -INDEX), M),
    "gather from a scalar": (method("gather", np.array([0, 0]), 0), ()),
    "gather of fewer rows": (method("gather", INDEX[:1], -1), M),
    "assignment of one element twice": (twice, M, (1, 3, 3)),
    "assignment": (written, M, (2,)),
    "assignment to a constant": (accumulated, M, (2,)),
    "put": (lambda x, y: x.put([5, 0], y), M, (2,)),
    "scatter": (lambda x, y: x.scatter(INDEX[:, :1], y, 1), M, (2, 1)),
    "where": (lambda x, y: x.where(MASK, y), M, (3,)),
    "concat": (lambda x, y: x.concat([y, x], 1), M, (2, 1)),
    "stack": (lambda x, y: x.stack([y], -1), M, M),
    "mat_mul": (method("mat_mul"), (2, 2, 3), (3,)),
    "dot": (method("dot"), M, (2, 3, 2)),
    "batch_dot": (method("batch_dot"), (2, 2, 3), (2, 3, 1)),
    "batch_mat_mul": (method("batch_mat_mul"), (2, 2, 3), (2, 3, 1)),
    "inverse": (lambda x: (x + 2 * np.eye(2)).inverse(), (2, 2)),
    "complex": (lambda x: (x.complex() * x.complex().conj().exp()).abs(), (3, 2)),
    "real": (lambda x: x.complex().real(), (3, 2)),
    "stft": (lambda x, window: x.stft(4, 2, True, window), (9,), (4,)),
    "prelu": (lambda x, alpha: (x - 0.5).prelu(alpha), M, (3,)),
    "linear": (method("linear"), (2, 2, 3), (4, 3), (4,)),
    "embedding": (lambda table: table.manager.create(INDEX).embedding(table), (3, 2)),
    "dropout": (method("dropout"), M),
    "layer_norm": (lambda x, g, b: x.layer_norm(3, g, b), M, (3,), (3,)),
    "batch_norm": (
        lambda x, g, b: x.batch_norm(np.zeros(2), np.ones(2), g, b, training=True),
        (3, 2, 2),
        (2,),
        (2,),
    ),
    "convolution": (method("convolution", 2, 1, 1, 2), IMAGES, (4, 1, 3, 2), (4,)),
    "convolution 1d": (method("convolution", 1, 0, 2), (1, 2, 6), (2, 2, 2), (2,)),
    "convolution 3d": (method("convolution"), (1, 1, 3, 3, 3), (2, 1, 2, 2, 2), (2,)),
    "deconvolution": (method("deconvolution", 2, 1, 1), (1, 2, 3), (2, 3, 3), (3,)),
    "lp_pool": (method("lp_pool", 2, 2), IMAGES),
    "global_lp_pool": (method("global_lp_pool", 3), (1, 2, 3)),
    "rnn": (lambda x, h, *p: x.rnn(h, p), *CELL, *gates(1)),
    "gru": (lambda x, h, *p: x.gru(h, p), *CELL, *gates(3)),
    "lstm": (lambda x, h, *p: x.lstm([h, h * 2], p), *CELL, *gates(4)),
    "rnn of two layers, both ways": (
        lambda x, h, *p: x.rnn(h, p, False, 2, "relu", bidirectional=True, batch_first=True),
        (2, 3, 4),
        (4, 2, 2),
        *[(2, 4), (2, 2)] * 4,
    ),
    "gru without biases": (lambda x, h, *p: x.gru(h, p, False), *CELL, *gates(3)[:2]),
    "lstm both ways": (
        lambda x, h, c, *p: x.lstm([h, c], p, bidirectional=True),
        (3, 2, 2),
        *[(2, 2, 2)] * 2,
        *gates(4) * 2,
    ),
    "batch_norm of the last axis": (
        lambda x, b: x.batch_norm(np.zeros(2), np.ones(2), None, b, -1, training=True),
        (3, 2, 2),
        (2,),
    ),
    "batch_norm to predict": (method("batch_norm"), (3, 2, 2), (2,), (2,), (2,), (2,)),
    "layer_norm of long rows": (method("layer_norm", (4, 5)), (2, 4, 5)),
    **{f"{n} of a large window": (method(n, (6, 6), 1), (1, 1, 7, 8)) for n in POOLS},
    **{f"{n} with gaps": (method(n, (2, 1), (3, 2)), IMAGES) for n in POOLS},
    **{f"{n} of a long window": (method(n, 35, 2), (1, 2, 40)) for n in POOLS},
    **{
        f"norm {order}": (lambda x, order=order: (x - 0.5).norm(order, 1), M)
        for order in (0, 0.5, 1, 3, -2, np.inf, -np.inf)
    },
    **{f"mat_mul {a} {b}": (method("mat_mul"), a, b) for a, b in FACTORS},
    **{f"{n} to {k}": (method(n, k, 0), (4, 2)) for n in TRANSFORMS for k in (-1, 3, 7)},
    **{f"complex {n}": (lambda z, n=n: getattr(z.complex(), n)(), (2, 2, 2)) for n in ANALYTIC},
    "complex arithmetic": (lambda z, x: (z.complex() * x / (z.complex() + 1)) ** 2, (3, 2), (3,)),
    "complex mat_mul": (lambda z: z.complex() @ z.complex(), (2, 2, 2)),
    "complex to real": (lambda z: z.complex().square().to_type("float32"), (3, 2)),
    "linear of a vector": (method("linear"), (3,), (3,), (2, 1)),
    "clip by arrays": (lambda x, low: x.clip(low * 0.6, low + 0.1), M, (3,)),
    "pad with an array": (lambda x, value: x.pad((1, 2), value), M, ()),
    "concat of an empty vector": (lambda x, y: x.concat([y, x], 1), M, (0,)),
    "cum_sum by axis": (method("cum_sum", -2), M),
    "gammaln negative": (lambda x: (x - 3).gammaln(), M),
    "transpose by axes": (method("transpose", (1, -1, 0)), (2, 3, 2)),
    "roll by axes": (method("roll", (1, -1), (0, 1)), M),
    "assignment to picked elements": (picked, M, (2,)),
    "interpolation": (method("interpolation", (3, 6)), IMAGES),
    "crop": (method("crop", 1, 0, 2, 1), IMAGES),
    "to_tensor": (lambda x: (x * 255).to_tensor(), (2, 2, 3)),
    "normalize_image": (method("normalize_image", [0.1, 0.2], [2, 3]), IMAGES),
    "random_color_jitter": (method("random_color_jitter", 0.5, 0.5, 0.5, 0.5), (2, 2, 3)),
}
NO_GRADIENT = {"unique"}


def scalar(function, arrays):
    """Returns a weighted sum of all that `function` returns."""
    ndbridge.set_random_seed(0)
    results = function(*arrays)
    total = 0
    for result in results if isinstance(results, list) else [results]:
        real = (result.real() if result.dtype.kind == "c" else result).to_type("float64")
        total = total + (real * np.cos(np.arange(real.size)).reshape(real.shape)).sum()
    return total


@pytest.mark.parametrize("name", CASES)
def test_a_gradient_agrees_with_finite_differences(manager, name):
    function, *shapes = CASES[name]
    rng = np.random.default_rng(zlib.crc32(name.encode()))
    values = [np.array(rng.uniform(0.1, 0.9, shape)) for shape in shapes]
    leaves = [manager.create(value).set_requires_gradient() for value in values]
    with ndbridge.GradientCollector() as collector:
        recorded = scalar(function, leaves)
        collector.backward(recorded)
    plain = [manager.from_buffer(value, semantics="borrow_mutable") for value in values]
    assert recorded.item() == pytest.approx(scalar(function, plain).item(), rel=1e-5, abs=1e-6)
    passes_float32 = (
        any(word in name for word in ("ft", "complex", "real", "to_t")) and "soft" not in name
    )
    step, tolerance = (1e-3, 2e-3) if passes_float32 else (1e-6, 1e-5)
    for value, leaf in zip(values, leaves, strict=True):
        expected = np.empty(value.shape)
        for at in np.ndindex(value.shape):
            sides = []
            for change in (step, -2 * step):
                value[at] += change
                sides.append(scalar(function, plain).item())
            value[at] += step
            expected[at] = (sides[0] - sides[1]) / (2 * step)
        np.testing.assert_allclose(leaf.get_gradient(), expected, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("name", CASES)
def test_a_gradient_is_the_same_for_strided_arrays(manager, name):
    function, *shapes = CASES[name]
    rng, found = np.random.default_rng(0), []
    values = [np.array(rng.uniform(0.1, 0.9, shape)) for shape in shapes]
    for lay_out in (np.array, lambda x: np.stack([x.T, x.T], -1)[..., 0].T):
        arrays = [manager.from_buffer(lay_out(x), semantics="borrow") for x in values]
        with ndbridge.GradientCollector() as collector:
            collector.backward(scalar(function, [x.set_requires_gradient() for x in arrays]))
        found.append(np.concatenate([np.ravel(x.get_gradient().tolist()) for x in arrays]))
    np.testing.assert_allclose(*found, rtol=1e-5, atol=1e-6)


def test_every_differentiable_primitive_has_a_rule():
    built_in = [op for op in dispatch.ops.values() if type(op) is dispatch.Op and op.differentiable]
    primitives = [op for op in built_in if (op.name, "composite") not in registry.kernels]
    assert {op.name for op in primitives if rules.find(op) is None} == NO_GRADIENT
