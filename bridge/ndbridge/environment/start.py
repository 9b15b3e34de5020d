"""What a Python that Java starts has to do with the cache, before it imports anything else."""

from pathlib import Path

from ndbridge.environment import cache, offline, usage


def join(folder: str) -> None:
    """`folder` is the engine's cache, which may have weights for a Python of the user's too."""
    if (own := cache.current()) is not None:
        own.hold_this_python()
    if offline.use_prepared(weights := Path(folder, offline.WEIGHTS)):
        usage.hold(weights)
