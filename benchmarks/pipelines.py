"""Times the pipelines of Pipelines.java on this engine and on DJL's PyTorch engine.

Prints a Markdown row for each. An argument is a pattern that chooses some by name.
"""

import math
import statistics
import sys

from measure import HEAP, java

TURNS = 150
MOST_FOR_ONE, MOST_FOR_ALL = 2.5, 1.0


def row(work: str, ours: str, theirs: str, ratio: float, target: float) -> str:
    verdict = "met" if ratio <= target else "**missed**"
    return f"| {work} | {ours} | PyTorch engine | {theirs} | {ratio:.2f} | {target:g} | {verdict} |"


def main(pattern: str = "") -> None:
    command = java("bench.Pipelines", TURNS, f".*({pattern}).*", engine="PyTorch", flags=HEAP)
    ratios = []
    for line in command.output().splitlines():
        work, *numbers = line.split("\t")
        ours, theirs, our_result, their_result = map(float, numbers)
        if not math.isclose(our_result, their_result, rel_tol=1e-5):
            raise AssertionError(f"{work}: {our_result}, but PyTorch gave {their_result}")
        ratios.append(ours / theirs)
        print(row(work, f"{ours:,.1f} µs", f"{theirs:,.1f} µs", ratios[-1], MOST_FOR_ONE))
    mean = statistics.geometric_mean(ratios)
    print(row(f"Geometric mean of {len(ratios)} pipelines", "", "", mean, MOST_FOR_ALL))


if __name__ == "__main__":
    main(*sys.argv[1:])
