"""What the translators of DJL's Paddle engine need to know of one of PaddleOCR's models."""

import contextlib
from pathlib import Path
from typing import NamedTuple

from ndbridge.environment import requirements
from ndbridge.errors import MalformedModelError
from ndbridge.jvm.calls.registry import service
from ndbridge.memory.dtypes import Array
from ndbridge.models import runtimes
from ndbridge.models.interface import Request
from ndbridge.models.ocr import networks
from ndbridge.ocr import bidi, dictionary, steps


class Steps(NamedTuple):
    """Those fields of `steps.Steps` that they use."""

    is_bgr: bool
    mean: list[float]
    std: list[float]
    height: int
    width: int
    is_stretched: bool
    threshold: float
    upside_down: int


@service
def steps_of(folder: str, part: str, height: int, width: int) -> Steps:
    found = steps.read(Path(folder), part, (height, width))
    return Steps(*(getattr(found, field) for field in Steps._fields))


@service
def symbols_of(folder: str, name: str | None, classes: int, height: int, width: int) -> list[str]:
    request = Request(Path(folder), None, name, {}, None)
    file = Path(folder, name or "model")
    with contextlib.suppress(FileNotFoundError, ValueError):  # It may be another engine's.
        file = runtimes.choose(request)[1]

    def run(batch: Array) -> Array:
        """Only a dictionary whose length leaves a doubt needs the model."""
        requirements.need_here("onnx", f"{file} needs")
        with contextlib.ExitStack() as resources:
            return networks.load(runtimes.load_here, file, "rec", request, resources)[0].run(batch)

    network = steps.Network(run, steps.read(file.parent, "rec", (height, width)), file)
    try:
        return dictionary.symbols_of(network, classes, [file.parent])
    except MalformedModelError as error:  # Java has that kind only for loading.
        raise ValueError(str(error)) from None


@service
def in_logical_order(seen: str) -> str:
    return bidi.logical(seen)
