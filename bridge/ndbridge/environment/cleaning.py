"""Lists the engine's cache, and removes what is unused. What a running process uses stays."""

import os
import re
import shutil
import time
from collections.abc import Iterable
from pathlib import Path

from ndbridge.environment import layers, offline, usage
from ndbridge.environment.cache import PARTIAL
from ndbridge.system import leases

USUAL_DAYS = 30

_OURS = re.compile(
    rf"({offline.WEIGHTS}|(package|cpython)-[0-9a-f]+|[\w-]+-cpython-\d+-[0-9a-f-]+)(\.partial-.*)?"
)
_TITLES = {"package": "ndbridge itself", "cpython": "Python", "venv": "a virtual environment"}
_SECONDS_IN_A_DAY = 24 * 60 * 60
_MOST_NAMED = 3


def usual_folder() -> Path:
    """Returns the engine's cache, as DJL finds it from its variables."""
    chosen = os.environ.get("ENGINE_CACHE_DIR") or os.environ.get("DJL_CACHE_DIR")
    return Path(chosen or Path.home() / ".djl.ai", "ndbridge")


def report(cache: Path, days: float | None = None) -> None:
    """Prints a line for each folder. Given `days`, it removes those that are unused for so long."""
    if days is not None and not days >= 0:
        raise ValueError(f"the number of days must be 0 or more, not {days}")
    cache = cache.resolve()
    folders = sorted(x for x in cache.glob("*") if _OURS.fullmatch(x.name) and x.is_dir())
    models, before = _models(cache, forgets=days is not None), _megabytes(folders)
    for folder in folders:
        size, about = _megabytes([folder]), _about(folder, models.get(folder.name, []))
        whole = folder.with_name(folder.name.partition(".")[0])
        with leases.seized(usage.lease_file(whole)) as is_free:
            idle = (time.time() - _last_use(whole, folder)) / _SECONDS_IN_A_DAY
            is_orphan = folder.name.startswith("model-") and folder.name not in models
            is_stale = idle >= (USUAL_DAYS if days is None else days)
            state = f"used {int(idle)} days ago" if is_free else "in use"
            if is_free and (is_stale or is_orphan or folder != whole):
                state = "unused" if days is None else _remove(folder)
        print(f"{size:7.0f} MB  {state:18}{folder.name}  {about}".rstrip(), flush=True)
    after = _megabytes(folders)
    freed = "" if days is None else f" {before - after:.0f} MB were freed."
    print(f"{after:7.0f} MB  in {cache}, where folders share their packages.{freed}")


def _models(cache: Path, forgets: bool) -> dict[str, list[str]]:
    """Returns the folders of the models that get each layer, by its name."""
    models: dict[str, list[str]] = {}
    for path, note in usage.notes(cache):
        # In a cache that has moved, nobody knows where its models are.
        if os.path.exists(note.file) or note.cache != str(cache):
            models.setdefault(note.layer, []).append(os.path.dirname(note.file))
        elif forgets:
            path.unlink()
    return models


def _about(folder: Path, models: list[str]) -> str:
    if PARTIAL in folder.name:
        return "unfinished"
    if folder.name == offline.WEIGHTS:
        names = (path.name.removeprefix("models--") for path in sorted(folder.glob("models--*")))
        return ", ".join(f"hf://{name.replace('--', '/')}" for name in names)
    packages = [f"{each.name} {each.version}" for each in layers.packages_of(folder)]
    more = f" and {len(packages) - _MOST_NAMED} more" * (len(packages) > _MOST_NAMED)
    about = ", ".join(packages[:_MOST_NAMED]) + more or _TITLES.get(folder.name.split("-")[0], "")
    return f"{about}, for {', '.join(models)}" if models else about


def _last_use(whole: Path, folder: Path) -> float:
    """The release before this one left no note of a use, so its folders go by their own age."""
    lease = usage.lease_file(whole)
    return min(time.time(), (lease if lease.exists() else folder).stat().st_mtime)


def _remove(folder: Path) -> str:
    """Renames it first, so that a part is never taken for the whole."""
    shutil.rmtree(folder.rename(f"{folder}{PARTIAL}{os.getpid()}"))
    return "removed"


def _megabytes(folders: Iterable[Path]) -> float:
    """Counts a file once, however many names it has."""
    sizes = {}
    for folder in folders:
        for root, _, names in os.walk(folder):
            for name in names:
                try:
                    status = os.lstat(os.path.join(root, name))
                except FileNotFoundError:  # An installer is at work.
                    continue
                sizes[status.st_ino] = status.st_size
    return sum(sizes.values()) / 1e6
