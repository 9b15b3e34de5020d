"""A Paddle model whose weights are the engine's arrays, so that a trainer can change them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ndbridge.errors import ModelError
from ndbridge.gradients import tape
from ndbridge.gradients.watch import Saved
from ndbridge.memory import context
from ndbridge.memory.dtypes import Array, name_of
from ndbridge.memory.layout import Shape
from ndbridge.models import inputs, runtimes
from ndbridge.models.binding import binds_by_name
from ndbridge.models.interface import Request
from ndbridge.models.paddle import reading, rehearsal
from ndbridge.models.paddle.files import ModelFiles
from ndbridge.ops.values import Tracked, Value, dense
from ndbridge.system.saving import Replacement


class TrainableModel:
    """One node of the graph, whose rule is Paddle's autograd.

    A backward pass runs the model once more. So nothing of Paddle's outlives a call, and a
    prediction beside a trainer costs no more than alone.
    """

    def __init__(self, request: Request) -> None:
        _check_request(request)
        runtime, path = runtimes.choose(request)
        if runtime.name != "paddle":
            raise untrainable(path, "trainParam is only for models that Paddle saved")
        found = ModelFiles.of(path)
        self.folder = found.program.parent
        declared = reading.read_program(found)
        parameters = reading.read_parameters(found, declared)
        if declared.has_state:
            raise untrainable(found.program, "it changes its own parameters as it runs")
        if not found.parameters.is_file():
            raise untrainable(found.program, f"it has no weights in {found.parameters.name}")
        from ndbridge.models.paddle.training_program import TrainingProgram

        self.inputs = reading.specs(declared.inputs.items())
        self.outputs = reading.specs(declared.outputs)
        self._rehearse = rehearsal.of(declared, parameters, request)
        self._program = TrainingProgram(
            found, sorted(declared.parameters), [x.name for x in self.inputs]
        )
        self._source = found.program.read_bytes()
        self._suffix = ".json" if found.is_json else ".pdmodel"
        self.weights = self._program.weights
        """Those that can be trained, by name."""
        if not self.weights:
            raise untrainable(found.program, "all its weights were frozen when it was saved")

    def forward(
        self, arrays: Sequence[Value], names: Sequence[str | None], weights: Sequence[Value]
    ) -> list[Value]:
        """Returns the outputs, through which gradients flow to both kinds of argument."""
        declared = [spec.name for spec in self.inputs]
        if len(arrays) == len(declared) and binds_by_name(names, declared):
            arrays = [arrays[names.index(name)] for name in declared]
        operands = [*arrays, *weights]
        plain = list(map(dense, operands))
        inputs.check_inputs(self.inputs, plain[: len(arrays)])
        inputs.refuse_empty(self.inputs, plain[: len(arrays)])
        self._rehearse(plain[: len(arrays)])
        self._check_weights(plain[len(arrays) :])
        if not tape.is_recorded(operands):
            return list(self._program.run(plain)[0])
        saved, wanted = list(map(Saved, plain)), tuple(type(x) is Tracked for x in operands)
        results, random_state = self._program.run(plain)

        def pull_back(g: Any) -> Sequence[Array | None]:
            slopes = g if type(g) is list else [g]
            return self._program.gradients([x.read() for x in saved], wanted, slopes, random_state)

        return tape.track(operands, results, pull_back)

    def output_shapes(self, shapes: Sequence[Shape], weights: Sequence[Value]) -> list[Shape]:
        """Returns the shapes of the outputs for inputs of `shapes`. A batch size may be -1."""
        if len(shapes) != len(self.inputs):
            raise ValueError(f"the model takes {len(self.inputs)} input(s), not {len(shapes)}")
        samples = [
            context.adopt(np.zeros([abs(size) for size in shape], spec.dtype))
            for shape, spec in zip(shapes, self.inputs, strict=True)
        ]
        found = [x.shape for x in self.forward(samples, (), list(map(dense, weights)))]
        if not any(shape[:1] == (-1,) for shape in shapes):
            return found
        return [
            (-1, *shape[1:]) if spec.shape and spec.shape[0] == -1 else shape
            for shape, spec in zip(found, self.outputs, strict=True)
        ]

    def save(self, folder: Path, name: str, weights: Sequence[Value]) -> None:
        """Writes the program and `weights` as `paddle.jit.save` does with the path folder/name."""
        arrays = list(map(dense, weights))
        self._check_weights(arrays)
        path = folder / f"{name}{self._suffix}"
        with Replacement(folder / f"{name}.pdiparams") as parameters, Replacement(path) as source:
            self._program.write_parameters(parameters.draft, arrays)
            source.draft.write_bytes(self._source)
            parameters.flush()
            source.flush()
            if path.exists() and path.read_bytes() != self._source:
                path.resolve().unlink()  # Another program must never be found with these weights.
            parameters.commit()
            source.commit()

    def _check_weights(self, arrays: Sequence[Array]) -> None:
        for (name, first), array in zip(self.weights.items(), arrays, strict=True):
            if (array.shape, array.dtype) != (first.shape, first.dtype):
                raise ValueError(
                    f"the weight {name} must be {name_of(first.dtype)} of shape {first.shape}, "
                    f"not {name_of(array.dtype)} of shape {array.shape}"
                )


def untrainable(model: Path, reason: str) -> ModelError:
    """Returns the error that says why a model cannot be trained."""
    return ModelError(f"{model} cannot be trained, because {reason}")


def _check_request(request: Request) -> None:
    if request.options.get("runtime", "paddle").strip() != "paddle":
        raise untrainable(request.path, "trainParam is only for models that Paddle saved")
    if request.workers or "timeout" in request.options:
        raise untrainable(request.path, "the options workers and timeout put it in another process")
    if request.gpu is not None:
        raise untrainable(request.path, "training runs only on the CPU")
