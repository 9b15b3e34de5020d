"""A model that runs on the engine's own ops, so that gradients reach its weights and its inputs."""

import dataclasses
import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ndbridge.errors import MalformedModelError, ModelError
from ndbridge.memory import context
from ndbridge.memory.dtypes import Array, name_of
from ndbridge.memory.layout import Shape
from ndbridge.models import inputs, lanes
from ndbridge.models.interface import (
    Call,
    Description,
    Form,
    Model,
    Output,
    Request,
    Spec,
    untrainable,
)
from ndbridge.models.onnx import failures, session
from ndbridge.models.runners import describe, in_order
from ndbridge.models.tuning.source import Source
from ndbridge.ops.table import Tensor
from ndbridge.ops.values import Value, dense
from ndbridge.programs.graph import Graph, Program
from ndbridge.programs.running.functions.declare import Item
from ndbridge.programs.running.plan import Plan, RefusalError, Setting

_ONE_THREAD = {"CMLNumThreads": "1"}


def load(source: Source, request: Request) -> Model:
    """Takes over the source's graph and its weights."""
    if not source.weights:
        raise untrainable(source.file, "it has no weights that can learn")
    return TunedModel(source, request)


class TunedModel(Model):
    """It is its own predictor. It keeps no weights: each call brings them, after its inputs."""

    def __init__(self, source: Source, request: Request) -> None:
        request.warn_of_unknown({"predictors"})
        weights, program = source.weights, source.program
        self._weights = {name: context.copy_of(weights.pop(name)) for name in list(weights)}
        self._weight_specs = [Spec(name, x.shape, x.dtype) for name, x in self._weights.items()]
        self._source = source
        runtime = functools.partial(_on_onnx_runtime, program.opsets, request)
        self._plan = Plan(program.graph, Setting(program.opsets.get("", 0), runtime, _check_lane))
        if unknown := set(self._plan.outer) - self._weights.keys():
            raise MalformedModelError(f"{source.file} is damaged: nothing makes {min(unknown)}")
        self.description = Description(
            str(source.file.parent),
            describe(source.inputs),
            describe(source.outputs),
            calls_at_once=session.runs_at_once(request),
            learns=True,
        )

    def take_weights(self) -> dict[str, Array]:
        weights, self._weights = self._weights, {}
        return weights

    def save(self, folder: Path, name: str, weights: Sequence[Value]) -> None:
        self._source.save(folder, name, {key: dense(x) for key, x in self._named(weights).items()})

    def output_shapes(self, shapes: Sequence[Shape], weights: Sequence[Value]) -> list[Shape]:
        """Runs the model on zeros, as what it declares may leave sizes open. A size may be -1."""
        specs, declared = self._source.inputs, {x.name: x.shape for x in self._source.outputs}
        if len(shapes) != len(specs):
            raise ValueError(f"the model takes {len(specs)} input(s), not {len(shapes)}")
        zeros = [
            context.adopt(np.zeros([abs(size) for size in shape], spec.dtype))
            for shape, spec in zip(shapes, specs, strict=True)
        ]
        try:
            outputs = self.predict(Call([*zeros, *map(dense, weights)]), "arrays")
        except ValueError:
            if not any(-1 in shape[1:] for shape in shapes):
                raise
            return [shape or () for shape in declared.values()]  # A side of 1 was too small.
        is_open = any(shape[:1] == (-1,) for shape in shapes)
        return [
            (-1, *x.shape[1:]) if is_open and (declared.get(name) or ())[:1] == (-1,) else x.shape
            for name, x in ((str(each.name), each.array) for each in outputs)
        ]

    def new_predictor(self, gpu: int | None) -> "TunedModel":
        if gpu is not None:
            raise untrainable(self._source.file, "training runs only on the CPU")
        return self

    def predict(self, call: Call, form: Form) -> list[Output]:
        """Returns copies, through which gradients flow back to the inputs and the weights."""
        specs, count = self._source.inputs, len(call.values) - len(self._weight_specs)
        given = Call(call.values[:count], call.names[:count], call.lods[:count])
        values, lods = in_order(given, [spec.name for spec in specs], form)
        arrays = list(map(dense, values))
        inputs.check_inputs(specs, arrays)
        if self._source.has_fixed_sizes and (sizes := inputs.undeclared_sizes(specs, arrays)):
            raise ValueError(sizes)
        if any(lods):
            raise ValueError("a model that was loaded with trainParam takes no LoD")
        weights = {name: Tensor(x) for name, x in self._named(call.values[count:]).items()}
        try:
            results = self._plan.run(weights, *map(Tensor, values))
        except RefusalError as error:
            raise failures.refusal(f"its {error.origin}", error.reason, specs, arrays) from None
        pairs = zip(self._source.outputs, results, strict=True)
        return [output for spec, result in pairs for output in _outputs(spec.name, result)]

    def predict_batch(self, calls: Sequence[Call], form: Form) -> list[list[Output]]:
        return [self.predict(call, form) for call in calls]

    def close(self) -> None:
        """Does nothing, as the constants end with the last reference."""

    def _named(self, weights: Sequence[Value]) -> dict[str, Value]:
        for spec, x in zip(self._weight_specs, weights, strict=True):
            if spec.dtype is not None and (x.shape, x.dtype) != (spec.shape, spec.dtype):
                raise ValueError(
                    f"the weight {spec.name} must be {name_of(spec.dtype)} of shape {spec.shape}, "
                    f"not {name_of(x.dtype)} of shape {x.shape}"
                )
        return {spec.name: x for spec, x in zip(self._weight_specs, weights, strict=True)}


def _check_lane() -> None:
    lanes.current().check()


def _outputs(name: str, result: Item) -> Iterator[Output]:
    if isinstance(result, list):
        for number, item in enumerate(result):
            yield from _outputs(f"{name}.{number}", item)
    elif result is not None:
        yield Output(name, result.to_dense()._get())


def _on_onnx_runtime(
    opsets: Mapping[str, int], request: Request, graph: Graph
) -> Callable[[Sequence[Array]], list[Any]]:
    """Returns what runs the graph of one node, with the rewrites and guards of any model."""
    origin, alone = graph.nodes[0].origin, dataclasses.replace(request, options=_ONE_THREAD)
    try:
        return session.GraphSession(Program(graph, dict(opsets)), (), alone).run
    except session.UnrunnableError as error:
        raise ModelError(
            f"neither the engine nor ONNX Runtime runs its {origin}: {error}"
        ) from None
