"""Makes a `Model` of a `Runner`, which knows only arrays in a fixed order."""

from collections.abc import Sequence
from typing import Any

from ndbridge.memory.dtypes import name_of
from ndbridge.memory.layout import Shape
from ndbridge.models.binding import binds_by_name
from ndbridge.models.interface import (
    Call,
    Description,
    Form,
    Lod,
    Model,
    Output,
    Runner,
    Session,
    Spec,
    WorkerCounts,
)


class RunnerModel(Model):
    """A model that takes and returns arrays."""

    def __init__(self, runner: Runner, calls_at_once: int, pools: Sequence[Model] = ()) -> None:
        """`pools` are the workers that the runner has started, at any time."""
        self.runner, self._pools = runner, pools
        self.description = Description(
            str(runner.folder),
            describe(runner.inputs),
            describe(runner.outputs),
            calls_at_once=calls_at_once,
            version={"a file": runner.version},
        )

    def new_predictor(self, gpu: int | None) -> "_SessionPredictor":
        """Returns a predictor with a session of its own."""
        names = [spec.name for spec in self.runner.inputs]
        return _SessionPredictor(self.runner.open_session(gpu), names)

    def worker_counts(self) -> WorkerCounts:
        counts = [pool.worker_counts() for pool in self._pools]
        return WorkerCounts(
            sum(each.restarts for each in counts),
            sum(each.memory_bytes for each in counts),
            all(each.is_healthy for each in counts),
        )

    def close(self) -> None:
        """Ends the workers. A runner ends with its last reference."""
        for pool in self._pools:
            pool.close()
        del self.runner


class _SessionPredictor:
    def __init__(self, session: Session, inputs: Sequence[str]) -> None:
        self._session, self._inputs = session, inputs

    def predict(self, call: Call, form: Form) -> list[Output]:
        return self._session(*in_order(call, self._inputs, form))

    def predict_batch(self, calls: Sequence[Call], form: Form) -> list[list[Output]]:
        return [self.predict(call, form) for call in calls]

    def close(self) -> None:
        """Does nothing, as a session ends with its last reference."""


def in_order(call: Call, inputs: Sequence[str], form: Form) -> tuple[Sequence[Any], Sequence[Lod]]:
    """Returns the arrays of a call and their LoDs, in the order of the model's inputs."""
    if form != "arrays":
        raise TypeError("this model takes and returns arrays: give it a translator")
    arrays, lods = call.values, call.lods or [()] * len(call.values)
    if len(arrays) == len(inputs) and binds_by_name(call.names, inputs):
        order = [call.names.index(name) for name in inputs]
        return [arrays[at] for at in order], [lods[at] for at in order]
    return arrays, lods


def describe(specs: Sequence[Spec]) -> list[tuple[str, Shape | None, str | None]]:
    """Returns inputs or outputs as a `Description` has them."""
    return [
        (spec.name, spec.shape, None if spec.dtype is None else name_of(spec.dtype))
        for spec in specs
    ]
