"""Calls of a Python model from Java, beside other bridges and on two threads."""

from figures import Figure
from measure import jmh
from rounds import Pair, compare

_MOST_ADDED_MICROSECONDS = 10


def echo(megabytes: int, bridge: str, target: float | None) -> Pair:
    ours, peer = (
        jmh("Bridges.echo", bridge=name, bytes=megabytes << 20) for name in ("ndbridge", bridge)
    )
    return Pair(f"{megabytes} MB in and out", ours, bridge, peer, target)


def measure(pattern: str) -> list[Figure]:
    text, jep = (jmh("PythonServing.shout", bridge=name) for name in ("ndbridge", "Jep"))
    two, one = (jmh("PythonServing.embed", threads=count) for count in (2, 1))
    merged, batched = jmh("PythonServing.merged", threads=16), jmh("PythonServing.batched")
    pairs = [
        Pair("A short text in and out", text, "Jep", jep, None),
        Pair(
            "16 callers of a model with batches, each call",
            merged,
            "batchPredict",
            batched,
            1 / 0.8,
        ),
        echo(1, "Jep", 0.3),
        echo(1, "Pemja", 0.2),
        echo(1, "Py4J", None),
        echo(64, "Jep", 0.01),
        Pair("onnxruntime with threads=2, from 2 threads", two, "1 thread", one, 1 / 1.8),
    ]
    figures = compare(pairs, pattern)
    # The model's own time, some tens of nanoseconds, is left in.
    return figures + [
        Figure(
            "A short text, beyond the model's own time",
            x.ours,
            "the limit",
            _MOST_ADDED_MICROSECONDS,
            1,
        )
        for x in figures
        if x.work.startswith("A short text")
    ]
