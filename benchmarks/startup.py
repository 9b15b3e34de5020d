"""From `java` to the first array, on a warm cache, beside the PyTorch engine."""

import sys
import tempfile
import time
from pathlib import Path
from shutil import which

from figures import Figure
from measure import java

from support import newcomer, output_of, run

ROUNDS = 7


def microseconds(engine: str, variables: dict[str, object]) -> float:
    program, *arguments = java("bench.Endurance", "start", engine, engine=engine).command
    online = [
        argument for argument in arguments if "offline" not in argument or engine == "PyTorch"
    ]
    start = time.perf_counter()
    output_of(run(which(program), *online, **variables))
    return (time.perf_counter() - start) * 1e6


def measure(pattern: str) -> list[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        sides = [
            ("NDBridge", newcomer.settings(Path(folder))),
            # pip compiles a wheel as it installs it. Here the first round does that.
            ("NDBridge", {"NDBRIDGE_PYTHON": sys.executable, "PYTHONDONTWRITEBYTECODE": None}),
            ("PyTorch", {}),
        ]
        _, *warm = [[microseconds(*side) for side in sides] for _ in range(1 + ROUNDS)]
    own, named, peer = map(min, zip(*warm, strict=True))
    figures = [
        Figure("To the first array, in the engine's environment", own, "PyTorch engine", peer, 1),
        Figure("To the first array, in a named Python", named, "PyTorch engine", peer, 1),
    ]
    return [figure for figure in figures if pattern in figure.work]
