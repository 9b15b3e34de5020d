"""Fuzzes each parser with atheris: `run.py SECONDS [TARGET...]`. Findings go to build/fuzz."""

import subprocess
import sys
import warnings
from pathlib import Path

import atheris

WORK = Path(__file__).resolve().parents[2] / "build" / "fuzz"
LIMITS = ["-timeout=10", "-rss_limit_mb=1500", "-max_len=16384"]


def fuzz(name, seconds):
    with atheris.instrument_imports(include=["ndbridge", "zipfile"]):
        from fuzz.targets import TARGETS

    warnings.simplefilter("ignore")
    options = [f"-max_total_time={seconds}", f"-artifact_prefix={WORK / name}-", *LIMITS]
    scratch = WORK / "scratch" / name
    scratch.mkdir(parents=True, exist_ok=True)
    atheris.Setup([name, str(WORK / name), *options], lambda x: TARGETS[name](x, scratch))
    atheris.Fuzz()


def main(seconds, *names):
    from fuzz import targets
    from support import models

    if not (WORK / "models").exists():
        models.export_all(WORK / "models")
    seeds, failed = targets.seeds(WORK / "models"), []
    for name in names or targets.TARGETS:
        (WORK / name).mkdir(exist_ok=True)
        for number, seed in enumerate(seeds[name]):
            (WORK / name / f"seed-{number}").write_bytes(seed)
        # libFuzzer ends its process, so each target has one.
        command = [sys.executable, __file__, "--child", name, seconds]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
        report = done.stdout + done.stderr[-1500:] if done.returncode else done.stderr
        print(f"{name}: {report if done.returncode else report.splitlines()[-1]}", flush=True)
        failed += [name] if done.returncode else []
    return f"These have findings in {WORK}: {', '.join(failed)}" if failed else 0


if __name__ == "__main__":
    sys.exit(fuzz(*sys.argv[2:]) if sys.argv[1] == "--child" else main(*sys.argv[1:]))
