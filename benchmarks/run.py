"""Runs ndbridge beside its peers, interleaved, and writes the table and the chart of the docs.

With words as arguments it runs only the rows that have one of them, and writes nothing.
"""

import math
import re
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from measure import HEAP, Measurement, java, jmh, python

from support import ROOT, models

ROUNDS = 5
MB = 1 << 20
PYTORCH = {"engine": "PyTorch"}


@dataclass(frozen=True)
class Row:
    """A comparison. The target is the most that our time may be, as a multiple of the peer's."""

    work: str
    ours: Measurement
    peer_name: str
    peer: Measurement
    target: float | None


def rows() -> list[Row]:
    small, ocr = jmh("Ops.addSmall"), jmh("Models.predict", name="ocr/rec")
    resnet = jmh("Models.predict", name="resnet18")

    def beside_pytorch(work: str, name: str, target: float = 1, **settings: int) -> Row:
        return Row(
            work, jmh(name, **settings), "PyTorch engine", jmh(name, **settings, **PYTORCH), target
        )

    def echo(size: int, bridge: str, target: float | None) -> Row:
        ours, peer = (
            jmh("Bridges.echo", bridge=name, bytes=size * MB) for name in ("ndbridge", bridge)
        )
        return Row(f"Python model, {size} MB in and out", ours, bridge, peer, target)

    def handing(way: str) -> Row:
        large, tiny = (jmh(f"Crossing.to{way}", bytes=size) for size in (64 * MB, 1024))
        return Row(f"Hand 64 MB to {way}", large, "1 KB", tiny, 1.5)

    def start(engine: str) -> Measurement:
        return java("bench.Endurance", "start", engine, engine=engine)

    large = {
        "addMillion": "Add a million",
        "expMillion": "Exp of a million",
        "sumMillion": "Sum a million",
        "matMul": "1024 x 1024 matmul",
    }
    return [
        Row(
            "Empty call", jmh("Crossing.nativeCall"), "JPype proxy", jmh("Crossing.proxyCall"), None
        ),
        beside_pytorch("Add 16 floats, close", "Ops.addSmall"),
        Row("Add 16 floats, close", small, "NumPy", python("op", "addSmall"), 6),
        beside_pytorch("Create, read, close manager", "Ops.createReadClose"),
        *(
            Row(work, jmh(f"Ops.{name}"), "NumPy", python("op", name), 1.05)
            for name, work in large.items()
        ),
        beside_pytorch("Prepare a 1080p image", "Ops.image"),
        handing("Python"),
        handing("Java"),
        *(
            echo(size, bridge, target)
            for size, target in [(1, 0.2), (64, 0.01)]
            for bridge in ("Jep", "Pemja")
        ),
        echo(1, "Py4J", None),
        Row("ResNet-18", resnet, "plain Python", python("paddle", "resnet18"), 1.02),
        Row("OCR recognition", ocr, "plain Python", python("paddle", "ocr/rec"), 1.02),
        Row(
            "OCR, its output exported",
            jmh("Models.predict", name="ocr/rec", export="true"),
            "plain Python",
            python("paddle", "ocr/rec"),
            1.02,
        ),
        Row(
            "ResNet-18 driven from Python", python("driven", "resnet18"), "from Java", resnet, 1.05
        ),
        Row(
            "OCR in a worker",
            jmh("Models.predict", name="ocr/rec", workers=1),
            "in process",
            ocr,
            1.1,
        ),
        Row(
            "OCR, 2 threads and 2 workers",
            jmh("Models.predict", 2, name="ocr/rec", workers=2),
            "1 thread",
            ocr,
            1 / 1.8,
        ),
        Row("Matmul, 2 threads", jmh("Ops.matMul", 2), "1 thread", jmh("Ops.matMul"), 1 / 1.7),
        Row("Add 16 floats, 2 threads", jmh("Ops.addSmall", 2), "1 thread", small, 1 / 0.7),
        Row(
            "Add 16 floats, 200 threads",
            java("bench.Busy", 200, flags=HEAP),
            "20 threads",
            java("bench.Busy", 20, flags=HEAP),
            1,
        ),
        Row(
            "Add beside 100 threads, 100,000 arrays",
            jmh("Ops.addSmall", crowd=100),
            "a tenth of them",
            jmh("Ops.addSmall", crowd=10),
            1,
        ),
        Row(
            "From java to the first array", start("NDBridge"), "PyTorch engine", start("PyTorch"), 1
        ),
        beside_pytorch("LeNet step at batch 64", "LeNet.step", 1.25),
    ]


def duration(microseconds: float) -> str:
    return f"{microseconds:.3g} µs" if microseconds < 999.5 else f"{microseconds / 1000:.4g} ms"


def compare(chosen: list[Row], rounds: int) -> tuple[list[str], list[float]]:
    """Returns the table's lines and each row's ratio. The fastest round of each side counts."""
    samples = {side: [] for row in chosen for side in (row.ours, row.peer)}
    for number in range(rounds):
        print(f"round {number + 1} of {rounds}", file=sys.stderr)
        for side, taken in samples.items():
            taken.append(side.take())
    lines = ["| Work | ndbridge | Peer | Its time | Ratio | Target | |", "|---" * 7 + "|"]
    ratios = []
    for row in chosen:
        ours, peer = (
            min(samples[side], key=lambda s: s.microseconds) for side in (row.ours, row.peer)
        )
        if ours.result is not None and not math.isclose(ours.result, peer.result, rel_tol=1e-3):
            raise AssertionError(
                f"{row.work}: {ours.result}, but {row.peer_name} gave {peer.result}"
            )
        ratios.append(ours.microseconds / peer.microseconds)
        goal = (
            ["", ""]
            if row.target is None
            else [f"{row.target:.3g}", "met" if ratios[-1] <= row.target else "**missed**"]
        )
        cells = [
            row.work,
            duration(ours.microseconds),
            row.peer_name,
            duration(peer.microseconds),
            f"{ratios[-1]:.3g}",
            *goal,
        ]
        lines.append(f"| {' | '.join(cells)} |")
    return lines, ratios


def endurance() -> list[str]:
    lines = [
        "| Work | Most MiB, second quarter | Most MiB, last quarter | Left alive |",
        "|---" * 4 + "|",
    ]
    flags = ("-XX:+DisableExplicitGC", "-Xms256m", "-Xmx256m", "-XX:+AlwaysPreTouch")
    with tempfile.TemporaryDirectory() as scratch:
        dense = models.export_all(Path(scratch)) / "json" / "dense"
        for work, kind, count in [
            ("predictions of a small model", dense, 200_000),
            ("exports of 1 MB", "exports", 20_000),
            ("LeNet steps", "steps", 2_000),
        ]:
            output = java("bench.Endurance", kind, count, flags=flags).output()
            sizes = [int(n) // MB for n in re.findall(r"resident (\d+)", output)]
            left = re.search(r"left (\d+)", output)[1]
            lines.append(f"| {count:,} {work} | {max(sizes[25:50])} | {max(sizes[75:])} | {left} |")
    return lines


def draw(chosen: list[Row], ratios: list[float], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure((9, 0.3 * len(chosen) + 1), layout="constrained")
    axes = figure.subplots()
    colors = [
        "#c0504d" if row.target and ratio > row.target else "#3b75af"
        for row, ratio in zip(chosen, ratios, strict=True)
    ]
    places = range(len(chosen))
    axes.barh(places, [ratio - 1 for ratio in ratios], left=1, color=colors)
    axes.scatter(
        [row.target or math.nan for row in chosen],
        places,
        marker="|",
        color="black",
        label="target",
    )
    axes.set_yticks(places, [f"{row.work} / {row.peer_name}" for row in chosen])
    axes.set(
        xscale="log", xlabel="our time / the peer's: left of 1 is faster, red misses its target"
    )
    axes.axvline(1, color="gray", linewidth=0.5)
    axes.invert_yaxis()
    axes.legend()
    figure.savefig(path, dpi=90)


def main(words: list[str]) -> None:
    models.fetch_ocr()
    chosen = [row for row in rows() if not words or any(word in row.work for word in words)]
    speed, ratios = compare(chosen, 1 if words else ROUNDS)
    memory = endurance() if not words or "memory" in words else []
    print(*speed, "", *memory, sep="\n")
    if not words:
        draw(chosen, ratios, ROOT / "docs" / "benchmarks.png")
        page = ROOT / "docs" / "performance.md"
        text = page.read_text()
        for name, lines in (("speed", speed), ("memory", memory)):
            block = "\n".join([f"<!-- {name} -->", *lines, "<!-- end -->"])
            text = re.sub(rf"(?s)<!-- {name} -->.*?<!-- end -->", block, text)
        page.write_text(text)


if __name__ == "__main__":
    main(sys.argv[1:])
