"""Calls of a model of the hub, whose results are those that a translator would give."""

import io
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ndbridge.array import frames, pictures
from ndbridge.jvm.driving import plain
from ndbridge.jvm.driving.codecs import ValueCodec
from ndbridge.jvm.driving.interop import java
from ndbridge.jvm.driving.translation import Classification, Detection, NamedEntity
from ndbridge.models.hub import tasks


class HubCodec(ValueCodec):
    """Keywords are the task's own: the parts of an input, and settings for one call."""

    def __init__(self, model: Any) -> None:
        super().__init__(model, [])
        self._task = tasks.named(str(model.getBlock().task()))

    def streaming(self, named: Mapping[str, Any]) -> Mapping[str, Any]:
        """Returns the keywords of a call that wants each piece as it is made."""
        return {"stream": True, **named} if self._task is tasks.GENERATION else named

    def encode(self, inputs: Sequence[Any], named: Mapping[str, Any], manager: Any) -> Any:
        given = [*map(simplified, inputs), *map(simplified, named.values())]
        values, names = plain.to_plain_java(given, manager), java("java.util.ArrayList")()
        for name in (*[None] * len(inputs), *named):
            names.add(name)
        is_for_network = self._task.is_encoding and all(isinstance(x, np.ndarray) for x in given)
        return java("org.ndbridge.internal.model.Arguments")(values, names, is_for_network)

    def decode(self, output: Any) -> Any:
        if isinstance(output, java("java.util.ArrayList")) and not isinstance(
            output, java("ai.djl.ndarray.NDList")
        ):
            items = [self.decode(item) for item in output]
            are_vectors = bool(items) and isinstance(items[0], np.ndarray)
            return np.stack(items) if are_vectors else items
        if isinstance(output, java("java.util.Map")) and output.containsKey("className"):
            names = map(str, output["className"].toArray())
            shares = plain.from_plain_java(output["probability"]).tolist()
            if not output.containsKey("box"):
                return list(map(Classification, names, shares))
            return list(
                map(Detection, names, shares, map(tuple, plain.from_plain_java(output["box"])))
            )
        result = super().decode(output)
        return (
            NamedEntity(**result)
            if self._task is tasks.ENTITIES and type(result) is dict
            else result
        )


def simplified(value: Any) -> Any:
    """Returns what Java can carry of a path, an open file, a PIL image or a column of texts."""
    if isinstance(value, os.PathLike):
        return os.path.abspath(value)
    if isinstance(value, io.IOBase):
        return value.getvalue() if isinstance(value, io.BytesIO) else value.read()
    if hasattr(value, "getbands"):
        return np.asarray(pictures.to_rgb(value))
    is_column = frames.is_pandas(value) and not frames.is_frame(value)
    if (is_column or isinstance(value, np.ndarray)) and value.dtype.kind in "OUT":
        return value.tolist()
    return value
