"""Finds a Paddle model's files, in every layout that Paddle has written."""

from dataclasses import dataclass
from pathlib import Path

from ndbridge.models import files
from ndbridge.models.interface import Request

_OLD_LAYOUTS = {"__model__": "__params__", "model": "params"}
_SUFFIXES = (".json", ".pdmodel")


@dataclass(frozen=True)
class ModelFiles:
    """A program, and its parameters: one file, or if that is absent, one file each or none."""

    program: Path
    parameters: Path

    @classmethod
    def of(cls, program: Path) -> "ModelFiles":
        """Returns the files that go with `program`."""
        name = _OLD_LAYOUTS.get(program.name, f"{program.stem}.pdiparams")
        return cls(program, program.with_name(name))

    @property
    def is_json(self) -> bool:
        """Tells whether the program is in Paddle 3's format, and not a .pdmodel."""
        return self.program.suffix == ".json"


def find_program(request: Request) -> Path | None:
    """Returns the program that `request` means, if there is one."""
    path = request.path
    if not path.is_file():
        return files.choose(request, _programs_in, list(_OLD_LAYOUTS))
    if path.suffix == ".pdiparams":
        return find_program(Request(path.parent, path.stem, None, {}, None))
    is_program = path.suffix in _SUFFIXES or path.name in _OLD_LAYOUTS
    is_asked_for = request.options.get("runtime", "").strip() == "paddle"
    has_parameters = path.suffix != ".onnx" and ModelFiles.of(path).parameters.is_file()
    return path if is_program or is_asked_for or has_parameters else None


def _programs_in(folder: Path) -> list[Path]:
    """Returns the programs of a folder, the newest format first."""
    found = [
        file for suffix in _SUFFIXES for file in files.visible(folder) if file.suffix == suffix
    ]
    found += [folder / name for name in _OLD_LAYOUTS]
    return [file for file in found if file.is_file() and _is_program(file)]


def _is_program(file: Path) -> bool:
    """Tells a program from the other JSON files that a model's folder may have."""
    if file.suffix != ".json" or file.stem == "inference":
        return True
    if file.with_suffix(".pdiparams").is_file():
        return not file.with_suffix(".pdmodel").is_file() or _starts_as_program(file)
    return _starts_as_program(file)


def _starts_as_program(file: Path) -> bool:
    with file.open("rb") as stream:
        return b'"base_code"' in stream.read(64)
