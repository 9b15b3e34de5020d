"""Models that move a picture about before a filter reads it. This script exports them."""

import sys
from pathlib import Path

PICTURE = (-1, 2, -1, -1)
# Each model's declared input, the smallest shape that it takes, and a shape that is too small.
SHAPES = {
    "sentence": ((-1, -1), (1, 5), (1, 2)),
    "sentence as a picture": ((-1, -1), (1, 5), (1, 2)),
    "channels last": ((-1, -1, -1, 2), (1, 5, 5, 2), (1, 2, 2, 2)),
    "transposed": ((-1, -1, -1, 2), (1, 5, 5, 2), (1, 2, 2, 2)),
    "padded": (PICTURE, (1, 2, 4, 3), (1, 2, 1, 1)),
    "padded on every axis": (PICTURE, (1, 2, 4, 3), (1, 2, 1, 1)),
    "cropped": (PICTURE, (1, 2, 6, 6), (1, 2, 3, 3)),
    "every other pixel": (PICTURE, (1, 2, 9, 9), (1, 2, 3, 3)),
    "enlarged": (PICTURE, (1, 2, 3, 3), (1, 2, 1, 1)),
    "scaled": (PICTURE, (1, 2, 3, 3), (1, 2, 1, 1)),
    "resized to a shape": (PICTURE, (1, 2, 5, 5), (1, 2, 2, 2)),
    "deconvolved": (PICTURE, (1, 2, 3, 3), (1, 2, 1, 1)),
    "rows of pixels": ((1, -1), (1, 50), (1, 10)),
    "tokens": (PICTURE, (1, 2, 5, 5), (1, 2, 2, 2)),
    "gated": (PICTURE, (1, 2, 5, 5), (1, 2, 1, 1)),
    "joined": (PICTURE, (1, 2, 3, 5), (1, 2, 1, 1)),
    "pooled volume": (PICTURE, (1, 2, 5, 5), (1, 2, 2, 2)),
    "pooled with indices": (PICTURE, (1, 2, 5, 5), (1, 2, 2, 2)),
}
# Each of these takes its shape, though a careless reading of its program says otherwise.
BRANCHING = {"chosen by size": (1, 2, 1, 1), "loop": (1, 2, 5, 5)}


def _functions():
    import paddle
    from paddle import nn
    from paddle.nn import functional as F  # noqa: N812
    from paddle.static.nn import cond, while_loop

    def conv(x, **options):
        return nn.Conv2D(2, 2, 5, **options)(x)

    def words(x):
        return nn.Embedding(9, 4)(x.astype("int64"))

    def tokens(x):
        sizes = paddle.shape(x)
        mixed = nn.Linear(2, 2)(x.flatten(2).transpose([0, 2, 1])).transpose([0, 2, 1])
        return conv(mixed.reshape([sizes[0], 2, sizes[2], sizes[3]]))

    def chosen(x):
        layer = nn.Conv2D(2, 2, 5)
        return cond(paddle.shape(x)[2] > 4, lambda: layer(x), lambda: x * 2)

    def loop(x):
        layer = nn.Conv2D(2, 2, 5)
        bias = paddle.create_parameter([1, 2, 1, 1], "float32")
        start = [paddle.zeros([1], "int64"), x * 2]
        return while_loop(lambda n, y: n < 2, lambda n, y: [n + 1, y + layer(y + bias)], start)[1]

    def scaled(x):
        scales = paddle.stack([paddle.full([], 2.0)] * 2)
        return conv(F.interpolate(x, scale_factor=scales))

    return {
        "sentence": lambda x: nn.Conv1D(4, 2, 5)(words(x).transpose([0, 2, 1])),
        "sentence as a picture": lambda x: nn.Conv2D(1, 2, (5, 4))(words(x).unsqueeze(1)),
        "channels last": lambda x: conv(x, data_format="NHWC"),
        "transposed": lambda x: conv(x.transpose([0, 3, 1, 2])),
        "padded": lambda x: conv(F.pad(x, [1, 1, 0, 1], "replicate")),
        "padded on every axis": lambda x: conv(F.pad(x, [0, 0, 0, 0, 0, 1, 1, 1])),
        "cropped": lambda x: conv(x[:, :, 1:, :-1]),
        "every other pixel": lambda x: conv(x[:, :, ::2, ::2]),
        "enlarged": lambda x: conv(F.interpolate(x, scale_factor=2)),
        "resized to a shape": lambda x: conv(F.interpolate(x[:, :, :1], paddle.shape(x)[2:])),
        "deconvolved": lambda x: conv(nn.Conv2DTranspose(2, 2, 2, 2)(x)),
        "rows of pixels": lambda x: conv(x.reshape([1, 2, -1, 5])),
        "tokens": tokens,
        "gated": lambda x: conv(F.relu(x.mean([2, 3], keepdim=True)) * x),
        "joined": lambda x: conv(paddle.concat([x, x], 2)),
        "pooled volume": lambda x: F.max_pool3d(x.unsqueeze(2), (1, 5, 5), 1),
        "pooled with indices": lambda x: F.max_pool2d(x, 5, 1, return_mask=True)[0],
        "chosen by size": chosen,
        "loop": loop,
        "scaled": scaled,
    }


def _export(folder):
    from sweep.case import Case, Input

    for name, function in _functions().items():
        feed = Input(SHAPES[name][0] if name in SHAPES else PICTURE, ())
        Case(name, lambda w, x, f=function: f(x), (feed,)).export(str(folder / name / "inference"))


if __name__ == "__main__":
    _export(Path(sys.argv[1]))
