"""What a Python that Java starts has to do with the cache, before it imports anything else."""

from pathlib import Path

from ndbridge.environment import offline, usage


def join(folder: str) -> None:
    """`folder` is the engine's cache, which may have weights for a Python of the user's too."""
    usage.hold_this_python(Path(folder))
    if offline.use_prepared(weights := Path(folder, offline.WEIGHTS)):
        usage.hold(weights)
