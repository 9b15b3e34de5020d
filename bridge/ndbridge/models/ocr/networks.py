"""Loads one of OCR's models with the runtime of its kind, as a function of arrays."""

import contextlib
import dataclasses
from collections.abc import Callable
from pathlib import Path
from typing import TypeAlias

from ndbridge.errors import MalformedModelError
from ndbridge.memory.dtypes import FLOAT32, Array
from ndbridge.models.interface import Call, Description, Model, Request
from ndbridge.ocr import steps
from ndbridge.ocr.steps import Network

OPTIONS = frozenset({"CMLNumThreads", "predictors"})
Open: TypeAlias = Callable[[Request], tuple[Model, Path]]
"""Loads a model in this process, and names its file."""


def load(
    open_model: Open, path: Path, part: str, request: Request, resources: contextlib.ExitStack
) -> tuple[Network, Description]:
    """`path` has the model `part`, and `request` the options. Closing `resources` frees it."""
    options = {key: value for key, value in request.options.items() if key in OPTIONS | {"workers"}}
    request = dataclasses.replace(request, path=path, prefix=None, name=part, options=options)
    model, file = open_model(request)
    resources.callback(model.close)
    predictor, inputs = model.new_predictor(request.gpu), model.description.inputs
    shape = inputs[0][1] or (-1, 3, -1, -1) if len(inputs) == 1 else ()
    if len(shape) != 4 or shape[1] not in (3, -1):
        raise MalformedModelError(f"{file} is no {part} model: it does not take one RGB picture")

    def run(batch: Array) -> Array:
        result: Array = predictor.predict(Call([batch]), "arrays")[0][1]
        return result.astype(FLOAT32, copy=False)

    return Network(run, steps.read(file.parent, part, shape[2:]), file), model.description
