"""Runs every benchmark, and writes the table and the chart of docs/performance.md.

Usage: run.py [GROUP [PART_OF_A_ROW'S_NAME]]. With a group, it only prints.
"""

import re
import sys

import calls
import compiled_models
import endurance
import fine_tuning
import hub_models
import ocr_pages
import pipelines
import python_models
import startup
import training
from figures import HEADER, draw

from support import ROOT

GROUPS = {
    "Calls": calls,
    "Pipelines": pipelines,
    "Training": training,
    "Fine-tuning": fine_tuning,
    "Models": compiled_models,
    "Hub models": hub_models,
    "OCR": ocr_pages,
    "Python models": python_models,
    "Start-up": startup,
    "Long runs": endurance,
}


def main(only: str = "", pattern: str = "") -> None:
    figures, lines = [], list(HEADER)
    for name in [only] if only else GROUPS:
        group = GROUPS[name].measure(pattern)
        rows = [f"| **{name}** {'| ' * 6}|", *(figure.line() for figure in group)]
        print(*rows, sep="\n", flush=True)
        figures += group
        lines += rows
    if not only:
        draw(figures, ROOT / "docs" / "benchmarks.png")
        page = ROOT / "docs" / "performance.md"
        table = "\n".join(["<!-- table -->", *lines, "<!-- end -->"])
        page.write_text(re.sub(r"(?s)<!-- table -->.*?<!-- end -->", table, page.read_text()))


if __name__ == "__main__":
    main(*sys.argv[1:])
