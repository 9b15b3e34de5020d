"""Finds a Paddle model's files, in every layout that Paddle has written."""

from dataclasses import dataclass
from pathlib import Path

from ndbridge.models.interface import Request, search_folders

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

    def stamp(self) -> list[tuple[int, int]]:
        """Returns something that differs once either file has been replaced or removed."""
        found = [file.stat() for file in (self.program, self.parameters) if file.is_file()]
        return [(status.st_size, status.st_mtime_ns) for status in found]


def find(request: Request) -> ModelFiles:
    """Returns the model that `request` means."""
    path = request.path
    if path.is_file():
        if path.suffix != ".pdiparams":
            return ModelFiles.of(path)
        return find(Request(path.parent, path.stem, None, {}, None))
    folders = search_folders(path)
    for folder in folders:
        programs = _programs_in(folder)
        names = [request.prefix] if request.prefix else [request.name, "inference", "model"]
        named = [p for name in names for p in programs if name in (p.stem, p.name)]
        if named:
            return ModelFiles.of(named[0])
        if programs and (not request.prefix or programs[0].name in _OLD_LAYOUTS):
            if len({program.stem for program in programs}) > 1:
                listed = ", ".join(program.name for program in programs)
                raise ValueError(f"{folder} has several models ({listed}): set the model's name")
            return ModelFiles.of(programs[0])
    hint = ""
    if any((folder / "model.py").is_file() for folder in folders):
        hint = ". Its model.py runs only with the option runtime=python"
    stem = request.prefix or "inference"
    raise FileNotFoundError(f"{path} has no {stem}.json, {stem}.pdmodel or __model__{hint}")


def _programs_in(folder: Path) -> list[Path]:
    """Returns the programs of a folder, the newest format first."""
    files = [file for suffix in _SUFFIXES for file in sorted(folder.glob(f"*{suffix}"))]
    files += [folder / name for name in _OLD_LAYOUTS]
    return [f for f in files if f.is_file() and not f.name.startswith(".") and _is_program(f)]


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
