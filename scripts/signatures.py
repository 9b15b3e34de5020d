"""Writes what Python declares to `java/generator/signatures`, from which the build makes Java.

A line is a keyword and words. The files are kept in the repository, so that building the jar needs
no Python; a test checks that they are current.
"""

import importlib
import inspect
import pkgutil
import sys
import types
import typing
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

from ndbridge import failures
from ndbridge.jvm.calls import channel, registry, services, wire  # noqa: F401
from ndbridge.ops import dispatch

FOLDER = Path(__file__).resolve().parents[1] / "java" / "generator" / "signatures"
_HEAD = "# Written by scripts/signatures.py.\n"
_PLAIN = {
    int: "long",
    float: "double",
    bool: "boolean",
    str: "String",
    bytes: "byte[]",
    Any: "Object",
    type(None): "void",
}


def files() -> dict[str, str]:
    """Returns the text of each file, by its name."""
    lines = {"wire.txt": _wire(), "ops.txt": _ops()}
    for module in pkgutil.iter_modules(services.__path__):
        lines[f"{module.name}.services.txt"] = _services(module.name)
    return {name: _HEAD + "".join(f"{line}\n" for line in text) for name, text in lines.items()}


def _wire() -> Iterator[str]:
    yield f"dtypes {' '.join(wire.DTYPES)}"
    yield f"formats {' '.join(wire.FORMATS)}"
    for kind in failures.KINDS:
        yield f"error {kind.thrown} {kind.cause}".rstrip()


def _ops() -> Iterator[str]:
    for op in sorted(dispatch.ops.values(), key=lambda op: op.name):
        arrays = dict.fromkeys(op.operand_at + op.index_at, "array")
        roles = arrays | dict.fromkeys(op.list_at, "arrays")
        parameters = [
            f"{name}:{roles.get(at, 'value')}{'' if parameter.default is parameter.empty else '='}"
            for at, (name, parameter) in enumerate(op.signature.parameters.items())
        ]
        result = "writes" if op.writes else "view" if op.view else "new"
        yield " ".join(["op", op.name, "deep" if op.deep else "shallow", result, *parameters])


def _services(module: str) -> Iterator[str]:
    importlib.import_module(f"{services.__name__}.{module}")
    records: dict[str, str] = {}
    for (home, name), service in registry.services.items():
        if home == module:
            hints = typing.get_type_hints(service.function, include_extras=True)
            result = "void" if service.writes else _type(hints["return"], records)
            parameters = inspect.signature(service.function).parameters
            fields = [f"{key}:{_type(hints[key], records)}" for key in parameters]
            stack = "shallow" if service.shallow else "deep"
            yield " ".join(["service", name, stack, result, *fields])
    yield from records.values()


def _type(hint: Any, records: dict[str, str]) -> str:
    """Returns the word for an annotation, and notes each NamedTuple in `records`."""
    origin, parts = typing.get_origin(hint), typing.get_args(hint)
    if origin is Annotated:
        return str(parts[1])
    if origin in (typing.Union, types.UnionType) and parts[1:] == (type(None),):
        return f"optional<{_type(parts[0], records)}>"
    if origin in (list, Sequence):
        return f"list<{_type(parts[0], records)}>"
    if origin in (dict, Mapping) and parts[0] is str:
        return f"map<{_type(parts[1], records)}>"
    if hasattr(hint, "_fields"):
        hints = typing.get_type_hints(hint, include_extras=True)
        fields = [f"{key}:{_type(field, records)}" for key, field in hints.items()]
        records[hint.__name__] = " ".join(["record", hint.__name__, *fields])
        return f"record<{hint.__name__}>"
    if hint not in _PLAIN:
        raise TypeError(f"Java has no type for {hint}: see ndbridge/jvm/calls/registry.py")
    return _PLAIN[hint]


if __name__ == "__main__":
    current = files()
    if sys.argv[1:] == ["--check"]:
        kept = {path.name: path.read_text("utf-8") for path in FOLDER.glob("*.txt")}
        sys.exit(0 if kept == current else "The signatures are stale: run scripts/signatures.py")
    for path in FOLDER.glob("*.txt"):
        path.unlink()
    for name, text in current.items():
        (FOLDER / name).write_text(text, encoding="utf-8", newline="\n")
