"""Reading an array from a Java stream. Java reads the stream itself, on the caller's thread."""

from typing import NamedTuple

from ndbridge.array import ndlist
from ndbridge.jvm.calls import remotes
from ndbridge.jvm.calls.registry import JavaHandle, service
from ndbridge.jvm.calls.remotes import Remote
from ndbridge.memory import context


class Start(NamedTuple):
    """A reader of one array, and how many bytes it needs first."""

    reader: Remote
    wanted: int


class Step(NamedTuple):
    """How many bytes the reader needs next, or else the array. Then the reader is dropped."""

    wanted: int
    name: str | None
    array: JavaHandle | None


@service(shallow=True)
def begin() -> Start:
    reading = ndlist.read_array()
    return Start(remotes.hold(reading), next(reading))


@service(shallow=True)
def feed(reader: Remote, data: bytes) -> Step:
    try:
        return Step(remotes.find(reader, "reader").send(data), None, None)
    except StopIteration as end:
        name, array = end.value
    remotes.drop(reader)
    return Step(0, name, context.adopt(array))
