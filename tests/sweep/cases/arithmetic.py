"""Ops on each element, broadcasting, products and dtypes."""

import itertools

import paddle
from paddle.nn import functional as F  # noqa: N812

from sweep.case import Case, Input, given
from sweep.cases.pictures import PICTURE, C, conv, on

_UNARY = (
    "abs acos asin atan ceil cos cosh erf exp expm1 floor isfinite isinf isnan log log10 log1p "
    "log2 reciprocal round rsqrt sign sin sinh sqrt square tan trunc"
)
# In float64 ONNX Runtime lacks these, so a model that has one runs on Paddle.
_ONLY_FLOAT32 = "acos asin atan cosh erf sinh tan".split()
_BINARY = (
    "add subtract multiply divide floor_divide remainder pow maximum minimum equal not_equal "
    "greater_than greater_equal less_than less_equal logical_and logical_or logical_xor"
)


def _elements():
    for name, dtype in itertools.product(_UNARY.split(), ("float32", "float64")):
        if dtype == "float64" and name in _ONLY_FLOAT32:
            continue
        feed = (given((7,), dtype=dtype),)
        yield Case(f"{name} of {dtype}", on(getattr(paddle, name)), feed, dtype == "float32")
    for name in "celu log_sigmoid softsign".split():
        yield Case(name, on(getattr(F, name)), (given((3, 5)),))
    score = on(lambda x: F.sigmoid(x - 30).log())
    yield Case("the logarithm of a small sigmoid", score, (given((3, 5), between=(-9, 9)),), False)
    yield Case("log1p of a square", on(lambda x: (x * x).log1p()), (given((5, 9)),), False)
    signed = {"between": (-8, 9)}
    for name, dtype in itertools.product(_BINARY.split(), ("float32", "int32", "int64")):
        left = given((3, 5), (3, 1), dtype=dtype, **(signed if "int" in dtype else {}))
        right = given((3, 5), (1, 5), dtype=dtype)
        for sign in (1, -1) if name in ("divide", "floor_divide", "remainder") else (1,):
            function = getattr(paddle, name)
            yield Case(
                f"{name} of {dtype}" + ", negated" * (sign < 0),
                lambda w, x, y, f=function, s=sign: f(x, y if s > 0 else -y),
                (left, right),
            )
    yield Case("atan2", lambda w, x, y: paddle.atan2(x, y), (given((3, 5)),) * 2)
    for dtype in ("bool", "int32"):
        pair = (given((3, 5), dtype=dtype),) * 2
        yield Case(f"bitwise of {dtype}", lambda w, x, y: [x & y, x | y, x ^ y, ~x], pair)
        yield Case(f"logical_not of {dtype}", on(paddle.logical_not), pair[:1])
        yield Case(f"where of {dtype}", lambda w, x, y: paddle.where(x == y, x, ~y), pair)
    for dtype in ("int32", "int64"):
        for name, op in {
            "scale": on(paddle.scale, 3.0, -2.0),
            "clip": on(paddle.clip, -2, 4),
            "clip below": on(paddle.clip, 0),
            "power": lambda w, x: x**2,
            "pow": lambda w, x: [paddle.pow(x, n) for n in range(6)],
            "abs and sign": lambda w, x: [paddle.abs(x), paddle.sign(x)],
            "floor_divide by a number": lambda w, x: [x // 3, x % 3],
            "true division": lambda w, x: x / 2,
        }.items():
            yield Case(f"{name} of {dtype}", op, (given((3, 5), dtype=dtype, **signed),))
    dtypes = "bool uint8 int8 int32 int64 float16 float32 float64".split()
    for dtype in dtypes:
        feed = (given((3, 5), dtype=dtype, between=(0, 9)),)
        yield Case(f"cast of {dtype}", lambda w, x: [x.astype(to) for to in dtypes], feed)
    x, y = given((2, 3, 4)), given((2, 4, 5))
    yield Case("bmm", lambda w, x, y: paddle.bmm(x, y), (x, y))
    yield Case("einsum", lambda w, x, y: paddle.einsum("bij,bjk->bki", x, y), (x, y))
    yield Case("dot", lambda w, x, y: paddle.dot(x, y), (given((3, 5)),) * 2)
    yield Case("clip between tensors", lambda w, x: paddle.clip(x, w(1) - 1, w(1) + 1), (x,))
    yield Case("masked_fill", lambda w, x: paddle.masked_fill(x, x > 0, -1e4), (x,))
    yield Case("in place", lambda w, x: (x * 2).add_(x).scale_(3.0).clip_(0).reshape_([-1]), (x,))


def _pair(name, function, shapes, dtype="float32"):
    """Returns a case of two inputs whose sizes are all left open."""
    inputs = tuple(given(*each, dtype=dtype) for each in zip(*shapes, strict=True))
    return Case(name, function, inputs, tries_bad_inputs=len(shapes[0][0]) < 3)


def _broadcasts():
    def shapes(*ranks):
        left, right = (
            [*itertools.product(*[(size, 1) for size in (2, 3, 3, 5)[4 - rank :]])]
            for rank in ranks
        )
        return list(itertools.product(left, right))

    binary = {"add": paddle.add, "multiply": paddle.multiply}
    binary |= {"subtract": paddle.subtract, "divide": paddle.divide}
    for (name, op), ranks in itertools.product(
        binary.items(), [(0, 0), (1, 0), (1, 1), (2, 2), (3, 1), (1, 3), (4, 2), (4, 3), (4, 4)]
    ):
        yield _pair(f"{name} of ranks {ranks}", lambda w, x, y, f=op: f(x, y), shapes(*ranks))
    for name, op in binary.items():
        sizes = [(2, C, 6, 8), (2, C, 1, 1), (1, C, 6, 1), (1, C, 1, 8)]
        lefts, rights = zip(*itertools.product(sizes, [*sizes, (2, 1, 6, 8)]), strict=True)
        inputs = (Input(PICTURE.declared, lefts), Input((-1,) * 4, rights))
        yield Case(f"{name} to a convolution", lambda w, x, y, f=op: f(conv(w, x), y), inputs)
        if name != "divide":  # Near zero, a divisor's rounding decides the answer.
            yield Case(f"{name} a convolution", lambda w, x, y, f=op: f(y, conv(w, x)), inputs)


def _products():
    batches = {2: [()], 3: [(2,), (1,)], 4: [(2, 3), (1, 3), (2, 1), (1, 1)]}
    for ranks, flips in itertools.product(
        [(2, 2), (3, 2), (2, 3), (3, 3), (4, 2), (4, 3), (3, 4), (4, 4)],
        itertools.product((False, True), repeat=2),
    ):
        shapes = [
            ((*a, *((k, m) if flips[0] else (m, k))), (*b, *((n, k) if flips[1] else (k, n))))
            for m, k, n in [(3, 4, 5), (1, 1, 1), (4, 4, 4), (1, 17, 2)]
            for a, b in itertools.product(batches[ranks[0]], batches[ranks[1]])
        ]
        name = f"matmul of ranks {ranks}, transposed {flips}"
        yield _pair(name, lambda w, x, y, f=flips: paddle.matmul(x, y, *f), shapes)
    for shapes in [((4,), (4,)), ((3, 4), (4,)), ((4,), (2, 4, 3))]:
        yield _pair(f"matmul of {shapes}", lambda w, x, y: paddle.matmul(x, y), [shapes])


def _dtypes():
    shapes = [((2, 3), (2, 3)), ((1, 1), (2, 3)), ((0, 3), (1, 3))]
    arithmetic = {
        "sum times three": lambda w, x, y: (x + y) * 3,
        "product": lambda w, x, y: x * y - y,
        "matmul": lambda w, x, y: paddle.matmul(x, y, transpose_y=True) + 1,
        "moves": lambda w, x, y: paddle.concat([x.flatten(), y.t().reshape([-1])]),
        "beside floats": lambda w, x, y: [x.astype("float32") * w(1) + w(1), x * y + y],
    }
    for dtype, (name, op) in itertools.product(("int32", "int64", "float64"), arithmetic.items()):
        yield _pair(f"{name} of {dtype}", op, shapes, dtype)
    for dtype in "bool int8 uint8 int16 float16".split():
        yield _pair(
            f"reshape of {dtype}", lambda w, x, y: [x.reshape([-1]), y.reshape([-1])], shapes, dtype
        )
    pixels = (Input(PICTURE.declared, PICTURE.shapes, "uint8"),)
    yield Case("pixels of uint8", lambda w, x: conv(w, x.astype("float32") / 255), pixels)
    ids = (Input((-1, -1), ((2, 5), (1, 1), (0, 3)), "int64"),)
    yield Case("embedding", lambda w, x: F.embedding(x, w(9, 4)) @ w(4, 3) + w(3), ids)
    for rank in (0, 1, 2, 3, 5):
        feed = (Input((-1,) * rank, ((2, 3, 1, 4, 5)[:rank], (1,) * rank)),)
        for name in "relu sigmoid gelu softmax swish".split():
            yield Case(f"{name} of rank {rank}", on(getattr(F, name)), feed)
        yield Case(f"scale of rank {rank}", lambda w, x: (x * 2 + 1).reshape([-1]), feed)


def cases():
    return [*_elements(), *_broadcasts(), *_products(), *_dtypes()]
