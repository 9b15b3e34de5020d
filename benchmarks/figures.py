"""One row of the results: our figure beside a peer's."""

import math
import statistics
from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    """The target is the most that ours may be, as a multiple of the peer's figure."""

    work: str
    ours: float
    peer_name: str
    peer: float
    target: float | None = None
    unit: str = "µs"

    @property
    def ratio(self) -> float:
        return self.ours / self.peer

    @property
    def missed(self) -> bool:
        return self.target is not None and self.ratio > self.target

    def line(self) -> str:
        target = "" if self.target is None else f"{self.target:.3g}"
        verdict = "**missed**" if self.missed else "met" if target else ""
        ours, peer = map(self._amount, (self.ours, self.peer))
        cells = [self.work, ours, self.peer_name, peer, f"{self.ratio:.3g}", target, verdict]
        return f"| {' | '.join(cells)} |"

    def _amount(self, value: float) -> str:
        if self.unit == "µs":
            return f"{value:.3g} µs" if value < 999.5 else f"{value / 1000:.4g} ms"
        return f"{value:.0f} {self.unit}" if self.unit else ""


def geometric_mean(work: str, figures: list[Figure], target: float) -> Figure:
    mean = statistics.geometric_mean(figure.ratio for figure in figures)
    return Figure(work, mean, figures[0].peer_name, 1, target, unit="")


def check_same(work: str, ours: float, theirs: float, tolerance: float) -> None:
    if not math.isclose(ours, theirs, rel_tol=tolerance):
        raise AssertionError(f"{work}: we computed {ours}, and the peer {theirs}")
