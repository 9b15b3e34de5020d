"""DJL's offline setting, and what it and a prepared cache mean for Hugging Face's client.

The client reads its variables as it is imported, so they are set before that, for workers too.
"""

import os

WEIGHTS = "hub"
"""The folder in the engine's cache that Prepare has the client download into."""

_CACHE_SETTINGS = ("HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE", "HF_HOME")


def is_offline() -> bool:
    """Tells whether DJL is set to use no network."""
    return os.environ.get("DJL_OFFLINE", "").lower() == "true"


def tell_the_hub() -> None:
    """Keeps the client off the network if DJL is."""
    if is_offline():
        os.environ["HF_HUB_OFFLINE"] = "1"


def use_prepared(weights: str | os.PathLike[str]) -> bool:
    """Has the client read what Prepare has fetched, if anything. Tells whether it will.

    Online, it keeps a cache that the user has chosen, and needs one that it can write to.
    """
    is_chosen = any(map(os.environ.get, _CACHE_SETTINGS))
    if os.path.isdir(weights) and (is_offline() or (not is_chosen and os.access(weights, os.W_OK))):
        os.environ["HF_HUB_CACHE"] = os.fspath(weights)
        return True
    return False
