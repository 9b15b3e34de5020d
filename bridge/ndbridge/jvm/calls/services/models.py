"""Loading models, and running them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, NamedTuple

from ndbridge.jvm.calls import remotes
from ndbridge.jvm.calls.registry import JavaArray, JavaShape, service
from ndbridge.jvm.calls.remotes import Remote
from ndbridge.models import loading
from ndbridge.models.interface import Request, Spec
from ndbridge.ops.values import dense

Offsets = Annotated[Sequence[int], "long[]"]


class Declared(NamedTuple):
    """An input or output that a model declares."""

    name: str
    shape: JavaShape


class Loaded(NamedTuple):
    """A model, and the folder in which it was found."""

    model: Remote
    folder: str
    inputs: list[Declared]
    outputs: list[Declared]


class Result(NamedTuple):
    """One output of a run."""

    name: str | None
    array: JavaArray
    lod: Sequence[Offsets]


@service
def load_model(
    path: str, prefix: str | None, name: str | None, options: dict[str, str], gpu: int | None
) -> Loaded:
    model = loading.load(Request(Path(path), prefix, name, options, gpu))
    inputs, outputs = _declared(model.inputs), _declared(model.outputs)
    return Loaded(remotes.hold(model), str(model.folder), inputs, outputs)


@service
def open_session(model: Remote, gpu: int | None) -> Remote:
    return remotes.hold(remotes.find(model, "model").open_session(gpu))


@service
def predict(session: Remote, inputs: list[JavaArray], lods: list[list[Offsets]]) -> list[Result]:
    outputs = remotes.find(session, "predictor or its model")(list(map(dense, inputs)), lods)
    return [Result(*output) for output in outputs]


def _declared(specs: Sequence[Spec]) -> list[Declared]:
    return [Declared(spec.name, spec.shape) for spec in specs]
