"""A *layer* is a folder with the packages that one requirements file adds, and a list of them.

Layers that have the same package share its files, as hard links. A layer holds no path of this
machine, so it can be moved.
"""

import csv
import dataclasses
import hashlib
import importlib.util
import json
import logging
import os
import re
import shutil
import sys
from collections.abc import Iterable, Iterator
from importlib import metadata
from pathlib import Path, PurePosixPath

SITE = Path(
    "Lib" if sys.platform == "win32" else "lib/python{}.{}".format(*sys.version_info),
    "site-packages",
)
"""Where a layer, like a virtual environment, has its modules."""

_LIST = "packages.json"
_STAND_IN = "ndbridge"
_MODULE_SUFFIXES = (".py", ".so", ".pyd")

_log = logging.getLogger("ndbridge.environment")


@dataclasses.dataclass(frozen=True)
class Package:
    """A package in a layer."""

    layer: Path
    name: str
    version: str
    info: str
    """The name of its dist-info folder."""
    digest: str
    """The same for two packages whose modules and data are the same."""
    modules: list[str]
    """What it offers to `import`. A namespace package stands for its members."""
    wheel: str | None
    """The hash of the wheel that it came from, if that is known."""

    @property
    def metadata(self) -> Path:
        return self.layer / SITE / self.info / "METADATA"


def packages_of(layer: Path) -> list[Package]:
    """Returns nothing for a folder that is no layer."""
    try:
        return [Package(layer, **fields) for fields in json.loads((layer / _LIST).read_bytes())]
    except (FileNotFoundError, NotADirectoryError):
        return []


def active() -> list[Path]:
    """Returns the layers that this process imports from."""
    sites = (Path(entry) for entry in sys.path if str(entry).endswith(str(SITE)))
    layers = (site.parents[len(SITE.parts) - 1] for site in sites)
    return [layer for layer in layers if (layer / _LIST).is_file()]


def clash(wanted: Iterable[Path], present: Iterable[Path]) -> str | None:
    """Returns a package or module that the wanted layers would not get as it is in them."""
    taken = [_claims(layer) for layer in present]
    for layer in wanted:
        for name, digests in _claims(layer).items():
            if any(claims.get(name, digests) != digests for claims in taken):
                return name
    return None


def stand_in(packages: Iterable[Package], venv: Path) -> None:
    """Makes installers take the packages for installed, and so prefer their versions."""
    for package in packages:
        (info := venv / SITE / package.info).mkdir()
        for name in ("METADATA", "WHEEL"):
            shutil.copyfile(package.metadata.with_name(name), info / name)
        (info / "INSTALLER").write_text(_STAND_IN)
        names = ("METADATA", "WHEEL", "INSTALLER", "RECORD")
        (info / "RECORD").write_text("".join(f"{package.info}/{name},,\n" for name in names))


def installed_in(venv: Path, wheels: dict[str, str | None]) -> Iterator[Package]:
    """Yields what an installer has put there. `wheels` has the hashes that it knew, by name."""
    for info in sorted((venv / SITE).glob("*.dist-info")):
        about = metadata.Distribution.at(info)
        if about.read_text("INSTALLER") == _STAND_IN:
            continue
        name = re.sub(r"[-_.]+", "-", about.name).lower()
        _log.info("Storing %s %s", name, about.version)
        digest, files = hashlib.sha256(), sorted(filter(_is_content, _records(info)))
        for file in files:
            digest.update(file.encode() + b"\0" + file_hash(venv / SITE / file))
        modules = sorted({module for file in files if (module := _module(venv / SITE, file))})
        fields = about.version, info.name, digest.hexdigest(), modules, wheels.get(name)
        yield Package(venv, name, *fields)


def assemble(layer: Path, packages: list[Package]) -> None:
    """Fills an empty folder with packages that are elsewhere."""
    (layer / SITE).mkdir(parents=True)
    owners: dict[str, int] = {}
    overwritten = set()
    for at, package in enumerate(packages):
        for file in _files(package):
            if owners.setdefault(file, at) == at:
                _link(package.layer / file, layer / file)
            elif not file.endswith(".pyc"):
                overwritten |= {at, owners[file]}
    listed = [{**vars(package)} for package in packages]
    for at, fields in enumerate(listed):
        del fields["layer"]
        if at in overwritten:  # Two packages have one file, so neither is as it is elsewhere.
            mixed = "".join(packages[each].digest for each in (at, *sorted(overwritten)))
            fields.update(wheel=None, digest=hashlib.sha256(mixed.encode()).hexdigest())
    (layer / _LIST).write_text(json.dumps(listed, indent=1))


def file_hash(path: Path) -> bytes:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.digest()


def _claims(layer: Path) -> dict[str, set[str]]:
    claims: dict[str, set[str]] = {}
    for package in packages_of(layer):
        for name in (package.name, *package.modules):
            claims.setdefault(name, set()).add(package.digest)
    return claims


def _records(info: Path) -> list[str]:
    with (info / "RECORD").open(encoding="utf-8", newline="") as rows:
        files = {row[0] for row in csv.reader(rows) if row}
    return [file for file in files if (info.parent / file).is_file()]


def _is_content(file: str) -> bool:
    """Scripts, bytecode and most of dist-info differ from one installation to the next."""
    top, _, rest = file.partition("/")
    if top.endswith(".dist-info"):
        return rest == "METADATA"
    return top != ".." and "__pycache__" not in file


def _module(site: Path, file: str) -> str | None:
    """Returns the outermost package or module that a file belongs to, and that is no namespace."""
    if not file.endswith(_MODULE_SUFFIXES):
        return None
    *folders, name = PurePosixPath(file).parts
    if not all(map(str.isidentifier, folders)):
        return None
    for depth in range(1, len(folders) + 1):
        if site.joinpath(*folders[:depth], "__init__.py").is_file():
            return ".".join(folders[:depth])
    return ".".join([*folders, name.partition(".")[0]])


def _files(package: Package) -> set[str]:
    """Returns paths from the layer's root. uv leaves the bytecode out of its records."""
    files = {os.path.normpath(SITE / file) for file in _records(package.metadata.parent)}
    compiled = (importlib.util.cache_from_source(file) for file in files if file.endswith(".py"))
    return files | {file for file in compiled if (package.layer / file).is_file()}


def _link(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        os.link(source, target)
    except OSError as error:  # Some file systems have no hard links, and some refuse other users'.
        _log.debug("Copying %s: %s", source, error)
        shutil.copy2(source, target)
