"""Image preparation, augmentation and the MultiBox ops of SSD."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ndbridge.memory.dtypes import FLOAT32, FLOATS, ORDERED, REALS, Array, DType
from ndbridge.memory.layout import Ints, as_ints
from ndbridge.ops import resampling
from ndbridge.ops.resampling import Interpolation
from ndbridge.ops.rules import KEEP, OWN
from ndbridge.ops.table.declare import Operand, composite, primitive
from ndbridge.ops.table.recurrent import RecurrentOps

if TYPE_CHECKING:
    from typing_extensions import Self

_MAX_SIZE = 1 << 20
_YIQ = np.array([[0.299, 0.587, 0.114], [0.596, -0.274, -0.322], [0.211, -0.523, 0.312]])
_FROM_YIQ = np.linalg.inv(_YIQ)


def _hue_rotation(angle: float) -> Array:
    """Returns the RGB matrix that turns the chroma plane of YIQ by `angle`."""
    cos, sin = np.cos(angle), np.sin(angle)
    turn = np.array([[1, 0, 0], [0, cos, -sin], [0, sin, cos]])
    matrix: Array = _FROM_YIQ @ turn @ _YIQ
    return matrix


class ImageOps(RecurrentOps):
    """Images, which are (height, width, channel) or batches of that unless an op says otherwise."""

    __slots__ = ()

    @composite(KEEP, ORDERED)
    def resize(self, width: int, height: int, interpolation: Interpolation = "bilinear") -> Self:
        """Resamples. An integer pixel loses its fraction, and stays within its dtype's range."""
        self._check_image()
        resized = self._resample(self.ndim - 3, (height, width), interpolation, False)
        return resized if resized.dtype == self.dtype else resized._to_pixels(self.dtype)

    @primitive(OWN, differentiable=False)
    def _to_pixels(self, dtype: DType) -> Self:
        """Returns floats as integers, without their fractions, and clamped."""

    @primitive(KEEP)
    def _filter_axis(self, axis: int, rule: resampling.Filter) -> Self:
        """Resamples one axis. Integers give floats."""

    @primitive(KEEP, differentiable=False)
    def _filter_axis_gradient(self, axis: int, rule: resampling.Filter) -> Self:
        """Returns the gradient of the input of `_filter_axis`, from this one of its result."""

    @composite(KEEP, FLOATS)
    def interpolation(
        self, size: Ints, mode: Interpolation = "bilinear", align_corners: bool = False
    ) -> Self:
        """Resamples the spatial axes of a (batch, channel, ...) array to `size`."""
        sizes = as_ints(size)
        if len(sizes) != len(self._spatial_axes()):
            raise ValueError(f"size {sizes} does not fit the spatial axes of shape {self.shape}")
        return self._resample(2, sizes, mode, align_corners).to_type(self.dtype)

    @composite(KEEP, view=True)
    def crop(self, x: int, y: int, width: int, height: int) -> Self:
        """Returns the rectangle whose top left corner is at column `x` and row `y`."""
        self._check_image()
        return self[..., y : y + height, x : x + width, :]

    @composite(OWN)
    def to_tensor(self) -> Self:
        """Moves the channels before the rows, and maps 0 to 255 onto float32 from 0 to 1."""
        self._check_image()
        planes = self.transpose((2, 0, 1) if self.ndim == 3 else (0, 3, 1, 2))
        return planes._cast_ordered(FLOAT32).divi(255)

    @primitive(OWN)
    def _cast_ordered(self, dtype: np.dtype[np.float32]) -> Self:
        """Returns a C-ordered copy of another dtype."""

    @composite(OWN)
    def normalize_image(self, mean: Sequence[float], std: Sequence[float]) -> Self:
        """Returns `(x - mean) / std` for each channel of (channel, height, width), as floats."""
        if self.ndim not in (3, 4) or not len(mean) == len(std) == self.shape[-3]:
            raise ValueError(f"{len(mean)} means and {len(std)} stds do not fit {self.shape}")
        shift, scale = np.array([mean, std], FLOAT32).reshape(2, -1, 1, 1)
        return self.sub(shift).divi(scale)

    @composite(KEEP, REALS)
    def random_flip_left_right(self) -> Self:
        """Mirrors the columns, half of the time."""
        self._check_image()
        return self.flip(-2) if self._draw(0, 1) < 0.5 else self

    @composite(KEEP, REALS)
    def random_flip_top_bottom(self) -> Self:
        """Mirrors the rows, half of the time."""
        self._check_image()
        return self.flip(-3) if self._draw(0, 1) < 0.5 else self

    @composite(KEEP, REALS)
    def random_brightness(self, brightness: float) -> Self:
        """Scales by a factor within `brightness` of 1."""
        return self.random_color_jitter(brightness, 0, 0, 0)

    @composite(KEEP, REALS)
    def random_hue(self, hue: float) -> Self:
        """Turns the hue by up to `hue` of a half circle, either way."""
        return self.random_color_jitter(0, 0, 0, hue)

    @composite(KEEP, REALS)
    def random_color_jitter(
        self, brightness: float, contrast: float, saturation: float, hue: float
    ) -> Self:
        """Varies brightness, contrast, saturation and hue. Integers stay within their range."""
        self._check_image()
        if not all(0 <= amount < np.inf for amount in (brightness, contrast, saturation, hue)):
            raise ValueError("a jitter amount must be finite and not negative")
        if (saturation or hue) and self.shape[-1] != 3:
            raise ValueError(f"saturation and hue need RGB, not {self.shape[-1]} channels")
        image = self if self.dtype in FLOATS else self.to_type(resampling.float_for(self.dtype))
        if brightness:
            image = image * self._factor(brightness)
        if contrast:
            level = image._gray().mean((-3, -2), True)
            image = level + (image - level) * self._factor(contrast)
        if saturation:
            image = image._gray() + (image - image._gray()) * self._factor(saturation)
        if hue:
            turn = _hue_rotation(self._draw(-hue, hue) * np.pi)
            image = image.linear(turn.astype(image.dtype))
        return image if self.dtype in FLOATS else image.round()._to_pixels(self.dtype)

    @primitive(OWN, differentiable=False)
    def multi_box_prior(
        self,
        sizes: Sequence[float] = (1.0,),
        ratios: Sequence[float] = (1.0,),
        steps: Sequence[float] = (-1.0, -1.0),
        offsets: Sequence[float] = (0.5, 0.5),
        clip: bool = False,
    ) -> Self:
        """Returns float32 anchors (1, n, 4) for the pixels of a (batch, channel, h, w) array."""

    @primitive(KEEP, differentiable=False)
    def multi_box_target(
        self,
        labels: Operand,
        class_predictions: Operand,
        iou_threshold: float = 0.5,
        ignore_label: float = -1.0,
        negative_mining_ratio: float = -1.0,
        negative_mining_threshold: float = 0.5,
        min_negative_samples: int = 0,
    ) -> list[Self]:
        """Matches these anchors to labelled boxes: returns offsets, their mask, and classes."""

    @primitive(KEEP, differentiable=False)
    def multi_box_detection(
        self,
        offsets: Operand,
        anchors: Operand,
        clip: bool = True,
        threshold: float = 0.01,
        background_id: int = 0,
        nms_threshold: float = 0.5,
        force_suppress: bool = False,
        nms_top_k: int = -1,
    ) -> Self:
        """Turns these class probabilities into rows of class, score and box, best first.

        There is a row for each anchor. One that was suppressed or is background has class -1.
        """

    def _check_image(self) -> None:
        if self.ndim not in (3, 4):
            raise ValueError(f"shape {self.shape} is not an image or a batch of images")

    def _factor(self, amount: float) -> float:
        return self._draw(max(0, 1 - amount), 1 + amount)

    def _draw(self, low: float, high: float) -> float:
        return float(np.asarray(self._uniform(low, high, ())._get()))

    def _gray(self) -> Self:
        if self.shape[-1] != 3:
            return self.mean(-1, True)
        return self.linear(_YIQ[:1].astype(self.dtype))

    def _resample(self, first: int, sizes: Sequence[int], mode: Interpolation, align: bool) -> Self:
        """Resamples the axes from `first` on."""
        chosen, result = resampling.mode_of(mode), self
        working = resampling.float_for(self.dtype)
        if 0 in self.shape[first:] or not all(0 < size <= _MAX_SIZE for size in sizes):
            raise ValueError(f"cannot resample shape {self.shape} to {tuple(sizes)}")
        rules = {
            axis: resampling.Filter(chosen, self.shape[axis], size, align)
            for axis, size in enumerate(sizes, first)
        }
        # Inner axes cost the most, so they go when the picture is smallest.
        grows = math.prod(sizes) > math.prod(rule.source for rule in rules.values())
        for axis, rule in sorted(rules.items(), reverse=grows):
            if chosen == "nearest":
                result = result._take_along(resampling.nearest(rule.source, rule.target), axis)
            elif rule.source != rule.target:
                result = result._filter_axis(axis, rule)
        # Dividing last keeps the mean of equal integers exact.
        for axis, rule in rules.items() if chosen == "area" else ():
            counts = resampling.area_sizes(rule.source, rule.target).astype(working)
            result = result / counts.reshape((-1,) + (1,) * (self.ndim - axis - 1))
        return result
