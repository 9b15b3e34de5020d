"""The pipelines of Pipelines.java and LargePipelines.java, beside DJL's PyTorch engine."""

from figures import Figure, check_same, geometric_mean
from measure import HEAP, java

TURNS = 10
MOST_FOR_ONE, MOST_FOR_ALL = 1.1, 0.55


def compare(pattern: str, default_threads: bool) -> list[Figure]:
    command = java(
        "bench.Pipelines",
        TURNS,
        pattern,
        engine="PyTorch",
        flags=HEAP,
        default_threads=default_threads,
    )
    figures, suffix = [], ", default threads" * default_threads
    for line in command.output().splitlines():
        work, *numbers = line.split("\t")
        ours, theirs, our_result, their_result = map(float, numbers)
        check_same(work, our_result, their_result, 1e-5)
        figures.append(Figure(work + suffix, ours, "PyTorch engine", theirs, MOST_FOR_ONE))
    work = f"Geometric mean of {len(figures)} pipelines{suffix}"
    return [*figures, geometric_mean(work, figures, MOST_FOR_ALL)]


def measure(pattern: str) -> list[Figure]:
    return compare(pattern, default_threads=False) + compare(pattern, default_threads=True)
