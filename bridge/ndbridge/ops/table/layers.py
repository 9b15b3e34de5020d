"""Softmax, dense layers, embeddings and dropout."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ndbridge.memory.dtypes import FLOAT32, FLOATS, HALVES, INT64
from ndbridge.memory.layout import Ints
from ndbridge.ops import dispatch
from ndbridge.ops.rules import KEEP, OWN, SAME
from ndbridge.ops.table.activations import ActivationOps
from ndbridge.ops.table.declare import Operand, composite, primitive

if TYPE_CHECKING:
    from typing_extensions import Self


class LayerOps(ActivationOps):
    """Softmax, dense layers, embeddings and dropout."""

    __slots__ = ()

    @primitive(KEEP)
    def softmax(self, axis: int = -1) -> Self:
        """Returns `exp(x)`, scaled to sum to 1 along `axis`."""

    @primitive(KEEP)
    def log_softmax(self, axis: int = -1) -> Self:
        """Returns the logarithm of `softmax`, without underflow."""

    @primitive(KEEP, differentiable=False)
    def _softmax_gradient(self, result: Operand, axis: int) -> Self:
        """Returns the gradient of the input of `softmax`, from this one of its result."""

    @primitive(KEEP, differentiable=False)
    def _log_softmax_gradient(self, result: Operand, axis: int) -> Self:
        """Returns the gradient of the input of `log_softmax`, from this one of its result."""

    @primitive(SAME)
    def linear(self, weight: Operand, bias: Operand | None = None) -> Self:
        """Returns `self @ weight.T + bias`."""

    @composite(OWN)
    def embedding(self, weight: Operand) -> Self:
        """Looks up each element among the rows of `weight`, whose dtype the result has."""
        (table,) = self._peers([weight])
        return table._take_along(self, 0)

    @composite(KEEP, FLOATS)
    def dropout(self, rate: float = 0.5, training: bool = True) -> Self:
        """While training, zeroes each element with probability `rate` and scales up the rest."""
        if not 0 <= rate <= 1:
            raise ValueError(f"a dropout rate lies between 0 and 1, not at {rate}")
        if not training or rate == 0:
            return self
        seed = dispatch.ops["random_integer"].run(0, 2**63 - 1, (), INT64)
        return self._drop(float(rate), int(seed))

    @primitive(KEEP)
    def _drop(self, rate: float, seed: int) -> Self:
        """Does `dropout`. Which elements it zeroes depends only on their positions and `seed`."""

    def _uniform(self, low: float, high: float, shape: Ints) -> Self:
        return self._wrap(dispatch.find("random_uniform").run(low, high, shape))

    def _widened(self) -> Self:
        return self.to_type(FLOAT32) if self.dtype in HALVES else self
