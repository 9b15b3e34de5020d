"""Runs the sweep: `python -m sweep [--format F] [--group G] [--engine E] [PATTERN]`, in tests.

Paddle exports each case, and answers its inputs op by op. Then the engine, without Paddle, must
give those answers or refuse. Paddle 3 writes the .json, and Paddle 2.6 the .pdmodel. A model
that is tuned runs on the engine's own ops, and must also give Paddle's gradients.
"""

import argparse
import collections
import functools
import os
import pickle
import re
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

from ndbridge.programs.paddle.old_ops import OLD_OPS
from ndbridge.programs.paddle.rules import RULES
from support import ROOT, environment, packages
from sweep import judge

FORMATS = ("json", "pdmodel")
ENGINES = ("compiled", "tuned")
GROUPS = ("arithmetic", "tensors", "pictures", "sequences", "detection", "vision", "toolkits")


def main():
    parser = argparse.ArgumentParser("sweep", description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="run the cases whose names match")
    parser.add_argument("--format", action="append", choices=FORMATS)
    parser.add_argument("--group", action="append", choices=GROUPS)
    parser.add_argument("--engine", action="append", choices=ENGINES)
    parser.add_argument("--folder", type=Path, default=ROOT / "build" / "sweep")
    parser.add_argument("--reuse", action="store_true", help="take the folder's earlier exports")
    args = parser.parse_args()
    formats, groups = args.format or FORMATS, args.group or GROUPS
    if not args.reuse:
        # The answers that come with the .json count for both formats.
        packages.exporter_of(formats[-1])
        if "toolkits" in groups:
            packages.toolkits()
        jobs = [(form, group) for group in groups for form in sorted({"json", *formats})]
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            list(pool.map(lambda job: export(args.folder, *job, args.pattern), jobs))
    passed, reached = True, set()
    for form in formats:
        folders = [
            file.parent
            for group in groups
            for file in sorted((args.folder / form / group).glob("*/case.pickle"))
            if re.search(args.pattern, pickle.loads(file.read_bytes())["name"])
        ]
        for engine in args.engine or ENGINES:
            passed &= check(engine, f"{form}, {engine}", folders, reached)
    if not (args.pattern or args.format or args.group):
        unearned = {*RULES, *(f"{name} of a .pdmodel" for name in OLD_OPS)} - reached
        if unearned:
            print("No case reaches these:", ", ".join(sorted(unearned)))
        passed &= not unearned
    return int(not passed)


def export(folder, form, group, pattern):
    changes = {"OMP_NUM_THREADS": 1, "PYTHONPATH": packages.exporter_of(form)}
    command = [sys.executable, "-m", "sweep.export", folder / form / group, group, pattern]
    subprocess.run(command, env=environment(**changes), cwd=ROOT / "tests", check=True)


def check(engine, title, folders, reached):
    """Prints what is wrong or skipped, and a summary. Tells whether all is right."""
    counts = collections.Counter()
    with ProcessPoolExecutor() as pool:
        for report in pool.map(functools.partial(judge.case, engine), folders):
            counts.update(report.counts)
            reached.update(report.reached)
            for line in report.remarks:
                print(f"{title} {line}", flush=True)
    print(
        f"{title}: {counts['right']} right, {counts['wrong']} wrong, {counts['skipped']} skipped; "
        f"{counts['good']} good inputs, {counts['bad']} bad ones",
        flush=True,
    )
    return counts["right"] > 0 and not counts["wrong"]


if __name__ == "__main__":
    sys.exit(main())
