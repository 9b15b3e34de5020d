"""Fine-tuning a Paddle model, whose weights Java holds as DJL Parameters."""

from pathlib import Path
from typing import NamedTuple

from ndbridge.environment import requirements
from ndbridge.jvm.calls import remotes
from ndbridge.jvm.calls.registry import JavaArray, JavaShape, service
from ndbridge.jvm.calls.remotes import Remote
from ndbridge.models.interface import Request


class Port(NamedTuple):
    """An input or output that a model declares."""

    name: str
    shape: JavaShape


class Trainable(NamedTuple):
    """A model, the folder in which it was found, and its weights."""

    model: Remote
    folder: str
    inputs: list[Port]
    outputs: list[Port]
    names: list[str]
    weights: list[JavaArray]


@service(shallow=True)
def is_asked_for(options: dict[str, str]) -> bool:
    return Request(Path(), None, None, options, None).flag("trainParam", False)


@service
def load(
    path: str, prefix: str | None, name: str | None, options: dict[str, str], gpu: int | None
) -> Trainable:
    requirements.need("onnx", "Fine-tuning needs")
    from ndbridge.models.paddle.training import TrainableModel

    model = TrainableModel(Request(Path(path), prefix, name, options, gpu))
    inputs, outputs = (
        [Port(x.name, x.shape or ()) for x in end] for end in (model.inputs, model.outputs)
    )
    names, weights = list(model.weights), list(model.weights.values())
    return Trainable(remotes.hold(model), str(model.folder), inputs, outputs, names, [*weights])


@service
def forward(
    model: Remote, inputs: list[JavaArray], names: list[str | None], weights: list[JavaArray]
) -> list[JavaArray]:
    outputs: list[JavaArray] = remotes.find(model, "model").forward(inputs, names, weights)
    return outputs


@service
def output_shapes(
    model: Remote, shapes: list[JavaShape], weights: list[JavaArray]
) -> list[JavaShape]:
    found: list[JavaShape] = remotes.find(model, "model").output_shapes(shapes, weights)
    return found


@service
def save(model: Remote, folder: str, name: str, weights: list[JavaArray]) -> None:
    remotes.find(model, "model").save(Path(folder), name, weights)
