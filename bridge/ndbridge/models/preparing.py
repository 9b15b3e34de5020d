"""The program behind org.ndbridge.Prepare: fetches all that some models would as they load."""

import logging
import sys
from pathlib import Path

from ndbridge.environment import cache, extras, layers, requirements_file
from ndbridge.errors import MalformedModelError, ModelError
from ndbridge.models import runtimes
from ndbridge.models.hub import fetching
from ndbridge.models.interface import Request
from ndbridge.models.ocr import defaults
from ndbridge.models.workers.pool import WorkerPool

_log = logging.getLogger("ndbridge")


def main(*wanted: str) -> None:
    """Runs in the engine's own environment. Its arguments are those of Prepare."""
    logging.basicConfig(level=logging.INFO, format="%(message)s", stream=sys.stdout)
    own, gpu = cache.current(), "--gpu" in wanted
    assert own is not None
    try:
        for item in wanted:
            if (extra := extras.EXTRAS.get(item.removeprefix("--"))) and item.startswith("--"):
                extras.stack(own, extra, gpu)
                if item == "--ocr":
                    defaults.fetch()
            elif item.startswith("hf://"):
                _prepare_model(Path(fetching.provide(item, {}, {})), gpu)
            elif item != "--gpu":
                _prepare_folder(own, Path(item).absolute(), gpu)
    except (OSError, ValueError, NotImplementedError, ModelError) as error:
        sys.exit(str(error))


def _prepare_model(folder: Path, gpu: bool) -> None:
    request = Request(folder, None, None, {}, 0 if gpu else None)
    runtime, file = runtimes.choose(request)
    runtime.prepare(file, request)


def _prepare_folder(own: cache.Cache, folder: Path, gpu: bool) -> None:
    """A Python model may have files of other runtimes, and one of the hub a requirements.txt."""
    has_script = (folder / "model.py").is_file()
    has_list = (folder / requirements_file.FILE).is_file()
    try:
        other = runtimes.choose(Request(folder, None, None, {}, None))[0].name
    except (FileNotFoundError, ValueError) as error:
        if not (has_script or has_list):
            _log.warning("Nothing is fetched for this folder: %s", error)
        other = None
    if not has_list or (other == "hub" and not has_script):
        if other is not None:
            _prepare_model(folder, gpu)
        return
    layer = requirements_file.layer_for(own, folder, gpu)
    if other == "hub":
        _log.info("%s is taken for a Python model. Else pass --hub or --torch too.", folder)
    elif other is not None:
        _prepare_model(folder, gpu)
    elif layer and any(each.name == "huggingface-hub" for each in layers.packages_of(layer)):
        _load_once(folder, own.interpreter(layer))


def _load_once(folder: Path, python: str) -> None:
    """Only its own code knows what a Python model reads from the hub."""
    _log.info("Loading %s, so that it fetches what it reads from the hub", folder)
    try:
        WorkerPool(
            Request(folder, None, None, {"runtime": "python"}, None), 1, python=python
        ).close()
    except (OSError, ModelError, MalformedModelError) as error:
        _log.warning("What it had not fetched before this error will be missing: %s", error)


if __name__ == "__main__":
    main(*sys.argv[1:])
