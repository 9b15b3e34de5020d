"""Replacing a file that Java writes, whole or not at all."""

from pathlib import Path
from typing import NamedTuple

from ndbridge.jvm.calls import remotes
from ndbridge.jvm.calls.registry import service
from ndbridge.jvm.calls.remotes import Remote
from ndbridge.system.saving import Replacement


class Draft(NamedTuple):
    """Where to write, and what removes that file when it is closed."""

    replacement: Remote
    path: str


@service
def begin(target: str) -> Draft:
    new = Replacement(Path(target))
    return Draft(remotes.hold(new, new.close), str(new.draft))


@service
def commit(replacement: Remote) -> None:
    remotes.find(replacement, "draft").commit()
