"""The soak test. `make soak` runs it in full, alone on the machine, and `make test` very briefly.

Usage: python tests/soak.py CALLS [JAVA_FLAG...]
"""

import re
import statistics
import sys
import tempfile
import time
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from support import java_command, models, output_of, run

MOST_GROWTH = 0.05
# The heap is fixed and touched, and direct buffers are capped, so that growth is not the JVM's.
FLAGS = ["-Xms256m", "-Xmx256m", "-XX:+AlwaysPreTouch", "-XX:MaxDirectMemorySize=64m"]
STREAMER = """
def load(model_dir, options):
    return lambda count: (number for number in range(count))
"""
DOUBLER = """
import os, time
import numpy as np

class load:
    def __init__(self, model_dir, options):
        self.seconds = float(options["seconds"])

    def batch(self, arrays):
        time.sleep(self.seconds)
        if any((x != x.size).any() for x in arrays):  # Nobody may be left to see a wrong result.
            os.abort()
        return [(2 * x, np.array(len(arrays))) for x in arrays]
"""
TEXT = "Invoice 2048"


def soak(calls, zoo, scratch, flags=()):
    """Returns the count of each kind of work, samples of resident MiB, and what is left alive."""
    for name, source in {"streamer": STREAMER, "doubler": DOUBLER}.items():
        (scratch / name).mkdir()
        (scratch / name / "model.py").write_text(source)
    page = Image.new("L", (480, 160), "white")
    ImageDraw.Draw(page).text((40, 50), TEXT, font=ImageFont.load_default(48))
    page.save(scratch / f"{TEXT}.png")
    command = java_command("Soak", calls, zoo, models.fetch_ocr(), scratch, flags=[*FLAGS, *flags])
    output = output_of(run(*command, timeout=300 + calls / 50_000))
    counts = {name: int(count) for count, name in re.findall(r"(?m)^count (\d+) (.+)", output)}
    resident = [int(size) / 2**20 for size in re.findall(r"resident (\d+)", output)]
    left = re.findall(r"(?:owned_bytes|borrowed_bytes|live_arrays)=(\d+)", output)
    return counts, resident, sum(map(int, left))


def main(calls, *flags):
    with tempfile.TemporaryDirectory() as scratch:
        zoo = models.export_all(Path(scratch, "zoo"))
        start = time.monotonic()
        counts, resident, left = soak(int(float(calls)), zoo, Path(scratch), flags)
    tenth = len(resident) // 10
    sizes = [statistics.median(resident[i : i + tenth]) for i in range(0, len(resident), tenth)]
    growth = max(sizes[1:]) / sizes[1] - 1  # The first tenth is the warm-up.
    rows = {
        **{name: f"{count:,}" for name, count in counts.items()},
        "Minutes": f"{(time.monotonic() - start) / 60:.0f}",
        "MiB in each tenth of the run": ", ".join(f"{size:.0f}" for size in sizes),
        "Growth after the first tenth": f"{growth:.1%}",
        "Bytes and arrays left alive": left,
    }
    print("| Soak test | |\n|---|---|", *(f"| {a} | {b} |" for a, b in rows.items()), sep="\n")
    return growth > MOST_GROWTH or left > 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
