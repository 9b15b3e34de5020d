"""Runs every benchmark, and writes the table and the chart of docs/performance.md.

Usage: run.py [GROUP [PART_OF_A_ROW'S_NAME]]. With a part of a name, it only prints.
"""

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
import table
import training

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
    for name in [only] if only else GROUPS:
        figures = GROUPS[name].measure(pattern)
        print(name, *(figure.line() for figure in figures), sep="\n", flush=True)
        if not pattern:
            table.replace(name, figures, list(GROUPS))


if __name__ == "__main__":
    main(*sys.argv[1:])
