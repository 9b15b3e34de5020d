"""The pipelines of Pipelines.java, beside DJL's PyTorch engine."""

from figures import Figure, check_same, geometric_mean
from measure import HEAP, java

TURNS = 150
MOST_FOR_ONE, MOST_FOR_ALL = 2.5, 1.0


def measure(pattern: str) -> list[Figure]:
    command = java("bench.Pipelines", TURNS, pattern, engine="PyTorch", flags=HEAP)
    figures = []
    for line in command.output().splitlines():
        work, *numbers = line.split("\t")
        ours, theirs, our_result, their_result = map(float, numbers)
        check_same(work, our_result, their_result, 1e-5)
        figures.append(Figure(work, ours, "PyTorch engine", theirs, MOST_FOR_ONE))
    mean = geometric_mean(f"Geometric mean of {len(figures)} pipelines", figures, MOST_FOR_ALL)
    return [*figures, mean]
