"""Ops on pictures, alone and after the ops that a rewrite or a fusion may join them to."""

import functools
import itertools
import random
import re

import paddle
from paddle.nn import functional as F  # noqa: N812

from sweep import legacy
from sweep.case import Case, Input

# ONNX Runtime keeps channels in blocks of 8 or 16 where it has a multiple of 4, as these are.
C = 20
SIZES = ((2, 6, 8), (1, 7, 5), (3, 1, 1), (1, C, C), (1, 2, 24), (0, 6, 8))
PICTURE = Input((-1, C, -1, -1), (*((n, C, h, w) for n, h, w in SIZES), (1, C - 4, 6, 8)))
ROWS = Input((-1, C, -1, 8), ((2, C, 6, 8), (1, C, 1, 8), (3, C, 7, 8), (0, C, 6, 8), (1, C, 6, 5)))


def conv(w, x, size=3, bias=True, channels=C, out=C, **options):
    options.setdefault("padding", size // 2)
    weight = w(out, channels // options.get("groups", 1), size, size)
    return F.conv2d(x, weight, w(out) if bias else None, **options)


def norm(w, x, channels=C, **options):
    mean, variance = w(channels), w(channels, low=0.5, high=2)
    return F.batch_norm(x, mean, variance, w(channels), w(channels), **options)


def deconv(w, x, groups=1, **options):
    return F.conv2d_transpose(x, w(C, C // groups, 3, 3), w(C), groups=groups, **options)


def on(function, *args, **options):
    """Returns an op that needs no weights."""
    return lambda w, x: function(x, *args, **options)


def twice(w, x, then):
    """Two convolutions that share a filter, as the heads of a detector do."""
    weight = w(C, C, 1, 1)
    return [then(w, F.conv2d(x, weight)), then(w, F.conv2d(x * 2, weight))]


def along(kind, x, y, axis):
    """Paddle 2's broadcasting, which lines `y` up with `x` from `axis` on."""
    if legacy.is_exporting():
        return legacy.append(f"elementwise_{kind}", x, y, axis=axis)
    y = y.reshape([*y.shape, *[1] * (x.ndim - axis - y.ndim)])
    return x + y if kind == "add" else x * y


def on_tensor(function, *args):
    return lambda x: function(x, *args)


def affine_channel(w, x):
    scale, bias = w(C), w(C)
    if legacy.is_exporting():
        inputs = {"X": x, "Scale": scale, "Bias": bias}
        return legacy.append_named(
            "affine_channel", inputs, {"Out": x.dtype}, {"data_layout": "NCHW"}
        )
    return x * scale.reshape([C, 1, 1]) + bias.reshape([C, 1, 1])


def group_norm(w, x, groups):
    inputs = {"X": x, "Scale": w(C), "Bias": w(C)}
    if legacy.is_exporting():
        outputs = dict.fromkeys(("Y", "Mean", "Variance"), x.dtype)
        return legacy.append_named("group_norm", inputs, outputs, {"groups": groups})[0]
    return F.group_norm(x, groups, weight=inputs["Scale"], bias=inputs["Bias"])


def retired(kind, equivalent, weight=None, **attributes):
    """Returns an op that only Paddle 2.0 and older wrote. A .json gets its equivalent."""

    def op(w, x):
        operands = (x,) if weight is None else (x.transpose([0, 2, 3, 1]), w(*weight))
        if legacy.is_exporting():
            return legacy.append(kind, *operands, **attributes)
        return equivalent(*operands)

    return op


ACTIVATIONS = {
    **{
        name: on(getattr(F, name))
        for name in "relu relu6 sigmoid tanh swish silu hardswish hardsigmoid mish elu gelu "
        "leaky_relu softplus hardtanh selu".split()
    },
    "gelu tanh": on(F.gelu, approximate=True),
    "leaky_relu 0.1": on(F.leaky_relu, 0.1),
    "leaky_relu 3": on(F.leaky_relu, 3.0),
    "hardsigmoid 0.2": on(F.hardsigmoid, 0.2, 0.3),
    "softplus 2": on(F.softplus, 2, 5),
    "abs": on(paddle.abs),
    "sqrt": on(paddle.sqrt),
    "clip": on(paddle.clip, -1, 2),
    "scale": on(paddle.scale, 3.0, 1.0),
    "relu twice": lambda w, x: F.relu(F.sigmoid(x) - 0.5),
    "relu and itself": lambda w, x: [F.relu(x), x],
    "relu beside tanh": lambda w, x: F.relu(x) + F.tanh(x),
    "gate": lambda w, x: x * F.sigmoid(x),
    "hardswish by hand": lambda w, x: x * paddle.clip(x + 3, 0, 6) / 6,
    "almost hardswish": lambda w, x: x * paddle.clip(x + 2, 0, 6) / 6,
    "gelu by hand": lambda w, x: x * (paddle.erf(x / 2**0.5) + 1) * 0.5,
    **{
        f"scale and shift, then conv {options}": lambda w, x, options=options: conv(
            w, F.hardswish(x * w(1) + w(1)) * w(1) + w(1), **options
        )
        for options in [{"size": 1}, {}, {"groups": C}, {"padding": 0, "groups": 2}]
    },
}

POOLS = {
    f"{pool.__name__} {size} {stride} {padding} {options}": on(
        pool, size, stride, padding, **options
    )
    for pool, options in [
        (F.max_pool2d, {}),
        (F.max_pool2d, {"ceil_mode": True}),
        (F.avg_pool2d, {}),
        (F.avg_pool2d, {"exclusive": False}),
        (F.avg_pool2d, {"ceil_mode": True, "exclusive": False}),
    ]
    for size, stride, padding in [(2, 2, 0), (3, 2, 1), ((3, 2), (3, 2), 0), (2, 3, 1), (5, 1, 2)]
} | {
    "max_pool2d same": on(F.max_pool2d, 3, 2, "SAME"),
    "avg_pool2d same and ceil": lambda w, x: conv(
        w, F.avg_pool2d(x, 1, 2, "SAME", ceil_mode=True), 4, padding=0
    ),
    "avg_pool2d same and inclusive": on(F.avg_pool2d, 3, 2, "SAME", exclusive=False),
    "max_pool2d valid": on(F.max_pool2d, 2, 2, "VALID"),
    "max_pool2d with indices": on(F.max_pool2d, 3, 2, 1, return_mask=True),
    "max_pool3d": lambda w, x: F.max_pool3d(x.unsqueeze(1), 2, 2, 1),
    "avg_pool1d": lambda w, x: F.avg_pool1d(x.flatten(2), 3, 2, 1),
    "avg_pool2d channels last": on(F.avg_pool2d, 2, 2, data_format="NHWC"),
    "adaptive_avg_pool3d": lambda w, x: F.adaptive_avg_pool3d(x.unsqueeze(1), (3, 2, 1)),
    "adaptive_avg_pool2d to a row": on(F.adaptive_avg_pool2d, (1, 7)),
    "avg_pool2d uneven": on(F.avg_pool2d, 3, 2, [0, 1, 1, 0]),
    **{
        f"{pool.__name__} {size}": on(pool, size)
        for pool in (F.adaptive_avg_pool2d, F.adaptive_max_pool2d)
        for size in (1, 3)
    },
}

RESIZES = {
    f"{mode} {options}": on(F.interpolate, mode=mode, **options)
    for mode, options in [
        *(("nearest", {"scale_factor": scale}) for scale in (1, 2, 3, 4, 8, 0.5, 1.5, (2, 4))),
        ("nearest", {"size": (3, 2)}),
        ("nearest", {"size": (13, 14)}),
        ("bilinear", {"scale_factor": 2}),
        ("bilinear", {"scale_factor": 1.7}),
        ("bilinear", {"scale_factor": 0.6, "align_corners": True}),
        ("bilinear", {"size": (1, 11)}),
        ("bilinear", {"size": (9, 3), "align_mode": 1}),
        ("bilinear", {"scale_factor": 2, "data_format": "NHWC"}),
        ("bicubic", {"scale_factor": 2}),
        ("bicubic", {"size": (4, 9), "align_corners": True}),
        ("bilinear", {"size": (3, 5), "align_corners": True}),
    ]
} | {
    "nearest to a shape": lambda w, x: F.interpolate(x[:, :, ::2], paddle.shape(x)[2:]),
    "bilinear to two sizes": lambda w, x: F.interpolate(
        x, [paddle.shape(x)[3], 5], mode="bilinear"
    ),
    "linear resize": lambda w, x: F.interpolate(
        x.flatten(2), [9], mode="linear", data_format="NCW"
    ),
    "trilinear resize": lambda w, x: F.interpolate(
        x.unsqueeze(1), [3, 9, 4], mode="trilinear", data_format="NCDHW"
    ),
}

CONVOLUTIONS = {
    **{
        f"conv {options}": functools.partial(conv, **options)
        for options in [
            {"size": 1},
            {"size": 2, "bias": False},
            {"size": 1, "stride": 2, "out": 16},
            {"size": 1, "padding": 2},
            {"size": 5, "stride": (2, 1), "out": 1},
            {"padding": 0},
            {"padding": [0, 1, 2, 0]},
            {"padding": "SAME", "stride": 2},
            {"padding": "SAME", "dilation": 2},
            {"padding": "VALID"},
            {"dilation": (2, 3), "padding": 3},
            {"groups": C},
            {"groups": C, "bias": False, "stride": 2},
            {"groups": C, "out": 2 * C, "dilation": 2, "padding": 2},
        ]
    },
    "conv groups": lambda w, x: conv(w, conv(w, x, out=12), channels=12, out=6, groups=3),
    "conv1d": lambda w, x: F.conv1d(x.flatten(2), w(4, C, 3), w(4), padding=1),
    "conv3d": lambda w, x: F.conv3d(x.unsqueeze(2), w(4, C, 1, 3, 3), w(4), padding=1),
    "deconv to a size": functools.partial(deconv, stride=2, output_size=[14, 17]),
    "deconv1d": lambda w, x: F.conv1d_transpose(x.flatten(2), w(C, 4, 3), w(4), stride=2),
    "deconv3d": lambda w, x: F.conv3d_transpose(x.unsqueeze(2), w(C, 4, 2, 3, 3), stride=2),
    **{
        f"deconv of {size} by {size}, norm": lambda w, x, n=size: F.relu(
            norm(w, F.conv2d_transpose(x, w(C, 8, n, n), w(8), stride=n), 8)
        )
        for size in (2, 3)
    },
    "conv channels last": lambda w, x: F.relu(
        F.conv2d(x.transpose([0, 2, 3, 1]), w(4, C, 1, 1), w(4), data_format="NHWC")
    ),
    "conv computed filter": lambda w, x: F.conv2d(x, w(4, C, 1, 1) * x.max()),
    "conv shared filter, norm": functools.partial(twice, then=norm),
    "conv shared filter, bias": functools.partial(twice, then=lambda w, x: x + w(1, C, 1, 1)),
    **{
        f"deconv {options}": functools.partial(deconv, **options)
        for options in [
            {},
            {"stride": 2, "padding": 1},
            {"stride": (4, 1), "padding": [0, 1, 1, 0]},
            {"stride": 2, "output_padding": 1},
            {"stride": 2, "padding": "SAME"},
            {"dilation": 2},
            {"groups": C},
        ]
    },
}

CONSTANTS = {
    f"{name} constant {shape}": lambda w, x, function=function, shape=shape: function(x, w(*shape))
    for name, function in [
        ("add", paddle.add),
        ("multiply", paddle.multiply),
        ("add to", lambda x, y: y + x),
    ]
    for shape in [
        (),
        (1,),
        (C,),
        (C, 1, 1),
        (1, C, 1, 1),
        (1, 1, 1, C),
        (1, C, 6, 8),
        (2, 1, 1, 1, 1),
    ]
} | {
    f"{kind} constant {shape} along {axis}": lambda w, x, k=kind, s=shape, a=axis: F.relu(
        along(k, x, w(*s), a)
    )
    for kind in ("add", "mul")
    for shape, axis in [((C,), 1), ((1,), 1), ((C,), 2), ((1, C), 0), ((C, 6), 1)]
}

OTHERS = {
    "old fill": retired(
        "fill_constant_batch_size_like",
        lambda x: paddle.full([paddle.shape(x)[0], 2], 1.5),
        slot="Input",
        shape=[-1, 2],
        value=1.5,
    ),
    "max pooling before a plain op": lambda w, x: conv(w, F.max_pool2d(paddle.abs(x), 3, 1, 1)) + x,
    "old matmul": retired("matmul", lambda x, y: x @ y * 0.5, (C, 4), alpha=0.5),
    "old mul": retired("mul", lambda x, y: x @ y, (C, 4), x_num_col_dims=3),
    "old resize": retired(
        "nearest_interp",
        lambda x: F.interpolate(x, scale_factor=2),
        scale=2.0,
        align_corners=False,
        interp_method="nearest",
    ),
    "old global pool": retired(
        "pool2d",
        lambda x: x.mean([2, 3], True),
        ksize=[2, 2],
        pooling_type="avg",
        global_pooling=True,
    ),
    "old bilinear resize": retired(
        "bilinear_interp",
        lambda x: F.interpolate(x, (9, 5), mode="bilinear", align_corners=True),
        out_h=9,
        out_w=5,
        align_corners=True,
    ),
    "old top_k": retired("top_k", lambda x: paddle.topk(x, 1)[0], others=["Indices"], k=1),
    "old flatten": retired("flatten2", on_tensor(paddle.flatten, 1), others=["XShape"], axis=1),
    "old reshape": retired("reshape", on_tensor(paddle.reshape, [0, -1]), shape=[0, -1]),
    "old transpose": retired(
        "transpose", on_tensor(paddle.transpose, [1, 0, 3, 2]), axis=[1, 0, 3, 2]
    ),
    "old expand": retired(
        "expand", on_tensor(paddle.tile, [1, 2, 1, 1]), expand_times=[1, 2, 1, 1]
    ),
    "old shuffle": retired("shuffle_channel", on_tensor(F.channel_shuffle, 2), group=2),
    "old pad": retired(
        "pad2d", on_tensor(F.pad, [2, 0, 1, 3], "replicate"), paddings=[1, 3, 2, 0], mode="edge"
    ),
    "old affine_channel": affine_channel,
    "detach": lambda w, x: (x * 2).detach() + 1,
    "norm": norm,
    "norm channels last": lambda w, x: norm(w, x.transpose([0, 2, 3, 1]), data_format="NHWC"),
    "norm epsilon": functools.partial(norm, epsilon=1e-3),
    "norm and itself": lambda w, x: [norm(w, x), x],
    "norm twice": lambda w, x: norm(w, norm(w, x)),
    "norm then bias": lambda w, x: F.relu(norm(w, x) + w(1, C, 1, 1)),
    "bias twice": lambda w, x: x + w(1, C, 1, 1) + w(1, C, 1, 1),
    "norm of rank 2": lambda w, x: norm(w, F.adaptive_avg_pool2d(x, 1).flatten(1)),
    "norm of rank 3": lambda w, x: norm(w, x.flatten(2), data_format="NCL"),
    "norm computed": lambda w, x: F.batch_norm(
        x, paddle.sum(x, [0, 2, 3]), w(C, low=1, high=2), w(C), w(C)
    ),
    "layer_norm": lambda w, x: F.layer_norm(x.transpose([0, 2, 3, 1]), C, w(C), w(C)),
    "layer_norm offset": lambda w, x: F.layer_norm(x.transpose([0, 2, 3, 1]) + 50, C, w(C), w(C)),
    "layer_norm bare": lambda w, x: F.layer_norm(x.transpose([0, 2, 3, 1]), C),
    "instance_norm": lambda w, x: F.instance_norm(x, weight=w(C), bias=w(C)),
    "group_norm": functools.partial(group_norm, groups=1),
    "local_response_norm": lambda w, x: F.local_response_norm(
        F.adaptive_avg_pool2d(conv(w, x), 2), 3
    ),
    "group_norm of 4": functools.partial(group_norm, groups=4),
    "prelu of one": lambda w, x: F.prelu(x, w(1)),
    "prelu": lambda w, x: F.prelu(x, w(C)),
    "residual": lambda w, x: F.relu(conv(w, x) + x),
    "residual broadcast": lambda w, x: conv(w, F.adaptive_avg_pool2d(x, 1)) + x,
    "excite": lambda w, x: x * F.hardsigmoid(conv(w, F.adaptive_avg_pool2d(x, 1), 1)),
    "returned twice": lambda w, x: [y := F.relu(x), y],
    "computed twice": lambda w, x: [F.relu(x), F.relu(x)],
    "returned with a copy": lambda w, x: [y := F.relu(x), paddle.assign(y)],
    "returned with a dropout": lambda w, x: [y := F.relu(x), F.dropout(y, 0.3, training=False)],
    "returned with a cast": lambda w, x: [y := F.relu(x), paddle.cast(y, "float32"), y * 1],
    "returned with a constant": lambda w, x: [F.relu(x), w(2) * 2],
    "one channel": lambda w, x: F.max_pool2d(F.sigmoid(conv(w, x, out=1)) * x, 3, 1, 1),
    "pooled product": lambda w, x: F.adaptive_avg_pool2d(x, 1).flatten(1) @ w(C, 5),
    "product of rank 3": lambda w, x: F.relu(x).flatten(2).transpose([0, 2, 1]) @ w(C, 5),
    "squeezed product": lambda w, x: w(5, C) @ F.adaptive_avg_pool2d(x, 1).squeeze(3),
    "square": lambda w, x: x * x + x,
    "subtract and divide": lambda w, x: (w(C, 1, 1) - x) / (x * x + 1),
    "scale before": on(paddle.scale, -2.0, 1.0, bias_after_scale=False),
    "scale by zero": on(paddle.scale, 0.0, 1.5),
    "scale by a tensor": lambda w, x: paddle.scale(x, w(1), 1.0),
    **{name: on(getattr(paddle, name)) for name in "exp round erf log assign ones_like".split()},
    "pow": on(paddle.pow, 2),
    "dropout": on(F.dropout, 0.3, training=False),
    "dropout downscaled": on(F.dropout, 0.3, training=False, mode="downscale_in_infer"),
    **{f"softmax {axis}": on(F.softmax, axis) for axis in (0, 1, 2, -1)},
    "softmax of a mask": lambda w, x: F.softmax(x + paddle.log(F.relu(x))),
    "log_softmax": on(F.log_softmax, 1),
    **{
        f"{name} {axis}": on(getattr(paddle, name), axis, keepdim=axis == 1)
        for name in ("mean", "sum", "max", "min")
        for axis in (None, 1, [2, 3])
    },
    "argmax": lambda w, x: paddle.argmax(x + w(C, 1, 1), 1),
    "topk": lambda w, x: paddle.topk(x, 2, 1)[0],
    "maximum": lambda w, x: paddle.minimum(paddle.maximum(x, w(C, 1, 1)), w(1) + 2),
    "where": lambda w, x: paddle.where(x > w(1), x, -x),
    "equal": lambda w, x: paddle.equal(x, x),
    "gather": lambda w, x: paddle.gather(x, paddle.to_tensor([3, 0]), 1),
    "cast": lambda w, x: (x > 0.3).astype("int64").astype("float32") * x,
    **{
        f"concat {axis}": lambda w, x, a=axis: paddle.concat([x, F.relu(x)], a)
        for axis in (0, 1, -1)
    },
    "concat of convolutions": lambda w, x: F.relu(
        paddle.concat([conv(w, x, out=8), conv(w, x)], 1)
    ),
    "concat with nothing": lambda w, x: F.relu(paddle.concat([x[:, :, 1:], x], 2)),
    "stack": lambda w, x: paddle.stack([x, x * 2], 1),
    "add_n": lambda w, x: paddle.add_n([x, x, F.relu(x)]),
    "split": on(paddle.split, [3, -1], 1),
    "split evenly": lambda w, x: paddle.split(conv(w, x, out=16), 2, 1),
    "slice": lambda w, x: F.relu(x[:, 2:9, 1:]),
    "index": lambda w, x: F.relu(x[:, 3]),
    "pad": on(F.pad, [1, 0, 2, 1], value=2.0),
    "pad every axis": on(F.pad, [0, 0, 1, 0, 0, 0, 2, 1]),
    "pad replicate": on(F.pad, [1, 0, 2, 1], "replicate"),
    "pad reflect": on(F.pad, [1, 0, 2, 1], "reflect"),
    "pad circular": on(F.pad, [1, 0, 2, 1], "circular"),
    "pad channels last": on(F.pad, [1, 0, 2, 1], data_format="NHWC"),
    "unfold": on(F.unfold, [2, 3], 2, 1, [2, 1]),
    "expand": lambda w, x: x[:, :1].expand([-1, 3, -1, -1]),
    "tile": on(paddle.tile, [1, 2, 1, 1]),
    "squeeze": lambda w, x: F.relu(x.unsqueeze(2)).squeeze(2).transpose([0, 2, 1, 3]),
    "flatten": on(paddle.flatten, 1),
    "flatten the front": on(paddle.flatten, 0, 2),
    "reshape": lambda w, x: F.relu(x.reshape([0, -1, C])),
    "reshape to a shape": lambda w, x: x.flatten().reshape(paddle.shape(x)) + x,
    "full": lambda w, x: paddle.full(paddle.shape(x), 2.5) + x,
    "transpose": on(paddle.transpose, [0, 3, 1, 2]),
    "transpose and add": lambda w, x: x.transpose([0, 1, 3, 2]).transpose([0, 1, 3, 2]) + x,
    "transpose and reshape": lambda w, x: x.transpose([0, 2, 3, 1]).reshape([-1, C]),
    "transpose and convolve": lambda w, x: conv(w, x.transpose([0, 1, 3, 2])),
    "transpose and softmax": lambda w, x: F.softmax(x.transpose([3, 1, 0, 2])),
    "shuffle": lambda w, x: F.channel_shuffle(conv(w, x, out=12), 3),
    "pixel_shuffle": lambda w, x: F.pixel_shuffle(conv(w, x, out=12), 2),
    "linear": lambda w, x: F.relu(F.linear(x.transpose([0, 2, 3, 1]), w(C, 5), w(5))),
    "attention": lambda w, x: F.softmax(paddle.matmul(x, x, transpose_y=True) * 0.01) @ x,
    "filtered rows": lambda w, x: F.softmax(
        F.linear(
            paddle.gather(x.flatten(1)[:, :4], paddle.nonzero(x[:, 0, 0, 0] > 9)[:, 0]), w(4, 3)
        )
    ),
}

BEFORE = {
    "alone": (lambda w, x: x, PICTURE),
    "after a convolution": (conv, PICTURE),
    "after a bare convolution": (functools.partial(conv, bias=False), PICTURE),
    "after a norm": (lambda w, x: norm(w, conv(w, x, bias=False)), PICTURE),
    "after a log": (lambda w, x: paddle.log(F.relu(x + 4) - F.relu(x - 4) * 9), PICTURE),
    "after a product": (lambda w, x: F.linear(x, w(8, 8), w(8)), ROWS),
}


def _chain(first, second, w, x):
    return second(w, first(w, x))


def _single_ops():
    usual = ("alone", "after a convolution", "after a product")
    for ops, settings in [
        (ACTIVATIONS, BEFORE),
        (CONSTANTS | {"norm": norm}, (*usual, "after a bare convolution")),
        (POOLS | RESIZES, usual[:2]),
        (CONVOLUTIONS, (*usual[:2], "after a log")),
        ({name: op for name, op in OTHERS.items() if op is not norm}, (*usual, "after a log")),
    ]:
        for (name, op), setting in itertools.product(ops.items(), settings):
            if setting == "after a product" and re.search(rf"constant .*\b{C},?\)$", name):
                continue  # It does not broadcast with the product's last size.
            before, feed = BEFORE[setting]
            function = functools.partial(_chain, before, op)
            yield Case(f"{name}, {setting}", function, (feed,), setting == "alone")


_STEPS = [
    *[conv, functools.partial(conv, size=1, bias=False), functools.partial(conv, groups=C)] * 2,
    *[norm, lambda w, x: norm(w, conv(w, x, bias=False)), functools.partial(deconv, padding=1)],
    *(ACTIVATIONS[name] for name in "relu relu6 sigmoid hardswish hardsigmoid swish scale".split()),
    *(OTHERS[name] for name in "excite residual dropout assign prelu add_n".split()),
    *(OTHERS[name] for name in ("transpose and add", "reshape to a shape", "softmax 1")),
    *(CONSTANTS[f"{name} constant {(1, C, 1, 1)}"] for name in ("add", "multiply")),
    *(ACTIVATIONS[name] for name in ("hardswish by hand", "gelu", "scale")),
    lambda w, x: x * w(1) + w(1),
    on(F.max_pool2d, 3, 1, 1),
    on(F.avg_pool2d, 3, 1, 1),
    lambda w, x: F.interpolate(x, scale_factor=2)[:, :, ::2, ::2],
    lambda w, x: paddle.concat(paddle.split(x, [3, -1], 1)[::-1], 1),
    lambda w, x: paddle.cast(x, "float32").unsqueeze(1).squeeze(1),
    lambda w, x: x.expand(paddle.shape(x)).tile([1, 1, 1, 1]),
    lambda w, x: (x.transpose([0, 2, 3, 1]) @ w(C, C)).transpose([0, 3, 1, 2]),
    lambda w, x: F.pad(x, [0, 0, 0, 0]) - x.mean(1, keepdim=True),
]


def random_program(seed, w, x):
    """Ops that read one another at random, so that fusions meet, and memory is reused."""
    choose, values = random.Random(seed), [x]
    steps = choose.sample(_STEPS, choose.randint(4, 12))
    for _ in range(16):
        value = choose.choice(steps)(w, choose.choice(values[-2:]))
        if choose.random() < 0.3:
            other = choose.choice(values)
            value = value + other if choose.random() < 0.7 else value * F.sigmoid(other)
        values.append(value)
    return [values[-1] + values[-2], choose.choice(values[1:])]


def _random_programs():
    for seed in range(100):
        function = functools.partial(random_program, seed)
        yield Case(f"random program {seed}", function, (PICTURE,), tries_bad_inputs=False)


def cases():
    return [*_single_ops(), *_random_programs()]
