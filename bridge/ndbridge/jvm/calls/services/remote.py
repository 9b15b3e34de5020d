"""The end of an object that Java held."""

from ndbridge.jvm.calls import remotes
from ndbridge.jvm.calls.registry import service


@service
def drop(number: int) -> None:
    """Freeing a model can take any amount of stack."""
    remotes.drop(number)
