"""A script that runs pip, and the only place that reaches into it. It imports nothing of ndbridge.

Its arguments are the folder or wheel that has pip, the name of a function below, and that
function's arguments. pip has no public way to read a requirements file, or to leave out a package
that is at hand. `read` works with any pip from 22 on, and `reuse` with the one that is pinned.
"""

import importlib.util
import json
import os
import sys
import types
from importlib import metadata
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any


def run(*arguments: str) -> None:
    """Runs one of pip's commands."""
    sys.exit(_module("cli.main").main(list(arguments)))


def reuse(exchange: str, unless_it_needs: str, *arguments: str) -> None:
    """Runs `pip install`, which neither downloads nor installs the wheels that are stored.

    The file `exchange` maps the hash of each to its METADATA file. Afterwards it maps the name of
    each package that pip chose to the hash of its wheel, where the index gave one. It is null if
    pip was about to download the package `unless_it_needs`, and has stopped there.
    """
    stored = json.loads(Path(exchange).read_text())
    preparer = _module("operations.prepare").RequirementPreparer
    resolver = _module("resolution.resolvelib.resolver").Resolver
    fetch_metadata, resolve = preparer._fetch_metadata_only, resolver.resolve

    def hash_of(wanted: Any) -> str | None:
        link = wanted.link
        if not (link and link.is_wheel and link.has_hash and not link.is_file and wanted.name):
            return None
        if wanted.has_hash_options and not link.is_hash_allowed(wanted.hashes(False)):
            return None
        return f"{link.hash_name}={link.hash}"

    def stored_metadata(self: Any, wanted: Any) -> Any:
        if (wanted.name or "?").lower() == unless_it_needs and not wanted.link.is_file:
            Path(exchange).write_text("null")
            os._exit(0)  # pip takes any exception for a failure.
        if (file := stored.get(hash_of(wanted))) is None:
            return fetch_metadata(self, wanted)
        fields = Path(file).read_bytes(), wanted.link.filename, wanted.name
        return _module("metadata").get_metadata_distribution(*fields)

    def resolve_the_rest(self: Any, *args: Any, **keywords: Any) -> Any:
        chosen = resolve(self, *args, **keywords)
        hashes = {name: hash_of(wanted) for name, wanted in chosen.requirements.items()}
        Path(exchange).write_text(json.dumps(hashes))
        for name in [name for name, wheel in hashes.items() if wheel in stored]:
            print(f"Reusing {chosen.requirements.pop(name).link.filename}", flush=True)
        return chosen

    preparer._fetch_metadata_only, resolver.resolve = stored_metadata, resolve_the_rest
    run(*arguments)


def read(file: str) -> None:
    """Prints the fields of a `requirements_file.Reading`, as JSON."""
    parsing, constructors = _module("req.req_file"), _module("req.constructors")
    parse_line = parsing.get_line_parser(None)
    lines: list[str] = []
    paths: list[str] = []
    unmet: list[str] = []
    is_plain = True

    def note(line: str) -> Any:
        lines.append(line)
        return parse_line(line)

    def get(url: str) -> Any:
        """A list on a server is known by its address, so that reading needs no network."""
        nonlocal is_plain
        is_plain = False
        text = Path(_path_of(url)).read_text("utf-8-sig") if url.startswith("file:") else ""
        return types.SimpleNamespace(url=url, text=text, status_code=200, reason="")

    parser = parsing.RequirementsFileParser(types.SimpleNamespace(get=get), note)
    for line in parser.parse(file, False):
        for links in line.opts.find_links or ():
            beside = os.path.join(os.path.dirname(line.filename), links)
            paths.append(beside if os.path.exists(beside) else links)
        if getattr(line, "requirement", None) is None:
            continue
        if line.is_editable:
            wanted = constructors.install_req_from_editable(line.requirement)
            lines.append(wanted.link.url)  # What it installs names that very place.
        else:
            wanted = constructors.install_req_from_line(line.requirement)
        if not wanted.match_markers():
            continue
        is_plain = is_plain and not (wanted.link or wanted.extras)
        if wanted.link:
            paths.append(wanted.link.url)
        elif (version := _installed(wanted.name)) is None:
            unmet += [f"{wanted.req}, which is missing"] * (not line.constraint)
        elif not wanted.specifier.contains(version, prereleases=True):
            unmet.append(f"{wanted.req}, but has {version}")
    local = [_path_of(path) for path in paths if path.startswith("file:") or "://" not in path]
    print(json.dumps([lines, local, unmet, is_plain]))


def _path_of(place: str) -> str:
    if place.startswith("file:"):
        place = _module("utils.urls").url_to_path(place.partition("#")[0])
    return os.path.abspath(os.path.expanduser(place))


def _installed(name: str) -> str | None:
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        return None


def _module(name: str) -> Any:
    return importlib.import_module(f"pip._internal.{name}")


def _import_pip(folder: str) -> None:
    """Leaves the folder off `sys.path`, where pip would take its neighbours for installed."""
    spec = PathFinder.find_spec("pip", [folder])
    if spec is None or spec.loader is None:
        sys.exit(f"there is no pip in {folder}")
    sys.modules["pip"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["pip"])


def _refuse_the_network(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "socket.getaddrinfo":
        sys.exit(f"DJL is set to offline, and this would download from {arguments[0]}")


if __name__ == "__main__":
    _import_pip(sys.argv[1])
    if os.environ.get("DJL_OFFLINE", "").lower() == "true":
        sys.addaudithook(_refuse_the_network)
    try:
        globals()[sys.argv[2]](*sys.argv[3:])
    except _module("exceptions").PipError as error:
        sys.exit(str(error))
