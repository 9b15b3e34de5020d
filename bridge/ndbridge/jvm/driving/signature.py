"""What a model says of its inputs and outputs, and how a call's arguments are bound to them."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ndbridge.array import frames
from ndbridge.jvm.driving.interop import java
from ndbridge.memory.dtypes import Array, DType, as_dtype, cast, name_of
from ndbridge.memory.layout import Shape
from ndbridge.ops import quiet, rules

_ONNX_DTYPES = {"float": "float32", "double": "float64", "unknown": None}


class TensorSpec(NamedTuple):
    """One input or output of a model. A size of -1 is free, and None is not declared."""

    name: str
    shape: Shape | None
    dtype: DType | None


class Argument(NamedTuple):
    """One input of a call, with its name if it goes by that."""

    name: str | None
    value: Any


def describe(block: Any) -> tuple[list[TensorSpec], list[TensorSpec]]:
    """Returns the inputs and the outputs that the block of a loaded model declares."""
    if isinstance(block, java("org.ndbridge.internal.model.PythonBlock")):
        inputs, outputs = (
            [_spec(item.name, item.shape, item.dataType) for item in specs]
            for specs in (block.inputSpecs(), block.outputSpecs())
        )
        return inputs, outputs
    if block.getClass().getName() == "ai.djl.onnxruntime.engine.OrtSymbolBlock":
        # DJL passes on only the inputs' names.
        field = block.getClass().getDeclaredField("session")
        field.setAccessible(True)
        session = field.get(block)
        return _onnx_specs(session.getInputInfo()), _onnx_specs(session.getOutputInfo())
    return _described(block, "describeInput"), _described(block, "describeOutput")


def bind(
    specs: Sequence[TensorSpec], inputs: Sequence[Any], named: Mapping[str, Any]
) -> list[Argument]:
    """Returns a call's inputs in the model's order. A lone dict or DataFrame is taken apart."""
    names = [spec.name for spec in specs]
    lone = inputs[0] if len(inputs) == 1 and not named else None
    if isinstance(lone, Mapping):
        inputs, named = (), lone
    elif lone is not None and frames.is_frame(lone):
        if names and set(names) <= set(lone.columns):
            inputs, named = (), {name: lone[name] for name in names}
        elif len(names) > 1:
            raise TypeError(f"this model's inputs are {names}, not the columns {list(lone)}")
    if named and not specs:
        raise TypeError("this model does not name its inputs: pass them by position")
    if named and sorted(names[len(inputs) :]) != sorted(map(str, named)):
        raise _mismatch(names, inputs, named)
    values = [*inputs, *(named[name] for name in names if name in named)]
    return [
        Argument(names[at] if named else None, _fit(value, specs[at] if at < len(specs) else None))
        for at, value in enumerate(values)
    ]


def bind_loosely(
    specs: Sequence[TensorSpec], inputs: Sequence[Any], named: Mapping[str, Any]
) -> list[Argument]:
    """Like `bind`, for a Python callable. It may have optional parameters, or take a whole dict."""
    names = [spec.name for spec in specs]
    if len(inputs) == 1 and not named:
        (value,) = inputs
        if isinstance(value, Mapping) and value and set(value) <= set(names):
            inputs, named = (), value
        elif frames.is_frame(value) and names and names[0] in value.columns:
            inputs, named = (), {name: value[name] for name in names if name in value.columns}
    if not named:
        return [Argument(None, value) for value in inputs]
    # More values than parameters can only be meant for `**kwargs`.
    strays = len(inputs) + len(named) <= len(names) and not set(named) <= set(names)
    if strays or len(inputs) > len(names) or set(named) & set(names[: len(inputs)]):
        raise _mismatch(names, inputs, named)
    return [*map(Argument, names, inputs), *map(Argument._make, named.items())]


def _mismatch(names: list[str], inputs: Sequence[Any], named: Mapping[str, Any]) -> TypeError:
    given = f"{len(inputs)} by position and {list(named)}" if inputs else list(named)
    return TypeError(f"this model's inputs are {names}, not {given}")


def _fit(value: Any, spec: TensorSpec | None) -> Any:
    """Gives lists, numbers and pandas' data the declared dtype. An array's own is left alone."""
    if frames.is_pandas(value):
        array = frames.to_array(value)
        if spec and spec.shape and (array.ndim, len(spec.shape)) == (1, 2):
            array = array[:, None]
    elif spec and spec.dtype is not None and (isinstance(value, list) or rules.is_scalar(value)):
        array = np.array(value)
    else:
        return value
    return array if spec is None or spec.dtype is None else _convert(array, spec.name, spec.dtype)


def _convert(array: Array, name: str, dtype: DType) -> Array:
    converted = quiet.new_context().run(cast, array, dtype)
    if dtype.kind in "biu" and not np.array_equal(converted, array):
        raise ValueError(f"the input {name} is {name_of(dtype)}, which cannot hold these values")
    return converted


def _spec(name: Any, shape: Any, data_type: Any) -> TensorSpec:
    sizes = None if shape is None else tuple(map(int, shape.getShape()))
    dtype = None if data_type is None else as_dtype(str(data_type.name()).lower())
    return TensorSpec(str(name), sizes, dtype)


def _onnx_specs(nodes: Any) -> list[TensorSpec]:
    specs = []
    for name in nodes:
        info = nodes[name].getInfo()
        if isinstance(info, java("ai.onnxruntime.TensorInfo")):
            kind = str(info.type.name()).lower()
            dtype = _ONNX_DTYPES.get(kind, kind)
            shape = tuple(map(int, info.getShape()))
            specs.append(TensorSpec(str(name), shape, None if dtype is None else as_dtype(dtype)))
        else:
            specs.append(TensorSpec(str(name), None, None))
    return specs


def _described(block: Any, method: str) -> list[TensorSpec]:
    try:
        pairs = getattr(block, method)() if hasattr(block, method) else None
    except (
        java("java.lang.IllegalStateException"),
        java("java.lang.UnsupportedOperationException"),
    ):
        pairs = None
    return [_spec(pair.getKey(), pair.getValue(), None) for pair in pairs or ()]
