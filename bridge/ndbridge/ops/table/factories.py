"""Ops that make an array."""

from __future__ import annotations

from typing import Generic, TypeVar

from ndbridge.memory.dtypes import DTypeLike
from ndbridge.memory.layout import Ints
from ndbridge.ops.table.declare import Operand, factory

A = TypeVar("A")


class Factories(Generic[A]):
    """The factories of a manager. One seeded generator feeds all the random ones."""

    @factory
    def empty(self, shape: Ints, dtype: DTypeLike = "float32") -> A:
        """Returns an uninitialised C-ordered array."""

    @factory
    def empty_strided(self, shape: Ints, strides: Ints, dtype: DTypeLike = "float32") -> A:
        """Returns an uninitialised array whose `strides` count elements, and may overlap."""

    @factory
    def full(self, shape: Ints, value: complex, dtype: DTypeLike = "float32") -> A:
        """Returns an array filled with `value`."""

    @factory
    def zeros(self, shape: Ints, dtype: DTypeLike = "float32") -> A:
        """Returns an array of zeros."""

    @factory
    def ones(self, shape: Ints, dtype: DTypeLike = "float32") -> A:
        """Returns an array of ones."""

    @factory
    def arange(
        self,
        start: float,
        stop: float | None = None,
        step: float = 1,
        dtype: DTypeLike | None = None,
    ) -> A:
        """Counts from `start` to before `stop`, or from 0 to before `start`: int32 or float32."""

    @factory
    def linspace(self, start: float, stop: float, num: int, endpoint: bool = True) -> A:
        """Returns `num` evenly spaced float32 numbers."""

    @factory
    def eye(
        self, rows: int, cols: int | None = None, k: int = 0, dtype: DTypeLike = "float32"
    ) -> A:
        """Returns a matrix with ones on the diagonal `k` places above the main one."""

    @factory
    def hanning_window(self, size: int) -> A:
        """Returns a periodic Hann window in float32."""

    @factory
    def random_uniform(
        self, low: float, high: float, shape: Ints, dtype: DTypeLike = "float32"
    ) -> A:
        """Draws uniformly from `low` to before `high`."""

    @factory
    def random_integer(self, low: int, high: int, shape: Ints, dtype: DTypeLike = "int64") -> A:
        """Draws integers from `low` to before `high`."""

    @factory
    def random_normal(
        self, loc: float, scale: float, shape: Ints, dtype: DTypeLike = "float32"
    ) -> A:
        """Draws from a normal distribution."""

    @factory
    def truncated_normal(
        self, loc: float, scale: float, shape: Ints, dtype: DTypeLike = "float32"
    ) -> A:
        """Draws from a normal distribution, within two standard deviations of its mean."""

    @factory
    def random_permutation(self, n: int) -> A:
        """Returns the int64 numbers below `n` in random order."""

    @factory
    def random_multinomial(self, n: int, probabilities: Operand, shape: Ints = ()) -> A:
        """Counts, in int64, the outcomes of `n` trials, once for each element of `shape`."""

    @factory
    def sample_normal(self, mu: Operand, sigma: Operand, shape: Ints = ()) -> A:
        """Draws `shape` float32 numbers from each of several normal distributions."""

    @factory
    def sample_poisson(self, lam: Operand, shape: Ints = ()) -> A:
        """Draws `shape` float32 numbers from each of several Poisson distributions."""

    @factory
    def sample_gamma(self, alpha: Operand, beta: Operand, shape: Ints = ()) -> A:
        """Draws `shape` float32 numbers from each gamma distribution, of scale `beta`."""
