"""The weights of a model that learns, which Java holds as DJL Parameters."""

from pathlib import Path
from typing import NamedTuple

from ndbridge.jvm.calls import remotes
from ndbridge.jvm.calls.registry import JavaArray, JavaShape, service
from ndbridge.jvm.calls.remotes import Remote


class Weights(NamedTuple):
    """Arrays that Java owns, and their names."""

    names: list[str]
    arrays: list[JavaArray]


@service(shallow=True)
def take_weights(model: Remote) -> Weights:
    weights = remotes.find(model, "model").model.take_weights()
    return Weights(list(weights), list(weights.values()))


@service
def output_shapes(
    model: Remote, shapes: list[JavaShape], weights: list[JavaArray]
) -> list[JavaShape]:
    """Runs outside the queue. A block's `toString` asks, and JPype keeps the GIL during that."""
    found: list[JavaShape] = remotes.find(model, "model").model.output_shapes(shapes, weights)
    return found


@service
def save(model: Remote, folder: str, name: str, weights: list[JavaArray]) -> None:
    remotes.find(model, "model").model.save(Path(folder), name, weights)
