"""Compares two measurements, which take turns so that both meet the same machine."""

from dataclasses import dataclass

from figures import Figure, check_same
from measure import Measurement

ROUNDS = 3


@dataclass(frozen=True)
class Pair:
    work: str
    ours: Measurement
    peer_name: str
    peer: Measurement
    target: float | None


def compare(pairs: list[Pair], pattern: str) -> list[Figure]:
    """Measures the pairs whose name has the pattern. The fastest round of each side counts."""
    pairs = [pair for pair in pairs if pattern in pair.work]
    samples = {side: [] for pair in pairs for side in (pair.ours, pair.peer)}
    for _ in range(ROUNDS):
        for side, taken in samples.items():
            taken.append(side.take())
    best = {side: min(taken, key=lambda s: s.microseconds) for side, taken in samples.items()}
    figures = []
    for pair in pairs:
        ours, peer = best[pair.ours], best[pair.peer]
        if ours.result is not None:
            check_same(pair.work, ours.result, peer.result, 1e-3)
        figures.append(
            Figure(pair.work, ours.microseconds, pair.peer_name, peer.microseconds, pair.target)
        )
    return figures
