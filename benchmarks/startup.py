"""From `java` to the first array, on a warm cache, beside the PyTorch engine. Prints table rows."""

import sys
import tempfile
import time
from pathlib import Path
from shutil import which

from measure import java
from support import newcomer, output_of, run

ROUNDS = 7


def seconds(engine: str, variables: dict[str, object]) -> float:
    program, *arguments = java("bench.Endurance", "start", engine, engine=engine).command
    online = [
        argument for argument in arguments if "offline" not in argument or engine == "PyTorch"
    ]
    start = time.perf_counter()
    output_of(run(which(program), *online, **variables))
    return time.perf_counter() - start


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        sides = {
            "its own environment": ("NDBridge", newcomer.settings(Path(folder))),
            "a named Python": ("NDBridge", {"NDBRIDGE_PYTHON": sys.executable}),
            "peer": ("PyTorch", {}),
        }
        rounds = [[seconds(*side) for side in sides.values()] for _ in range(1 + ROUNDS)]
    *ours, peer = map(min, zip(*rounds[1:], strict=True))
    for name, best in zip(sides, ours, strict=False):
        print(
            f"| From java to the first array, in {name} | {best * 1000:.0f} ms | PyTorch engine "
            f"| {peer * 1000:.0f} ms | {best / peer:.2f} |"
        )
    print(f"| The first start, which installs | {rounds[0][0]:.1f} s | | | |")


if __name__ == "__main__":
    main()
