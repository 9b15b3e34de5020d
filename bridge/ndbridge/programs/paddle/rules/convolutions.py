"""Convolutions."""

from collections.abc import Sequence

from ndbridge.programs.building import Tensor, emit, refuse_if
from ndbridge.programs.paddle.rules import steps
from ndbridge.programs.paddle.rules.declare import only, rule
from ndbridge.programs.paddle.rules.steps import END, Sizes, channels_back, channels_first, shape_of


def fixed_pads(paddings: Sequence[int], algorithm: str, count: int) -> list[int]:
    """Returns the padding before each of a picture's `count` axes, and then that after each."""
    if algorithm == "VALID":
        return [0] * 2 * count
    return [*paddings] * 2 if len(paddings) == count else [*paddings[::2], *paddings[1::2]]


def same_pads(x: Tensor, window: Sequence[int], strides: Sequence[int]) -> list[int] | Tensor:
    """Returns the padding that "SAME" stands for, which with a stride depends on the picture."""
    if set(strides) == {1}:
        return [*((side - 1) // 2 for side in window), *(side // 2 for side in window)]
    last_start = (shape_of(x, 2) - 1) / strides * strides
    total = emit("Max", last_start + window - shape_of(x, 2), 0)
    return steps.concat([total / 2, total - total / 2])


@rule("conv2d depthwise_conv2d conv3d")
def conv(
    x: Tensor,
    weight: Tensor,
    *,
    strides: list[int],
    paddings: list[int],
    dilations: list[int],
    groups: int = 1,
    padding_algorithm: str = "EXPLICIT",
    data_format: str = "NCHW",
) -> Tensor:
    rank, window, x = weight.rank, weight.shape[2:], channels_first(x, data_format)
    options: dict[str, object] = {"strides": strides, "group": max(groups, 1)}
    if padding_algorithm != "SAME":
        options |= {
            "pads": fixed_pads(paddings, padding_algorithm, rank - 2),
            "dilations": dilations,
        }
    elif all(side >= stride for side, stride in zip(window, strides, strict=True)):
        options["auto_pad"] = "SAME_UPPER"  # With "SAME", Paddle drops the dilation.
    else:
        only(min(window) > 0, "a filter of open size")
        x = emit("Pad", x, same_pads(x, window, strides), None, range(2, rank))
    return channels_back(emit("Conv", x, weight, **options), rank, data_format)


@rule("conv2d_transpose depthwise_conv2d_transpose conv3d_transpose")
def conv_transpose(
    x: Tensor,
    weight: Tensor,
    output_size: Sizes | None = None,
    *,
    strides: list[int],
    paddings: list[int],
    dilations: list[int],
    output_padding: Sequence[int] = (),
    groups: int = 1,
    padding_algorithm: str = "EXPLICIT",
    data_format: str = "NCHW",
) -> Tensor:
    rank, window, x = weight.rank, weight.shape[2:], channels_first(x, data_format)
    count, axes = rank - 2, range(2, rank)
    pads: list[int] | Tensor = fixed_pads(paddings, padding_algorithm, count)
    if padding_algorithm == "SAME":
        pads, dilations = same_pads(x, window, strides), [1] * count
    options = {"strides": strides, "dilations": dilations, "group": max(groups, 1)}
    sizes = steps.vector(() if output_size is None else output_size)
    has_size = sizes.value is None or sizes.value.size > 0
    spare = [stride - 1 for stride in strides] if has_size else output_padding
    options |= {"output_padding": spare} if any(spare) else {}
    if isinstance(pads, Tensor):
        y = emit("ConvTranspose", x, weight, **options)
        y = emit(
            "Slice",
            y,
            steps.part(pads, 0, count),
            shape_of(y, 2) - steps.part(pads, count, END),
            axes,
        )
    else:
        y = emit("ConvTranspose", x, weight, pads=pads, **options)
    if has_size:
        surplus = shape_of(y, 2) - sizes
        sizes = refuse_if((surplus < 0) | (surplus >= strides), "output_size does not fit", sizes)
        y = emit("Slice", y, [0] * count, sizes, axes)
    return channels_back(y, rank, data_format)


@rule()
def deformable_conv(
    x: Tensor,
    offset: Tensor,
    weight: Tensor,
    mask: Tensor | None,
    *,
    strides: list[int],
    paddings: list[int],
    dilations: list[int],
    deformable_groups: int = 1,
    groups: int = 1,
) -> Tensor:
    return emit(
        *("DeformConv", x, weight, offset, None, mask),
        strides=strides,
        pads=paddings * 2,
        dilations=dilations,
        group=groups,
        offset_group=deformable_groups,
    )
