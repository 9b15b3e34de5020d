"""The table of docs/performance.md, and its chart."""

import math
import re

from figures import Figure

from support import ROOT

PAGE, CHART = ROOT / "docs" / "performance.md", ROOT / "docs" / "benchmarks.png"
HEADER = ["| Work | ndbridge | Peer | Its figure | Ratio | Target | |", "|---" * 7 + "|"]
TABLE = re.compile(r"(?s)(?<=<!-- table -->\n).*?(?=\n<!-- end -->)")


def read() -> dict[str, list[str]]:
    """Returns the rows of each group."""
    groups = {}
    for line in TABLE.search(PAGE.read_text("utf-8"))[0].splitlines()[len(HEADER) :]:
        if heading := re.match(r"\| \*\*(.+?)\*\*", line):
            rows = groups[heading[1]] = []
        else:
            rows.append(line)
    return groups


def replace(name: str, figures: list[Figure], order: list[str]) -> None:
    """Writes one group's rows in place of its old ones."""
    groups = {**read(), name: [figure.line() for figure in figures]}
    write({group: groups[group] for group in order if group in groups})


def write(groups: dict[str, list[str]]) -> None:
    lines = [x for name, rows in groups.items() for x in (f"| **{name}** {'| ' * 6}|", *rows)]
    text = TABLE.sub(lambda _: "\n".join([*HEADER, *lines]), PAGE.read_text("utf-8"))
    PAGE.write_text(text, "utf-8")
    draw([row for rows in groups.values() for row in rows])


def draw(rows: list[str]) -> None:
    import matplotlib.figure

    cells = ([cell.strip() for cell in row.split("|")[1:-1]] for row in rows)
    works, _, peers, _, ratios, targets, verdicts = zip(*cells, strict=True)
    chart = matplotlib.figure.Figure((11, 0.22 * len(rows) + 1), layout="constrained")
    axes = chart.subplots()
    places = range(len(rows))
    colors = ["#c0504d" if "missed" in verdict else "#3b75af" for verdict in verdicts]
    axes.barh(places, [float(ratio) - 1 for ratio in ratios], left=1, color=colors)
    marks = [float(target or math.nan) for target in targets]
    axes.scatter(marks, places, marker="|", color="black", label="target")
    axes.set_yticks(places, list(map(" / ".join, zip(works, peers, strict=True))), size=8)
    axes.set(xscale="log", xlabel="ours / the peer's: left of 1 is better, red misses its target")
    axes.axvline(1, color="gray", linewidth=0.5)
    axes.margins(y=0.01)
    axes.invert_yaxis()
    axes.legend()
    chart.savefig(CHART, dpi=90)
