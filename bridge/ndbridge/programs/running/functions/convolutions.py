"""Convolutions."""

from collections.abc import Sequence

from ndbridge.ops.table import Tensor
from ndbridge.programs.guards import TOO_SMALL
from ndbridge.programs.running.functions.declare import op, padded, require
from ndbridge.programs.running.functions.windows import Windows, split_padding


@op("Conv")
def conv(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    *,
    auto_pad: str = "NOTSET",
    dilations: Sequence[int] = (),
    group: int = 1,
    kernel_shape: Sequence[int] = (),
    pads: Sequence[int] = (),
    strides: Sequence[int] = (),
) -> Tensor:
    _check(x, weight.shape[1] * group, weight, kernel_shape)
    windows = Windows.over(x, weight.shape[2:], strides, dilations, pads, auto_pad)
    require(min(windows.slack()) >= 0, TOO_SMALL)
    shared = list(map(min, windows.ends))
    x = padded(x, [(pair[0] - min(pair), pair[1] - min(pair)) for pair in windows.ends])
    return x.convolution(weight, bias, windows.strides, shared, windows.dilations, group)


@op("ConvTranspose")
def conv_transpose(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    *,
    auto_pad: str = "NOTSET",
    dilations: Sequence[int] = (),
    group: int = 1,
    kernel_shape: Sequence[int] = (),
    output_padding: Sequence[int] = (),
    output_shape: Sequence[int] = (),
    pads: Sequence[int] = (),
    strides: Sequence[int] = (),
) -> Tensor:
    _check(x, weight.shape[0], weight, kernel_shape)
    windows = Windows.over(x, weight.shape[2:], strides, dilations, pads, "NOTSET")
    sizes, strides, ends = x.shape[2:], windows.strides, windows.ends
    extra = list(output_padding or [0] * len(sizes))
    whole = [
        (size - 1) * stride + reach + more
        for size, stride, reach, more in zip(sizes, strides, windows.reaches, extra, strict=True)
    ]
    if auto_pad.startswith("SAME") and not output_shape:
        output_shape = [min(a * b, c) for a, b, c in zip(sizes, strides, whole, strict=True)]
    if output_shape:
        spare = [a - b for a, b in zip(whole, output_shape[-len(sizes) :], strict=True)]
        require(all(-count < n for count, n in zip(spare, strides, strict=True)), TOO_SMALL)
        ends = [split_padding(max(count, 0), auto_pad) for count in spare]
        extra = [more - min(count, 0) for more, count in zip(extra, spare, strict=True)]
    require(all(size > sum(pair) for size, pair in zip(whole, ends, strict=True)), TOO_SMALL)
    shared = list(map(min, ends))
    y = x.deconvolution(weight, bias, strides, shared, extra, windows.dilations, group)
    return padded(y, [(min(pair) - pair[0], min(pair) - pair[1]) for pair in ends])


def _check(x: Tensor, channels: int, weight: Tensor, window: Sequence[int]) -> None:
    require(x.shape[1:2] == (channels,), f"it takes {channels} channels")
    require(tuple(window) in ((), weight.shape[2:]), f"it takes filters of shape {window}")
