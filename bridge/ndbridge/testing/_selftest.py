"""`ndbridge selftest`: runs each case of the catalogue, and its control."""

import subprocess
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from ndbridge.system.processes import usable_cores
from ndbridge.testing import _process
from ndbridge.testing._cases.catalogue import CASES, CORRUPTED, UNAVAILABLE

_SECONDS = 180
_PROGRAM = "import sys; from ndbridge.testing._cases.catalogue import main; main(*sys.argv[1:])"
_JAVA_VERSION = "import jpype; jpype.startJVM(); print(jpype.getJVMVersion()[0])"


@dataclass(frozen=True)
class Row:
    """What became of one case."""

    name: str
    control: str
    result: str
    detail: str = ""


def run(wanted: Sequence[str], classpath: Sequence[str], race_tries: int = 10) -> int:
    """Prints progress and then a table. Returns 1 if a case failed.

    A control that may survive by luck runs until it fails, at most `race_tries` times.
    """
    keys = {
        name: {name, str(CASES[name].group)} for name in sorted(CASES, key=lambda x: CASES[x].group)
    }
    if unknown := set(wanted).difference(*keys.values()):
        raise ValueError(f"there is no case {', '.join(sorted(unknown))}; there are {list(keys)}")
    names = [name for name in keys if not wanted or keys[name] & set(wanted)]
    settings = [_jvm_args(), *classpath]
    rows = []
    with ThreadPoolExecutor(min(4, usable_cores())) as pool:
        for row in pool.map(lambda name: _try(name, settings, race_tries), names):
            rows.append(row)
            print(f"[{len(rows)}/{len(names)}] {row.name}", file=sys.stderr, flush=True)
    for row in rows:
        if row.detail:
            print(f"== {row.name}\n{row.detail}\n")
    width = max(map(len, names)) + 2
    print(f"{'case':<{width + 3}}{'control':<22}result")
    for row in rows:
        print(f"{CASES[row.name].group:>2} {row.name:<{width}}{row.control:<22}{row.result}")
    counts = dict.fromkeys(("proved", "unproved", "skipped", "FAILED"), 0)
    for row in rows:
        counts[row.result.partition(":")[0]] += 1
    print("\n" + ", ".join(f"{count} {word.lower()}" for word, count in counts.items()))
    return int(counts["FAILED"] > 0)


def _jvm_args() -> str:
    """Java 17 has what later became Arena only as an incubating module."""
    done = subprocess.run([sys.executable, "-c", _JAVA_VERSION], capture_output=True, check=False)
    incubator = " --add-modules=jdk.incubator.foreign" if done.stdout.strip() == b"17" else ""
    return "-Dai.djl.offline=true" + incubator


def _try(name: str, settings: Sequence[str], race_tries: int) -> Row:
    def attempt(mode: str) -> _process.Ending:
        # A process that crashes cannot clear its own files away.
        with tempfile.TemporaryDirectory() as scratch:
            command = [sys.executable, "-c", _PROGRAM, name, mode, *settings]
            return _process.run(command, _SECONDS, {"NDBRIDGE_GUARD": "1", "TMPDIR": scratch})

    protected = attempt("protected")
    if protected.status == UNAVAILABLE:
        return Row(name, "-", f"skipped: {protected.output.splitlines()[-1]}")
    tries = race_tries if CASES[name].is_race else 1
    if not tries:
        if protected.status:
            return Row(name, "-", "FAILED", protected.describe())
        return Row(name, "-", "unproved: its control is a race, and was not run")
    for _ in range(tries):
        control = attempt("control")
        if control.status:
            break
    if control.crashed:
        fate = f"crashed ({control.signal_name})"
    elif control.timed_out or control.output.endswith("hung\n"):
        fate = "hung"
    elif control.status == UNAVAILABLE:
        fate = "-"
    elif control.status in (0, CORRUPTED):
        fate = "corrupted" if control.status else "survived"
    else:
        return Row(name, "could not run", "FAILED", control.describe())
    if protected.status:
        return Row(name, fate, "FAILED", protected.describe())
    if fate == "-":
        return Row(name, fate, f"unproved: its control {control.output.splitlines()[-1]}")
    if fate == "survived":
        return Row(name, fate, "unproved: it passed, but so did its control")
    return Row(name, fate, "proved")
