"""Linear algebra, complex numbers and Fourier transforms."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from ndbridge.memory.dtypes import BOOL, INEXACT, NUMBERS
from ndbridge.memory.layout import Ints, as_ints
from ndbridge.ops.rules import FLOAT, KEEP, SAME
from ndbridge.ops.table.declare import Operand, composite, derive, primitive
from ndbridge.ops.table.reductions import ReductionOps

if TYPE_CHECKING:
    from typing_extensions import Self


class LinalgOps(ReductionOps):
    """Linear algebra and spectra. Complex results are complex64, DJL's only complex dtype."""

    __slots__ = ()

    @primitive(SAME)
    def mat_mul(self, other: Operand) -> Self:
        """Multiplies matrices, and broadcasts the axes before the last two."""

    rmat_mul = derive(mat_mul, reverse=True)
    __matmul__ = mat_mul
    __rmatmul__ = rmat_mul

    @primitive(KEEP, deep=True)
    def inverse(self) -> Self:
        """Inverts the matrices in the last two axes."""

    @composite(SAME, NUMBERS)
    def batch_mat_mul(self, other: Operand) -> Self:
        """Multiplies two 3-d stacks of equally many matrices."""
        if self.ndim != 3:
            raise ValueError(f"batch_mat_mul takes 3-d arrays, not shape {self.shape}")
        return self.batch_dot(other)

    @composite(SAME, NUMBERS)
    def batch_dot(self, other: Operand) -> Self:
        """Multiplies matrices whose one or more leading axes are equal."""
        (right,) = self._peers([other])
        if self.ndim < 3 or self.shape[:-2] != right.shape[:-2]:
            raise ValueError(f"shapes {self.shape} and {right.shape} are not equal batches")
        return self @ right

    @composite(SAME, NUMBERS - {BOOL})
    def dot(self, other: Operand) -> Self:
        """Sums products over the last axis, and the second-last (or only) axis of `other`."""
        (right,) = self._peers([other])
        if not self.ndim or not right.ndim:
            return self * right
        if right.ndim <= 2:
            return self @ right
        columns = right.transpose([-2, *range(right.ndim - 2), -1])
        return (self @ columns.flatten(1)).reshape(self.shape[:-1] + columns.shape[1:])

    @primitive(KEEP)
    def complex(self) -> Self:
        """Reads a last axis of size 2 as real and imaginary parts."""

    @primitive(KEEP, view=True)
    def real(self) -> Self:
        """Shows each complex number as float32 parts, in a new last axis of size 2."""

    @primitive(KEEP, view=True)
    def conj(self) -> Self:
        """Returns the complex conjugate, which for a real array is a view of it."""

    @primitive(FLOAT)
    def fft(self, length: int, axis: int = -1) -> Self:
        """Returns the discrete Fourier transform of `axis`, cut or padded to `length`."""

    @primitive(FLOAT)
    def ifft(self, length: int, axis: int = -1) -> Self:
        """Inverts `fft`."""

    @primitive(FLOAT)
    def rfft(self, length: int, axis: int = -1) -> Self:
        """Returns the non-negative frequencies of the `fft` of a real array."""

    @primitive(FLOAT)
    def irfft(self, length: int, axis: int = -1) -> Self:
        """Inverts `rfft`, and returns `length` real numbers."""

    @composite(FLOAT, INEXACT)
    def fft2(self, sizes: Ints, axes: Ints = (-2, -1)) -> Self:
        """Applies `fft` along each of `axes`."""
        result = self
        for size, axis in zip(as_ints(sizes), as_ints(axes), strict=True):
            result = result.fft(size, axis)
        return result

    @composite(FLOAT, INEXACT)
    def ifft2(self, sizes: Ints, axes: Ints = (-2, -1)) -> Self:
        """Inverts `fft2`."""
        result = self
        for size, axis in zip(as_ints(sizes), as_ints(axes), strict=True):
            result = result.ifft(size, axis)
        return result

    @composite(FLOAT, INEXACT)
    def stft(
        self,
        n_fft: int,
        hop_length: int,
        center: bool = True,
        window: Operand | None = None,
        normalize: bool = False,
        return_complex: bool = True,
    ) -> Self:
        """Returns the spectra of windowed frames, as (..., frequency, frame).

        `center` first pads both ends with their reflection.
        """
        margin = n_fft // 2 if center else 0
        length = self.shape[-1] if self.ndim else 0
        if hop_length < 1 or not 0 < n_fft <= length + 2 * margin or margin >= length:
            raise ValueError(f"no frames of {n_fft}, {hop_length} apart, fit shape {self.shape}")
        positions = np.pad(np.arange(length), margin, "reflect")
        windows = np.lib.stride_tricks.sliding_window_view(positions, n_fft)[::hop_length]
        frames = self._take_along(windows, -1)
        if window is not None:
            (weights,) = self._peers([window])
            if weights.shape != (n_fft,):
                raise ValueError(f"the window must have shape ({n_fft},), not {weights.shape}")
            frames = frames * weights
        spectra = frames.fft(n_fft) if self.dtype.kind == "c" else frames.rfft(n_fft)
        spectra = (spectra / math.sqrt(n_fft) if normalize else spectra).swap_axes(-1, -2)
        return spectra if return_complex else spectra.real()
