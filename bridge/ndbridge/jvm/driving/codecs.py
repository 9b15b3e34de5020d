"""The three ways in which a call reaches a model: as arrays, as values, or through a translator."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from ndbridge.array import frames
from ndbridge.jvm.driving import plain, signature, translation
from ndbridge.jvm.driving.interop import java, to_java, values_of
from ndbridge.jvm.driving.signature import TensorSpec
from ndbridge.memory.dtypes import Array
from ndbridge.ops import dispatch
from ndbridge.ops.table.declare import from_nested


class Arrays(NamedTuple):
    """A result that is a list of arrays, each with a name of its own."""

    by_name: dict[str, Array]


class Codec(Protocol):
    """Turns a call's arguments into a DJL Predictor's input, and its output into a result."""

    translator: Any

    def encode(self, inputs: Sequence[Any], named: Mapping[str, Any], manager: Any) -> Any:
        """Returns the input, whose arrays belong to `manager`."""

    def decode(self, output: Any) -> Any:
        """Returns a result that outlives the call's manager."""


class ArrayCodec:
    """For a model of any engine that takes and returns arrays."""

    def __init__(self, inputs: Sequence[TensorSpec]) -> None:
        self.translator = java("ai.djl.translate.NoopTranslator")()
        self._specs = inputs

    def encode(self, inputs: Sequence[Any], named: Mapping[str, Any], manager: Any) -> Any:
        arrays = java("ai.djl.ndarray.NDList")()
        for name, value in signature.bind(self._specs, inputs, named):
            array = to_java(value, manager)
            array.setName(name)
            arrays.add(array)
        if arrays.isEmpty():
            raise ValueError("predict needs at least one array")
        return arrays

    def decode(self, output: Any) -> Any:
        return _named_arrays(output)


class ValueCodec:
    """For a Python model, which takes plain values as well as arrays."""

    def __init__(self, model: Any, inputs: Sequence[TensorSpec]) -> None:
        anything = java("java.lang.Object")
        factory = java("org.ndbridge.PythonTranslatorFactory")()
        self.translator = factory.newInstance(anything, anything, model, {})
        self._specs = inputs

    def encode(self, inputs: Sequence[Any], named: Mapping[str, Any], manager: Any) -> Any:
        arguments = signature.bind_loosely(self._specs, inputs, named)
        are_arrays = bool(arguments) and all(_is_array(value) for _, value in arguments)
        convert = to_java if are_arrays else plain.to_plain_java
        values, names = java("java.util.ArrayList")(), java("java.util.ArrayList")()
        for name, value in arguments:
            values.add(convert(value, manager))
            names.add(name)
        return java("org.ndbridge.internal.model.Arguments")(values, names, are_arrays)

    def decode(self, output: Any) -> Any:
        if isinstance(output, java("ai.djl.ndarray.NDList")):
            with output:
                return _named_arrays(output)
        return plain.from_plain_java(output)


class TranslatorCodec:
    """For a model with a Java translator, which takes one value."""

    def __init__(self, translator: Any, input_class: Any) -> None:
        self.translator, self._input_class = translator, input_class

    def encode(self, inputs: Sequence[Any], named: Mapping[str, Any], manager: Any) -> Any:
        if named and inputs:
            raise TypeError("a translator takes one value, or keywords that make one dict")
        value = named or (inputs[0] if len(inputs) == 1 else tuple(inputs))
        return translation.to_input(value, self._input_class, manager)

    def decode(self, output: Any) -> Any:
        return translation.from_output(output)


def _named_arrays(arrays: Any) -> Arrays:
    """An array without a name, or with another's, is named after its position."""
    given = [str(array.getName() or "") for array in arrays]
    names = [x if x and given.count(x) == 1 else f"output{at}" for at, x in enumerate(given)]
    if len(set(names)) < len(names):
        names = [f"output{at}" for at in range(len(names))]
    return Arrays(dict(zip(names, map(dispatch.expose, values_of(arrays)), strict=True)))


def _is_array(value: Any) -> bool:
    """Tells whether `value` is an array, or numbers or lists that make one."""
    if not isinstance(value, list | tuple) and not frames.is_frame(value):
        return not isinstance(value, str | bytes | Mapping | None) and not hasattr(
            value, "getbands"
        )
    try:
        frames.to_array(value) if frames.is_frame(value) else from_nested(value)
    except (TypeError, ValueError):
        return False
    return True
