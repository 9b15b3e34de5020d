"""Ops that make, move, pick and reduce elements."""

import itertools

import paddle
from paddle.nn import functional as F  # noqa: N812

from sweep.case import Case, given
from sweep.cases.pictures import on

BLOCK = given((4, 5, 6), (2, 3, 2))


def ids(*shape, end, dtype="int64"):
    last = [len(shape) - 1] if len(shape) > 1 and shape[-1] < 3 else []
    return given(shape, dtype=dtype, between=(0, end), fixed=last)


def number(low, end):
    return given((1,), dtype="int64", between=(low, end), fixed=[0])


def set_item(x, index, value):
    return paddle.static.setitem(x * 1, index, value) if _is_static() else _set(x * 1, index, value)


def _is_static():
    return not paddle.in_dynamic_mode()


def _set(x, index, value):
    x[index] = value
    return x


def size(x, axis):
    return paddle.shape(x)[axis]


MOVES = {
    "reshape with a size": lambda w, x: x.reshape([size(x, 2), 0, -1]),
    "flatten the middle": lambda w, x: x.unsqueeze(0).flatten(1, -2),
    "flatten a number": lambda w, x: x.sum().flatten(),
    "squeeze a wide axis": lambda w, x: x[:1].reshape([1, -1, 2]).squeeze([0, -1]) * 1,
    "unsqueeze twice": on(paddle.unsqueeze, [0, -1, 2]),
    "unstack": lambda w, x: paddle.unstack(x[:2].reshape([2, -1])),
    "unbind": lambda w, x: paddle.unbind(x[:, :2].reshape([-1, 2, 1]), 1),
    "split by sizes": lambda w, x: paddle.split(x, [1, size(x, 2) - 1], -1),
    "split in two": on(paddle.split, 2, 0),
    "slices": lambda w, x: [x[1:, -2:], x[..., :-1], x[:, 9:], x[-1], x[0, 1, -1], x[:, -9:2]],
    "steps": lambda w, x: [x[::2], x[:, ::-1], x[1, 4:0:-2], x[:, -2::-1], x[..., 1::3]],
    "slice to a size": lambda w, x: x[:, : size(x, 0) - 1],
    "expand to more axes": lambda w, x: x[:, :1].expand([2, -1, size(x, 0), -1]),
    "expand_as": lambda w, x: x[0, :1].expand_as(x),
    "broadcast_tensors": lambda w, x: paddle.broadcast_tensors([x[:1], x[:, :1]]),
    "tile to more axes": on(paddle.tile, [2, 1, 1, 2]),
    "tile the last axis": lambda w, x: paddle.tile(x, [size(x, 0)]),
    "flip": on(paddle.flip, [0, -1]),
    "roll": lambda w, x: [paddle.roll(x, (1, -7), (0, 2)), paddle.roll(x, 3)],
    "repeat_interleave": on(paddle.repeat_interleave, 2, 1),
    "triangles": lambda w, x: [paddle.tril(x), paddle.triu(x, 1), paddle.tril(x > 0, -1)],
    "numel": lambda w, x: paddle.numel(x),
    "meshgrid": lambda w, x: paddle.meshgrid(x[0, 0], x[:, 1, 0]),
    "arange": lambda w, x: [
        paddle.arange(size(x, 0)),
        paddle.arange(0.5, size(x, 1).astype("float32"), 0.75, "float32"),
        paddle.arange(size(x, 2), 0, -2, "int32"),
    ],
    "linspace": lambda w, x: [paddle.linspace(-1, 2, size(x, 1)), paddle.linspace(3, 9, 1)],
    "eye": lambda w, x: x[0, :2, :2] + paddle.eye(2),
    "fills": lambda w, x: [
        paddle.full([size(x, 0), 2], -float("inf")),
        paddle.full([2], x[0, 0, 0]),
        paddle.full([2], 2**40 + 1, "int64"),
        paddle.zeros_like(x, "int32"),
        paddle.ones([], "bool"),
    ],
    "literals": lambda w, x: [
        x[0, 0, :2] + paddle.to_tensor([1.5, -2.0]),
        paddle.to_tensor([[2**40, 3]]),
        paddle.to_tensor([True, False]),
    ],
    "set a number": lambda w, x: set_item(x, (slice(None), slice(1, None, 2)), 2.5),
    "set a row": lambda w, x: set_item(x, (slice(None), -1), x[0, 0]),
    "set a block": lambda w, x: set_item(
        x, (slice(1), None, Ellipsis, slice(-1, None)), x[0, :, :1]
    ),
    "set backwards": lambda w, x: set_item(x, slice(None, None, -1), x),
    "set by a mask": lambda w, x: set_item(x, x > 0, 1.5),
    "mask": lambda w, x: [x[x[:, 0, 0] > 0], paddle.masked_select(x, x > 1)],
    "nonzero": lambda w, x: paddle.nonzero(x > 1),
    "sort": lambda w, x: [paddle.sort(x, 1), paddle.argsort(x + w(1), descending=True)],
    "topk with indices": lambda w, x: [paddle.topk(x, 2), paddle.topk(x, 1, 0, largest=False)],
    "argmin and argmax": lambda w, x: [
        paddle.argmin(x, 1, True),
        paddle.argmax(x),
        paddle.argmax(x, -1, dtype="int32"),
    ],
    "cumsum": lambda w, x: [paddle.cumsum(x, 1), paddle.cumsum((x > 0).astype("int64"))],
    "norms": lambda w, x: [paddle.norm(x, p, 1) for p in (1, 2, 3, float("inf"))],
    "frobenius norm": lambda w, x: paddle.norm(x, "fro", [1, 2]),
    "normalize": on(F.normalize, axis=-1),
    "variance": lambda w, x: [paddle.var(x, 1), paddle.std(x, unbiased=False)],
    "sum of a mask": lambda w, x: [(x > 0).sum(1), (x > 0).astype("int32").sum()],
    **{
        f"{name} over {axis}": on(getattr(paddle, name), axis)
        for name in "prod logsumexp amax amin".split()
        for axis in (None, -1)
    },
    "any and all": lambda w, x: [(x > 2).any(1), (x > -3).all(), (x > 0).all(0, True)],
}

PICKS = {
    "embedding with padding": (lambda w, i: F.embedding(i, w(100, 16), 0), ids(2, 40, end=100)),
    "one_hot": (on(F.one_hot, 5), ids(2, 3, end=5)),
    "sequence_mask": (
        lambda w, n: [F.sequence_mask(n, 6), F.sequence_mask(n, dtype="float32")],
        ids(4, end=7),
    ),
    **{
        f"gather by {shape} of {dtype}": (
            lambda w, x, i: paddle.gather(x, i, 1),
            given((4, 5, 6)),
            ids(*shape, end=5, dtype=dtype),
        )
        for shape, dtype in itertools.product([(), (3,), (3, 1)], ("int32", "int64"))
    },
    **{
        name: (function, given((4, 5)), ids(*shape, end=4))
        for name, shape, function in [
            ("index_select", (3,), lambda w, x, i: paddle.index_select(x, i)),
            ("gather_nd", (3, 2), lambda w, x, i: paddle.gather_nd(x, i)),
            ("index by a tensor", (2, 3), lambda w, x, i: x[i]),
            ("index by two tensors", (2, 3), lambda w, x, i: x[i[0], i[1]]),
            ("index by a number", (), lambda w, x, i: x[i]),
            ("index_sample", (4, 2), lambda w, x, i: paddle.index_sample(x, i)),
            ("take_along_axis", (2, 5), lambda w, x, i: paddle.take_along_axis(x, i, 0)),
            (
                "put_along_axis",
                (4, 1),
                lambda w, x, i: paddle.put_along_axis(x, i, x[:, :1] * 2, 1),
            ),
            ("add along an axis", (4, 1), lambda w, x, i: x.put_along_axis(i, x[:, :1], 1, "add")),
            ("scatter", (4,), lambda w, x, i: paddle.scatter(x, i, x * 2)),
            ("scatter sums", (4,), lambda w, x, i: paddle.scatter(x, i, x * 2, False)),
            ("scatter_nd_add", (4, 1), lambda w, x, i: paddle.scatter_nd_add(x, i, x * 2)),
            ("set by a tensor", (2,), lambda w, x, i: set_item(x, i, 7.0)),
        ]
    },
    **{
        f"{name} by an input": (function, given((4, 6)), number(1, 4))
        for name, function in {
            "topk": lambda w, x, n: paddle.topk(x, n),
            "slice": lambda w, x, n: paddle.slice(x, [1], n, n + 2),
            "steps": lambda w, x, n: paddle.strided_slice(x, [1], [0], [5], [n[0].astype("int32")]),
            "reshape": lambda w, x, n: x.reshape([n, -1]),
            "tile": lambda w, x, n: paddle.tile(x, [1, n[0]]),
            "expand": lambda w, x, n: x[:1].expand([n[0], 6]),
            "full": lambda w, x, n: paddle.full([n], 2.0) + x[0, 0],
            "arange": lambda w, x, n: paddle.arange(0, 9, n) + size(x, 0).astype("int64"),
            "split": lambda w, x, n: paddle.split(x, [n, 6 - n], 1),
            "roll": lambda w, x, n: paddle.roll(x, n if _is_static() else int(n[0]), 1),
            "pad": lambda w, x, n: F.pad(x[None, None], n.astype("int32").tile([4])),
            "resize": lambda w, x, n: F.interpolate(x[None, None], [n.astype("int32"), 3]),
        }.items()
    },
    "resize of 100 by 0.29": (on(F.interpolate, scale_factor=0.29), given((1, 1, 100, 100))),
    "resize by a tensor": (
        lambda w, x: F.interpolate(x, scale_factor=paddle.stack([paddle.full([], 2.0)] * 2)),
        given((1, 2, 3, 3)),
    ),
    "pixel_unshuffle": (on(F.pixel_unshuffle, 2), given((2, 3, 4, 6), fixed=[1, 2, 3])),
    "split, then conv": (
        lambda w, x: F.conv2d(paddle.split(x, 2, 1)[0], w(2, 1, 5, 5)),
        given((1, 2, 5, 5), (1, 2, 2, 2), fixed=[1]),
    ),
    "pool, then global pool": (
        lambda w, x: F.adaptive_avg_pool2d(F.max_pool2d(F.conv2d(x, w(16, 1, 1, 1)), 3, 1), 1),
        given((1, 1, 3, 3), (1, 1, 2, 2), fixed=[1]),
    ),
    "crop, then global pool": (
        lambda w, x: F.adaptive_avg_pool2d(F.conv2d(x, w(16, 1, 1, 1))[:, :, 2:], 1),
        given((1, 1, 3, 3), (1, 1, 2, 2), fixed=[1]),
    ),
}


def cases():
    yield from (Case(name, function, (BLOCK,)) for name, function in MOVES.items())
    yield from (Case(name, function, tuple(inputs)) for name, (function, *inputs) in PICKS.items())
