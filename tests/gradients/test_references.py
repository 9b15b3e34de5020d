"""Each rule against DJL's PyTorch engine, or Paddle where that engine lacks the op.

Finite differences say nothing at a kink, so here the inputs also tie, are zero, and are empty.
"""

import functools

import jpype
import numpy as np
import pytest

import ndbridge
from ndbridge.kernels.paddle.loader import import_paddle
from support import djl

M, ROW, IMAGES = (2, 3), (3,), (2, 2, 6, 7)
INDEX = np.array([[2, 0, 2], [1, 1, 0]])
INPUTS = {
    "plain": lambda rng, shape: rng.uniform(-2, 2, shape),
    "ties": lambda rng, shape: rng.integers(-1, 2, shape).astype(float),
    "views": lambda rng, shape: rng.uniform(0.1, 0.9, shape[::-1]),
    "empty": lambda rng, shape: np.empty([0 if shape == M and n == 2 else n for n in shape]),
}


def ints(*values):
    return jpype.JArray(jpype.JInt)(values)


def ex(x):
    return x.getNDArrayInternal()


def index(x, values=INDEX):
    return djl.create(x.getManager(), values[: x.getShape().get(0)])


def call(name, *args):
    return lambda x, *rest: getattr(x, name)(*rest, *args)


def layer(name, *args):
    def apply(x, *rest):
        shaped = (djl.shape(*arg) if type(arg) is tuple else arg for arg in args)
        return getattr(ex(x), name)(*[x] * bool(rest), *rest, *shaped)

    return apply


def assigned(x, y):
    z = x.mul(2)
    z.set(jpype.JClass("ai.djl.ndarray.index.NDIndex")(":, 1:"), y.get("1:"))
    return z


def picked(x):
    rows = jpype.JClass("ai.djl.ndarray.index.NDIndex")().addAllDim()
    return x.get(rows.addPickDim(index(x, INDEX[:, :1])))


def batch_norm(x, gamma, beta):
    mean, variance = (djl.create(x.getManager(), np.full(2, n)) for n in (0.0, 1.0))
    return ex(x).batchNorm(x, mean, variance, gamma, beta, 1, 0.9, 1e-3, True)


def recurrent(name, *activation):
    def apply(x, state, *params):
        first = djl.ndlist(state, state.mul(2)) if name == "lstm" else state
        kinds = jpype.JClass("ai.djl.nn.recurrent.RNN").Activation
        options = [True, 1, *map(kinds.valueOf, activation), 0.0, True, False, False]
        return getattr(ex(x), name)(x, first, djl.ndlist(*params), *options)

    return apply


def cell(gates):
    return (3, 2, 2), (1, 2, 2), (2 * gates, 2), (2 * gates, 2), (2 * gates,), (2 * gates,)


UNARY = """
    neg abs sign square floor ceil round trunc sqrt exp log log10 log2 erf erfinv sin cos
    tan asin acos atan sinh cosh tanh transpose sum mean prod flatten
"""
PYTORCH = {
    **{name: (call(name), M) for name in UNARY.split()},
    **{name: (call(name), M, ROW) for name in "add sub mul div pow maximum minimum atan2".split()},
    **{name: (layer(name), M) for name in "relu sigmoid softPlus gelu selu".split()},
    **{name: (call(name, 1), M) for name in "softmax logSoftmax cumSum".split()},
    **{name: (call(name), (4, 3)) for name in ("max", "min")},
    **{f"{n} by axis": (lambda x, n=n: getattr(x, n)(ints(1)), M) for n in ("sum", "mean", "prod")},
    **{f"norm {n}": (lambda x, n=n: x.norm(n, ints(1), False), M) for n in (1, 2, 3)},
    **{f"pow {n}": (call("pow", n), M) for n in (0, 1, 2, 3)},
    "mod": (lambda x, y: x.mod(y.abs().add(0.7)), M, ROW),
    "clip": (call("clip", 0, 1), M),
    "cumProd": (call("cumProd", 1), (6, 4)),
    "reshape": (lambda x: x.reshape(djl.shape(x.size(), 1)), M),
    "broadcast": (lambda x: x.broadcast(djl.shape(2, 2, 3)), ROW),
    "get": (call("get", ":, 1:"), M),
    "flip": (lambda x: x.flip(ints(1)), M),
    "tile": (lambda x: x.tile(jpype.JArray(jpype.JLong)([2, 2])), M),
    "repeat": (lambda x: x.repeat(1, 2), M),
    "pad": (lambda x: x.pad(djl.shape(1, 2), 5), M),
    "concat": (call("concat", 1), M, M),
    "sort": (call("sort", 1), M),
    "take": (lambda x: x.take(index(x)), M),
    "gather": (lambda x: x.gather(index(x), 1), M),
    "pick": (picked, M),
    "set": (assigned, M, ROW),
    "where": (lambda x, y: ex(x).where(x.gt(0), y), M, M),
    "matMul": (call("matMul"), M, (2, 3, 2)),
    "inverse": (lambda x: x.add(djl.create(x.getManager(), 5 * np.eye(3))).inverse(), (3, 3)),
    "linear": (layer("linear"), M, (4, 3), (4,)),
    "layerNorm": (lambda x, g, b: ex(x).layerNorm(x, djl.shape(3), g, b, 0.1), M, ROW, ROW),
    "batchNorm": (batch_norm, IMAGES, (2,), (2,)),
    "convolution": (layer("convolution", (1, 1), (1, 2), (2, 1), 1), IMAGES, (3, 2, 2, 3), ROW),
    "groups": (layer("convolution", (2, 1), (1, 0), (1, 1), 2), IMAGES, (4, 1, 3, 3), (4,)),
    "maxPool": (layer("maxPool", (2, 2), (2, 2), (0, 0), False), IMAGES),
    "maxPool overlapping": (layer("maxPool", (3, 3), (2, 2), (1, 1), True), IMAGES),
    "maxPool large": (layer("maxPool", (6, 6), (1, 1), (0, 0), False), IMAGES),
    "avgPool": (layer("avgPool", (3, 3), (2, 2), (1, 1), True, True), IMAGES),
    "rnn": (recurrent("rnn", "RELU"), *cell(1)),
    "gru": (recurrent("gru"), *cell(3)),
    "lstm": (recurrent("lstm"), *cell(4)),
}


def weights_for(shape):
    return np.cos(np.arange(np.prod(shape, dtype=int))).reshape(shape)


def djl_gradients(manager, function, values, transposes):
    leaves = [djl.create(manager, value) for value in values]
    for leaf in leaves:
        leaf.setRequiresGradient(True)
    with manager.getEngine().newGradientCollector() as collector:
        results = function(*[x.transpose() if transposes else x for x in leaves])
        results = results if hasattr(results, "head") else [results]
        terms = [
            x.mul(djl.create(manager, weights_for(tuple(x.getShape().getShape())))).sum()
            for x in results
        ]
        collector.backward(functools.reduce(lambda a, b: a.add(b), terms))
    return [djl.read(leaf.getGradient()) for leaf in leaves]


@pytest.mark.parametrize("name", PYTORCH)
def test_a_gradient_is_that_of_the_pytorch_engine(jmanager, torch_manager, name):
    function, *shapes = PYTORCH[name]
    for kind, draw in INPUTS.items():
        rng = np.random.default_rng(0)
        values = [draw(rng, shape) for shape in shapes]
        found = (
            djl_gradients(m, function, values, kind == "views") for m in (jmanager, torch_manager)
        )
        for ours, theirs in zip(*found, strict=True):
            np.testing.assert_allclose(ours, theirs, rtol=1e-5, atol=1e-6, err_msg=kind)


def same_name(name, *args):
    return lambda x: getattr(x, name)(*args), lambda paddle, x: getattr(paddle, name)(x, *args)


def spectrum(name):
    return (
        lambda x: getattr(x, name)(4).real(),
        lambda paddle, x: paddle.as_real(getattr(paddle.fft, name)(x, 4)),
    )


PADDLE = {
    **{name: same_name(name) for name in ("asinh", "atanh", "diagonal")},
    **{name: spectrum(name) for name in ("fft", "ifft", "rfft")},
    "to_type": (lambda x: x.to_type("float32") * 1, lambda paddle, x: x.astype("float32")),
    "duplicate": (lambda x: x.duplicate(), lambda paddle, x: x.clone()),
    "roll": same_name("roll", 1, 1),
    "acosh": (lambda x: (x + 1).acosh(), lambda paddle, x: paddle.acosh(x + 1)),
    "cbrt": (lambda x: x.cbrt(), lambda paddle, x: x ** (1 / 3)),
    "gammaln": (lambda x: (x * 9 - 4).gammaln(), lambda paddle, x: paddle.lgamma(x * 9 - 4)),
    "xlogy": (lambda x: x.xlogy(x[0]), lambda paddle, x: x * paddle.log(x[0])),
    "irfft": (
        lambda x: x.reshape(3, 2).complex().conj().irfft(4),
        lambda paddle, x: paddle.fft.irfft(paddle.as_complex(x.reshape([3, 2])).conj(), 4),
    ),
    "ties by axis": (
        lambda x: x.minimum(0.3).max(1),
        lambda paddle, x: paddle.clip(x, max=0.3).amax(1),
    ),
    "gather_nd": (
        lambda x: x.gather_nd(INDEX % 2),
        lambda paddle, x: paddle.gather_nd(x, paddle.to_tensor(INDEX.T % 2)),
    ),
    "embedding": (
        lambda x: x.manager.create(INDEX % 2).embedding(x),
        lambda paddle, x: paddle.nn.functional.embedding(paddle.to_tensor(INDEX % 2), x),
    ),
    "scatter": (
        lambda x: x.scatter(INDEX[:, :1], x[:, :1] * 2, 1),
        lambda paddle, x: x.put_along_axis(paddle.to_tensor(INDEX[:, :1]), x[:, :1] * 2, 1),
    ),
    "put": (
        lambda x: x.put([5, 0], x[0, 1:]).flatten(),
        lambda paddle, x: x.flatten().put_along_axis(paddle.to_tensor([5, 0]), x[0, 1:], 0),
    ),
    "interpolation": (
        lambda x: x[None, None].interpolation((4, 5)),
        lambda paddle, x: paddle.nn.functional.interpolate(x[None, None], (4, 5), mode="bilinear"),
    ),
}


@pytest.mark.parametrize("name", PADDLE)
def test_a_gradient_is_that_of_paddle(manager, name):
    paddle, (ours, theirs) = import_paddle("This test needs"), PADDLE[name]
    values = np.random.default_rng(0).uniform(0.1, 0.9, M)
    tensor = paddle.to_tensor(values, stop_gradient=False)
    result = theirs(paddle, tensor)
    weights = weights_for(result.shape)
    (result * paddle.to_tensor(weights, result.dtype)).sum().backward()
    leaf = manager.create(values).set_requires_gradient()
    with ndbridge.GradientCollector() as collector:
        collector.backward(ours(leaf) * weights)
    np.testing.assert_allclose(leaf.get_gradient(), tensor.grad.numpy(), rtol=1e-5, atol=1e-6)
