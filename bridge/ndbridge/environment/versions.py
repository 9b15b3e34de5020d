"""Compares requirements with the packages that this Python imports. Needs the core layer."""

from collections.abc import Iterable
from importlib import metadata
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name


def are_met(lines: Iterable[str]) -> bool:
    """Tells whether every line is a plain requirement that needs nothing installed."""
    for wanted in map(_parse, lines):
        if wanted is None or wanted.url or wanted.extras:
            return False
        applies = wanted.marker is None or wanted.marker.evaluate()
        if applies and not _allows(wanted, _loaded_version(wanted.name)):
            return False
    return True


def conflict(lines: Iterable[str], layer: Path) -> bool:
    """Tells whether the lines, or the layer's packages, rule out a version that is loaded."""
    packages = list(metadata.distributions(path=[str(layer)]))
    offered = {canonicalize_name(package.name): package.version for package in packages}
    lines = list(lines)
    for package in packages:
        lines += package.requires or ()
        if package.read_text("direct_url.json"):  # A line named its very file or address.
            lines.append(f"{package.name}=={package.version}")
    for wanted in filter(None, map(_parse, lines)):
        # A requirement that the layer does not meet is for another platform, or an unused extra.
        applies = _allows(wanted, offered.get(canonicalize_name(wanted.name)))
        if applies and (loaded := _loaded_version(wanted.name)) and not _allows(wanted, loaded):
            return True
    return False


def _parse(line: str) -> Requirement | None:
    try:
        return Requirement(line.partition(" --")[0].strip())
    except InvalidRequirement:
        return None


def _allows(wanted: Requirement, version: str | None) -> bool:
    return version is not None and wanted.specifier.contains(version, prereleases=True)


def _loaded_version(name: str) -> str | None:
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        return None
