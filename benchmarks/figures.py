"""One row of the results: our figure beside a peer's. Rows become a table and a chart."""

import math
import statistics
from dataclasses import dataclass
from pathlib import Path

HEADER = ["| Work | ndbridge | Peer | Its figure | Ratio | Target | |", "|---" * 7 + "|"]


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


def draw(figures: list[Figure], path: Path) -> None:
    import matplotlib.figure

    chart = matplotlib.figure.Figure((11, 0.22 * len(figures) + 1), layout="constrained")
    axes = chart.subplots()
    places = range(len(figures))
    colors = ["#c0504d" if figure.missed else "#3b75af" for figure in figures]
    axes.barh(places, [figure.ratio - 1 for figure in figures], left=1, color=colors)
    targets = [figure.target or math.nan for figure in figures]
    axes.scatter(targets, places, marker="|", color="black", label="target")
    axes.set_yticks(places, [f"{figure.work} / {figure.peer_name}" for figure in figures], size=8)
    axes.set(xscale="log", xlabel="ours / the peer's: left of 1 is better, red misses its target")
    axes.axvline(1, color="gray", linewidth=0.5)
    axes.margins(y=0.01)
    axes.invert_yaxis()
    axes.legend()
    chart.savefig(path, dpi=90)
