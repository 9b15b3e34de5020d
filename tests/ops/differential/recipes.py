"""Arguments for the methods where parameter types say too little.

A recipe takes an `Arguments` and the parameter types, and returns the receiver and the arguments.
It may return more arguments than an overload takes.
"""

import math

import jpype
import numpy as np

from ops.differential.arguments import SHAPES, Array
from support import djl

RECIPES = {}


def recipe(names):
    def register(function):
        RECIPES.update(dict.fromkeys(names.split(), function))
        return function

    return register


@recipe("reshape")
def reshape(a, kinds):
    x = a.array()
    return x, a.choice((-1,), (x.values.size,), x.values.shape[::-1], (2, -1), (1, -1, 1), ())


@recipe("broadcast")
def broadcast(a, kinds):
    x = a.array()
    grown = tuple(a.choice(3, -1) if size == 1 else size for size in x.values.shape)
    return x, a.choice(grown, (2, *grown), a.choice(*SHAPES))


@recipe("transpose")
def transpose(a, kinds):
    x = a.array()
    return x, a.choice(a.rng.permutation(x.values.ndim).tolist(), a.axes(x))


@recipe("tile repeat")
def repeat(a, kinds):
    x = a.array()
    counts = [a.between(0, 3) for _ in x.values.shape]
    options = {"long": a.between(0, 3), "long[]": counts, "int": a.axis(x)}
    options["Shape"] = tuple(2 * size for size in x.values.shape)[a.between(0, 1) :]
    return x, *(options[kind] for kind in kinds)


@recipe("split")
def split(a, kinds):
    x = a.array(a.choice((6,), (6, 6), (6, 6, 6)))
    cuts = sorted(a.between(0, 6) for _ in range(a.between(1, 3)))
    return x, cuts if kinds[0] == "long[]" else a.choice(1, 2, 3, 6), a.axis(x)


@recipe("pad")
def pad(a, kinds):
    return a.array(), tuple(a.between(-1, 2) for _ in range(a.choice(2, 2, 4, 3))), 1.0


@recipe("rotate90")
def rotate(a, kinds):
    return a.array(), a.between(-2, 5), a.choice([0, 1], [1, 0], [-1, 0], [0, 0])


@recipe("diagonal")
def diagonal(a, kinds):
    x = a.array()
    return x, a.between(-3, 3), a.axis(x), a.axis(x)


@recipe("diff")
def diff(a, kinds):
    x = a.array()
    return x, a.between(0, 3), a.axis(x)


@recipe("topK")
def top_k(a, kinds):
    """The elements differ, because PyTorch puts ties in no fixed order."""
    shape = a.choice(*SHAPES)
    values = a.rng.permutation(math.prod(shape)).reshape(shape)
    x = Array(values.astype(a.choice("float32", "int64", "uint8", "float16")))
    return x, a.between(0, 3), a.axis(x), a.choice(True, False), True


@recipe("percentile")
def percentile(a, kinds):
    x = a.array()
    return x, jpype.JDouble(a.choice(0, 30, 50, 100, 101)), [a.axis(x)]


@recipe("oneHot")
def one_hot(a, kinds):
    return (
        a.positions(a.choice(*SHAPES), 4),
        a.between(3, 5),
        *(a.by_type(k, None) for k in kinds[1:]),
    )


@recipe("matMul dot batchMatMul")
def product(a, kinds):
    pairs = [
        ((3,), (3,)),
        ((2, 3), (3, 4)),
        ((2, 3), (3,)),
        ((2, 2, 3), (2, 3, 2)),
        ((2, 0), (0, 2)),
    ]
    left, right = a.choice(*pairs, ((2, 1, 2, 3), (4, 3, 2)), ((2, 3), (2, 3)))
    x = a.array(left)
    return x, a.array(right, a.choice(x.values.dtype, x.values.dtype, None))


@recipe("inverse")
def inverse(a, kinds):
    values = a.floats(*a.choice((3, 3), (2, 3, 3))).values + 9 * np.eye(3)
    return (a.choice(Array(values), Array(values.astype("f4"), True), Array(np.zeros((2, 2)))),)


@recipe("take put")
def take(a, kinds):
    x = a.array()
    index = Array(a.rng.permutation(x.values.size + 1)[:4])
    return x, index, a.array(index.values.shape, x.values.dtype)


@recipe("gather scatter")
def gather(a, kinds):
    x = a.array(a.choice((5,), (2, 3), (2, 3, 4)))
    axis = a.between(-x.values.ndim, x.values.ndim - 1)
    order = a.rng.random(x.values.shape).argsort(axis)
    index = Array(order[tuple(slice(a.between(1, 3)) for _ in order.shape)] + a.choice(0, 0, 0, 1))
    value = a.array(x.values.shape, x.values.dtype)
    return (x, index, axis) if len(kinds) == 2 else (x, index, value, axis)


@recipe("gatherNd")
def gather_nd(a, kinds):
    return a.array((2, 3, 4)), Array(a.rng.integers(0, 2, (a.between(1, 3), 2, 2)))


@recipe("booleanMask")
def boolean_mask(a, kinds):
    x = a.array(a.choice((5,), (2, 3), (2, 3, 4)))
    axis = a.between(0, x.values.ndim - 1) if len(kinds) == 2 else 0
    return x, a.array(x.values.shape[axis:], "bool"), axis


@recipe("where")
def where(a, kinds):
    x = a.array()
    return x, a.array(x.values.shape, "bool"), a.array(x.values.shape)


@recipe("set")
def assign(a, kinds):
    x = a.array()
    first = a.index(x) if kinds[0] == "NDIndex" else a.array(x.values.shape, "bool")
    value = a.array(a.choice((), (1,), x.values.shape[-1:]), x.values.dtype)
    return x, first, value if kinds[1] == "NDArray" else jpype.JInt(3)


@recipe("get getScalar")
def get(a, kinds):
    x = a.array()
    fixed = [a.between(-size, size) for size in x.values.shape[: a.between(1, 4)]] or [0]
    chosen = a.choice(a.positions((2, 2), 2), a.array(x.values.shape[:1], "bool"))
    return x, {"NDIndex": a.index(x), "long[]": fixed, "NDArray": chosen}[kinds[0]]


@recipe("fft ifft rfft irfft")
def fft(a, kinds):
    x = a.array(a.choice((8,), (3, 6)), a.choice("float32", "complex64", "int32"), special=False)
    return x, a.choice(4, 8, 9, 0), a.axis(x)


@recipe("fft2 ifft2")
def fft2(a, kinds):
    x = a.array((2, 4, 3), a.choice("float32", "complex64"), special=False)
    return x, [a.between(2, 5), a.between(2, 5)], a.choice([0, 1], [-1, 0])


@recipe("stft")
def stft(a, kinds):
    flags = [a.choice(True, False) for _ in range(3)]
    signal = a.floats(*a.choice((40,), (2, 33)))
    return signal, 8, a.between(1, 5), flags[0], a.floats(8), *flags[1:]


@recipe("complex real")
def complex_parts(a, kinds):
    return (Array(a.array(a.choice((2,), (3, 2), (3,)), a.choice("float32", "complex64")).values),)


def _window(a):
    rank = a.between(1, 3)
    x = a.floats(2, 4, *(a.between(4, 7) for _ in range(rank)))
    return x, lambda low, high: tuple(a.between(low, high) for _ in range(rank))


@recipe("maxPool avgPool")
def pool(a, kinds):
    x, sizes = _window(a)
    return x, sizes(1, 4), sizes(1, 3), sizes(0, 1), a.choice(True, False), a.choice(True, False)


@recipe("lpPool")
def lp_pool(a, kinds):
    x, sizes = _window(a)
    x = Array(np.abs(x.values))
    return x, a.choice(1.0, 2.0, 3.0), sizes(1, 3), sizes(1, 3), sizes(0, 0), a.choice(True, False)


@recipe("globalMaxPool globalAvgPool globalLpPool")
def global_pool(a, kinds):
    return _window(a)[0], 2.0


@recipe("convolution")
def convolution(a, kinds):
    x, sizes = _window(a)
    groups = a.choice(1, 2, 4, 3)
    weight, bias = a.floats(4, 4 // groups, *sizes(1, 3)), a.choice(a.floats(4), None)
    return x, x, weight, bias, sizes(1, 2), sizes(0, 2), sizes(1, 2), groups


@recipe("linear")
def linear(a, kinds):
    x = a.floats(*a.choice((3,), (2, 3), (2, 4, 3), (2, 4), (0, 3)))
    return x, x, a.floats(5, 3), a.choice(a.floats(5), None)


@recipe("embedding")
def embedding(a, kinds):
    x = Array(a.rng.integers(0, 6, a.choice(*SHAPES)).astype(a.choice("int32", "int64")))
    return x, x, a.floats(5, 3), jpype.JClass("ai.djl.ndarray.types.SparseFormat").DENSE


@recipe("dropout")
def dropout(a, kinds):
    x = a.floats(2, 3)
    return x, x, *a.choice((1.0, True), (0.0, True), (0.5, False), (1.5, True))


@recipe("layerNorm")
def layer_norm(a, kinds):
    x, inner = a.floats(2, 3, 4), a.choice((4,), (3, 4), (3,))
    return x, x, inner, a.floats(*inner), a.floats(*inner), 1e-5


@recipe("batchNorm")
def batch_norm(a, kinds):
    x = a.floats(*a.choice((5, 3), (4, 3, 3), (2, 3, 3, 3), (1, 3)))
    statistics = a.floats(3), Array(np.abs(a.floats(3).values) + 0.1), a.floats(3), a.floats(3)
    return x, x, *statistics, a.between(1, x.values.ndim - 1), 0.9, 1e-5, a.choice(True, False)


def _recurrent(gates):
    def draw(a, kinds):
        layers, directions, biases = a.between(1, 2), a.between(1, 2), a.choice(True, False)
        params = []
        for run in range(layers * directions):
            width = 3 if run < directions else 2 * directions
            shapes = [(2 * gates, width), (2 * gates, 2), (2 * gates,), (2 * gates,)]
            params += [Array(a.floats(*s).values / 4) for s in shapes[: 4 if biases else 2]]
        x, states = a.floats(4, 4, 3), [a.floats(layers * directions, 4, 2) for _ in range(2)]
        activations = jpype.JClass("ai.djl.nn.recurrent.RNN$Activation").values()
        activation = [a.choice(*activations)] if gates == 1 else []
        rest = 0.0, False, directions == 2, a.choice(True, False)
        return x, x, states if gates == 4 else states[0], params, biases, layers, *activation, *rest

    return draw


RECIPES.update(rnn=_recurrent(1), gru=_recurrent(3), lstm=_recurrent(4))


@recipe("resize toTensor crop")
def image(a, kinds):
    shape = (*a.choice((), (2,)), a.between(1, 90), a.between(1, 90), a.choice(1, 3))
    x = Array(a.rng.integers(60, 200, shape).astype(a.choice("float32", "float64", "uint8")))
    if len(kinds) == 4:
        return x, *(a.between(0, 30) for _ in kinds)
    return x, a.between(1, 100), a.between(1, 100), a.between(0, 3)


@recipe("interpolation")
def interpolation(a, kinds):
    return a.floats(2, 3, 5, 6), [a.between(1, 9), a.between(1, 9)], a.between(0, 3), False


@recipe("normalize")
def normalize(a, kinds):
    if kinds[:1] == ["float[]"]:
        return a.array(a.choice((3, 2, 2), (2, 3, 2, 2))), [0.1, 0.2, 0.3], [0.5, 2.0, 3.0]
    x = a.array()
    return x, a.choice(1.0, 2.0, 3.0), a.axis(x), 1e-12


@recipe("norm")
def norm(a, kinds):
    x = a.array()
    order = [a.choice(1, 2, 3, 0)] if kinds[:1] == ["int"] else []
    return x, *order, *(a.by_type(kind, x) for kind in kinds[len(order) :])


@recipe("multiBoxPrior")
def multi_box_prior(a, kinds):
    def floats(*values):
        return jpype.JClass("java.util.ArrayList")([jpype.JFloat(value) for value in values])

    steps = floats(*a.choice((-1, -1), (0.2, 0.3)))
    x = a.floats(1, 3, a.between(1, 4), a.between(1, 4))
    return x, floats(0.2, 0.4), floats(1, 2, 0.5), steps, floats(0.5, 0.25), False


@recipe("arange")
def arange(a, kinds):
    whole = kinds[0] == "int"
    bounds = [a.between(-4, 6) if whole else a.between(-8, 12) / 2 for _ in range(3)]
    return None, *bounds, djl.data_type(a.choice("int32", "int64") if whole else "float64")


@recipe("eye linspace hanningWindow zeros ones full")
def creation(a, kinds):
    sizes = (a.between(-1, 5) if k in ("int", "long") else a.by_type(k, None) for k in kinds)
    return None, *sizes
