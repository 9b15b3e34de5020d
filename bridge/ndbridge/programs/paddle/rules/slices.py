"""Reading and writing slices."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ndbridge.programs.building import Tensor, constant, emit
from ndbridge.programs.paddle.rules import steps
from ndbridge.programs.paddle.rules.declare import only, rule
from ndbridge.programs.paddle.rules.steps import END, Sizes, reshape, shape_of, vector


@rule("slice strided_slice")
def slice_(
    x: Tensor,
    starts: Sizes,
    ends: Sizes,
    strides: Sizes | None = None,
    *,
    axes: list[int],
    decrease_axis: Sequence[int] = (),
    is_pdmodel: bool = False,
) -> Tensor:
    first, last = vector(starts), vector(ends)
    if x.is_sequence:
        only(decrease_axis, "a part of a list")
        return emit("SequenceAt", x, reshape(first, []))
    if decrease_axis and (first.value is None or last.value is None or 0 in last.value):
        # The index -1 is saved as the slice from -1 to 0.
        is_index = constant([axis in decrease_axis for axis in axes])
        last = steps.where(is_index & first.equals(-1) & last.equals(0), END, last)
    step = vector([1] * len(axes) if strides is None else strides)
    if step.value is None or min(step.value) < 0:
        if is_pdmodel:  # Paddle 2 wrote -1 for the open end of a slice that goes backwards.
            last = steps.where((step < 0) & last.equals(-1), -END, last)
        # ONNX would start at the first element, if the start lies before that.
        last = steps.where((step < 0) & (first < -steps.pick(shape_of(x), axes)), 0, last)
    y = emit("Slice", x, first, last, axes, step)
    return emit("Squeeze", y, decrease_axis) if decrease_axis else y


@rule("set_value set_value_with_tensor")
def set_value(
    x: Tensor,
    value: Tensor | None,
    starts: Sizes,
    ends: Sizes,
    strides: Sizes,
    *,
    axes: list[int],
    decrease_axes: Sequence[int] = (),
    none_axes: Sequence[int] = (),
    shape: Sequence[int] = (),
    values: Sequence[Any] = (),
    is_pdmodel: bool = False,
) -> Tensor:
    """Slices the elements' positions, and writes to those."""
    if value is None:
        value = constant(np.array(values).astype(x.dtype).reshape(shape))
    places = reshape(steps.count_to(emit("Size", x)), shape_of(x))
    if axes:
        places = slice_(
            places,
            starts,
            ends,
            strides,
            axes=axes,
            decrease_axis=decrease_axes,
            is_pdmodel=is_pdmodel,
        )
    # A new axis counts among the old ones, those that are dropped too.
    kept = [axis for axis in range(x.rank + len(none_axes)) if axis not in none_axes]
    gone = [kept[axis] for axis in decrease_axes]
    places = steps.unsqueeze(places, *(n - sum(axis < n for axis in gone) for n in none_axes))
    filled = reshape(emit("Expand", value.astype(x.dtype), shape_of(places)), [-1])
    return reshape(
        emit("ScatterElements", reshape(x, [-1]), reshape(places, [-1]), filled), shape_of(x)
    )
