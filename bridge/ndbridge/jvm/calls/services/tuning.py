"""The weights of a model that learns, which Java holds as DJL Parameters."""

from pathlib import Path
from typing import NamedTuple

from ndbridge.jvm.calls import remotes
from ndbridge.jvm.calls.registry import JavaArray, service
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
def save(model: Remote, folder: str, name: str, weights: list[JavaArray]) -> None:
    remotes.find(model, "model").model.save(Path(folder), name, weights)
