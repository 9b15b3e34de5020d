"""Where the windows of a convolution or a pooling lie."""

from collections.abc import Sequence
from typing import NamedTuple

from ndbridge.ops.table import Tensor
from ndbridge.programs.guards import TOO_SMALL
from ndbridge.programs.running.functions.declare import require


class Windows(NamedTuple):
    """Each field has an item for each axis of the picture."""

    sizes: Sequence[int]
    """Those of the picture."""
    reaches: Sequence[int]
    """How far a window extends, with its gaps."""
    strides: Sequence[int]
    dilations: Sequence[int]
    ends: Sequence[tuple[int, int]]
    """The padding before and after."""

    @classmethod
    def over(
        cls,
        x: Tensor,
        window: Sequence[int],
        strides: Sequence[int],
        dilations: Sequence[int],
        pads: Sequence[int],
        auto_pad: str,
    ) -> "Windows":
        """Takes a node's attributes, which are empty where it leaves them out."""
        sizes, count = x.shape[2:], len(window)
        require(len(sizes) == count, f"it takes {count + 2} axes, not shape {x.shape}")
        require(all(sizes), TOO_SMALL)
        strides, dilations = strides or [1] * count, dilations or [1] * count
        reaches = [(side - 1) * gap + 1 for side, gap in zip(window, dilations, strict=True)]
        pads = pads if pads and auto_pad in ("NOTSET", "") else [0] * 2 * count
        ends = list(zip(pads[:count], pads[count:], strict=True))
        if auto_pad.startswith("SAME"):
            ends = [
                split_padding(max((size - 1) // stride * stride + reach - size, 0), auto_pad)
                for size, reach, stride in zip(sizes, reaches, strides, strict=True)
            ]
        return cls(sizes, reaches, strides, dilations, ends)

    def slack(self) -> list[int]:
        """Returns how much longer than a window the padded picture is."""
        axes = zip(self.sizes, self.ends, self.reaches, strict=True)
        return [size + sum(pair) - reach for size, pair, reach in axes]


def split_padding(total: int, auto_pad: str) -> tuple[int, int]:
    """Shares padding between the two ends."""
    less = total // 2
    return (less, total - less) if auto_pad == "SAME_UPPER" else (total - less, less)
