"""Java translators, fed with plain Python values and answering in them."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ndbridge.jvm.driving import plain
from ndbridge.jvm.driving.interop import java

_IMAGE = "ai.djl.modality.cv.Image"
_PLAIN = ("java.util.Map", "java.util.List", "ai.djl.ndarray.NDArray")


class Classification(NamedTuple):
    """One class, and its probability."""

    name: str
    probability: float


class Detection(NamedTuple):
    """One object, with its box as (x, y, width, height) in the translator's units."""

    name: str
    probability: float
    box: tuple[float, float, float, float]


class NamedEntity(NamedTuple):
    """One entity. It lies from `start` to `end` of the text, and `index` numbers its token."""

    entity: str
    score: float
    word: str
    start: int
    end: int
    index: int  # type: ignore[assignment]


def instantiate(translator: Any) -> Any:
    """Returns a Java translator or translator factory, given as itself or by its class name."""
    if isinstance(translator, str):
        try:
            translator = java(translator)()
        except TypeError as error:
            raise ValueError(f"cannot make a {translator} without arguments: {error}") from None
    kinds = java("ai.djl.translate.Translator"), java("ai.djl.translate.TranslatorFactory")
    if not isinstance(translator, kinds):
        raise TypeError(f"{translator!r} is neither a DJL Translator nor a TranslatorFactory")
    return translator


def choose(
    source: Any, model: Any, arguments: Mapping[str, Any], types: Sequence[Any] | None
) -> tuple[Any, Any]:
    """Returns a translator, and the class of its input. A factory is asked for its plainest."""
    if isinstance(source, java("ai.djl.translate.Translator")):
        if types is not None:
            raise TypeError("types are for a translator factory: a translator has its own")
        methods = [m for m in source.getClass().getMethods() if m.getName() == "processInput"]
        return source, min(methods, key=lambda m: bool(m.isBridge())).getParameterTypes()[1]
    pair = _plainest_types(source) if types is None else _named_types(source, types)
    settings = java("java.util.HashMap")(model.getProperties())
    settings.putAll({key: as_text(value) for key, value in arguments.items()})
    return source.newInstance(*pair, model, settings), pair[0]


def _plainest_types(factory: Any) -> tuple[Any, Any]:
    preferred = [_IMAGE, "java.lang.String", "[F"]
    last = ["ai.djl.modality.Input", "ai.djl.ndarray.NDList"]

    def rank(pair: Any) -> tuple[int, str, str]:
        name = str(pair.getKey().getName())
        place = preferred.index(name) if name in preferred else len(preferred) + (name in last)
        return place, name, str(pair.getValue().getName())

    types = min(factory.getSupportedTypes(), key=rank)
    return types.getKey(), types.getValue()


def _named_types(factory: Any, types: Sequence[Any]) -> tuple[Any, Any]:
    """Each type is a Java class, or its name with or without the package."""
    if isinstance(types, str) or len(types) != 2:
        raise TypeError(f"types are the input's and the output's, not {types!r}")
    names = [x if isinstance(x, str) else str(getattr(x, "class_", x).getTypeName()) for x in types]
    offered = [(pair.getKey(), pair.getValue()) for pair in factory.getSupportedTypes()]
    for pair in offered:
        if all(x in (y.getTypeName(), y.getSimpleName()) for x, y in zip(names, pair, strict=True)):
            return pair
    listed = sorted(tuple(str(kind.getSimpleName()) for kind in pair) for pair in offered)
    raise ValueError(f"this factory's types are {listed}, not {tuple(names)}")


def as_text(value: Any) -> str:
    """Returns an option or argument as DJL reads it."""
    if isinstance(value, list | tuple):
        return ",".join(map(as_text, value))
    return str(value).lower() if isinstance(value, bool) else str(value)


def to_input(value: Any, java_class: Any, manager: Any) -> Any:
    """Converts `value` to what a translator takes. Its arrays belong to `manager`."""
    import jpype

    if isinstance(value, jpype.JObject):
        return value
    name = str(java_class.getName())
    if name == _IMAGE or (name == "java.lang.Object" and hasattr(value, "convert")):
        from ndbridge.jvm.driving.pictures import to_java_image

        return to_java_image(value)
    if java_class.isArray():
        items = np.asarray(value).tolist() if java_class.getComponentType().isPrimitive() else value
        return jpype.JClass(java_class)(items)
    if name == "java.lang.String" and not isinstance(value, str):
        raise TypeError(f"this translator takes text, not {type(value).__name__}")
    if name in ("java.lang.String", "java.lang.Object"):
        return value
    if name in _PLAIN:
        converted = plain.to_plain_java(value, manager)
        if not java_class.isInstance(converted):
            raise TypeError(f"this translator takes a {name}, not {type(value).__name__}")
        return converted
    if isinstance(value, tuple):  # Such as a question and its paragraph.
        return jpype.JClass(java_class)(*value)
    raise TypeError(f"this translator takes a {name}: pass its constructor's arguments as a tuple")


def from_output(value: Any) -> Any:
    """Converts what a translator returned. What has no natural form stays a Java object."""
    import jpype

    if isinstance(value, java("ai.djl.modality.cv.output.DetectedObjects")):
        return [Detection(*_classification(item), _box(item)) for item in value.items()]
    if isinstance(value, java("ai.djl.modality.Classifications")):
        return sorted(map(_classification, value.items()), key=lambda item: -item.probability)
    if isinstance(value, java("ai.djl.modality.nlp.translator.NamedEntity")):
        place = int(value.getStart()), int(value.getEnd()), int(value.getIndex())
        return NamedEntity(
            str(value.getEntity()), float(value.getScore()), str(value.getWord()), *place
        )
    if isinstance(value, java(_IMAGE)):
        with java("ai.djl.ndarray.NDManager").newBaseManager("NDBridge") as manager:
            return from_output(value.toNDArray(manager))
    if isinstance(value, java("ai.djl.ndarray.NDArray")):
        return plain.to_numpy(value)
    if isinstance(value, jpype.JArray) and value.getClass().getComponentType().isPrimitive():
        return np.array(value)
    if isinstance(value, jpype.JArray | java("java.util.Collection")):
        return [from_output(item) for item in value]
    if isinstance(value, java("java.util.Map")):
        return {from_output(key): from_output(value[key]) for key in value}
    return plain.unbox(value)


def _classification(item: Any) -> Classification:
    return Classification(str(item.getClassName()), float(item.getProbability()))


def _box(item: Any) -> tuple[float, float, float, float]:
    box = item.getBoundingBox().getBounds()
    return float(box.getX()), float(box.getY()), float(box.getWidth()), float(box.getHeight())
