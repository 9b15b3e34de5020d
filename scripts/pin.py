"""Writes the versions and hashes that the engine installs into an environment of its own.

Then it checks that each has a wheel for every platform and Python that the engine builds on.
"""

import itertools
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import tomllib

ROOT = Path(__file__).resolve().parents[1]
PINS = ROOT / "bridge" / "ndbridge" / "environment" / "pins"
PYTHONS = ["3.10", "3.11", "3.12", "3.13"]
PLATFORMS = ["x86_64-manylinux_2_28", "x86_64-pc-windows-msvc", "aarch64-apple-darwin"]
# PyPI has no Paddle for the rest.
TARGETS = {
    "core": ([*PYTHONS, "3.14"], [*PLATFORMS, "aarch64-manylinux_2_28"]),
    "onnx": ([*PYTHONS, "3.14"], [*PLATFORMS, "aarch64-manylinux_2_28"]),
    "paddle": (PYTHONS, PLATFORMS),
}
# Every Python from 3.11 on then gets the NumPy that the tests run on.
LIMITS = ["numpy<2.5"]


def uv(*arguments, text=""):
    command = [sys.executable, "-m", "uv", "pip", *map(str, arguments), "--only-binary=:all:"]
    command += ["--no-python-downloads", "--python", sys.executable]
    variables = {**os.environ, "MACOSX_DEPLOYMENT_TARGET": "14.0"}  # As ONNX Runtime needs.
    return subprocess.run(command, input=text, capture_output=True, text=True, env=variables)


def pin(name, requirements, without=()):
    """Writes one file, and returns its pins without their hashes."""
    options = ["--universal", "--python-version=3.10", "--generate-hashes", "--no-annotate"]
    options += [f"--no-emit-package={package}" for package in without]
    done = uv("compile", "-", "--no-header", *options, text="\n".join(requirements))
    if done.returncode:
        sys.exit(done.stderr)
    pins = re.sub(r"(?m)^(#.*)?\n", "", done.stdout)
    (PINS / f"{name}.txt").write_text(f"# Written by `make pins`.\n{pins}")
    return re.findall(r"(?m)^(\S.*) \\$", pins)


def has_wheels(name, python, platform):
    with tempfile.TemporaryDirectory() as target:
        options = ["--dry-run", "--require-hashes", "--no-deps", f"--target={target}"]
        options += [f"--python-version={python}", f"--python-platform={platform}"]
        done = uv("install", *options, "-r", PINS / f"{name}.txt")
    if done.returncode:
        print(f"{name}, Python {python}, {platform}:\n{done.stderr}", file=sys.stderr)
    return done.returncode == 0


def main():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    core = pin("core", [*project["dependencies"], "packaging", *LIMITS])
    extras, names = project["optional-dependencies"], {line.partition("==")[0] for line in core}
    onnx = pin("onnx", [*core, *extras["onnx"]], without=names)
    # Paddle's layer rests on ONNX's, which has some packages only for some Pythons.
    names |= {line.partition("==")[0] for line in onnx if ";" not in line}
    paddle = [each for each in extras["paddle"] if not each.startswith("ndbridge")]
    shared = [line for line in onnx if ";" not in line]
    pin("paddle", [*core, *shared, *paddle], without=names)
    results = [
        has_wheels(name, python, platform)
        for name, targets in TARGETS.items()
        for python, platform in itertools.product(*targets)
    ]
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
