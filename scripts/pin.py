"""Writes the versions and hashes that the engine installs into an environment of its own.

All are resolved together, so that they fit into one process. Then it checks that each has a wheel
for every platform and Python that the engine builds on.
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
HEADER = "# Written by `make pins`.\n"
PYTHONS = ["3.10", "3.11", "3.12", "3.13", "3.14"]
X86 = ["x86_64-manylinux_2_28", "x86_64-pc-windows-msvc"]
PLATFORMS = [*X86, "aarch64-apple-darwin", "aarch64-manylinux_2_28"]
# PyPI has no builds for the rest.
TARGETS = {"paddle": (PYTHONS[:-1], PLATFORMS[:-1]), "onnx-gpu": (PYTHONS, X86)}
LIMITS = [
    "numpy<2.5",  # Every Python from 3.11 on then gets the NumPy that the tests run on.
    "nvidia-cublas-cu12<12.9.3",  # The last for Windows.
    "opencv-python-headless<5.1",  # The last for macOS 14.
]
# ONNX Runtime shares torch's CUDA, but the cuBLAS of that has no wheel for Windows.
CUBLAS = [
    "nvidia-cublas>=13.5; sys_platform == 'win32' and python_version >= '3.11'",
    "nvidia-cublas<13.5; sys_platform != 'win32' and python_version >= '3.11'",
]
CORE_TOOLS = ["pip"]
# These come in a build for each kind of processor, with all that only they need.
TORCH = ("torch", "torchvision")
CUDA = re.compile(r"(cuda-|nvidia-|triton)")


def uv(*arguments, text=""):
    command = [sys.executable, "-m", "uv", "pip", *map(str, arguments), "--only-binary=:all:"]
    command += ["--no-python-downloads", "--python", sys.executable]
    variables = {**os.environ, "MACOSX_DEPLOYMENT_TARGET": "14.0"}  # As ONNX Runtime needs.
    return subprocess.run(command, input=text, capture_output=True, text=True, env=variables)


def resolve(requirements, limits):
    """Returns the pins, each with its hashes, by its first line."""
    options = ["--universal", "--python-version=3.10", "--generate-hashes", "--no-annotate"]
    with tempfile.TemporaryDirectory() as scratch:
        (constraints := Path(scratch, "limits.txt")).write_text("\n".join(limits))
        options += ["--no-header", f"--constraints={constraints}"]
        done = uv("compile", "-", *options, text="\n".join(requirements))
    if done.returncode:
        sys.exit(done.stderr)
    return {
        pin[1]: pin[0] for pin in re.finditer(r"(?m)^(\w.*) \\\n(?: +--hash.*\n)+", done.stdout)
    }


def name_of(line):
    return line.partition("==")[0]


def layers(project):
    """Yields each file's name and pins. A layer leaves out what those beneath it always have."""

    def extra(name):
        for each in project["optional-dependencies"][name]:
            inner = re.fullmatch(r"ndbridge\[(\w+)\]", each)
            yield from extra(inner[1]) if inner else [each]

    core = [*project["dependencies"], *CORE_TOOLS]
    gpu = [each.replace("onnxruntime", "onnxruntime-gpu[cuda,cudnn]") for each in extra("onnx")]
    gpu += CUBLAS
    together = resolve([*core, *gpu, *extra("paddle"), *extra("torch"), *extra("ocr")], LIMITS)

    def pins(requirements, *beneath):
        found = resolve([*core, *requirements], together)
        always = {name_of(line) for layer in beneath for line in layer if ";" not in line}
        had = {line for layer in beneath for line in layer}
        return {k: v for k, v in found.items() if k not in had and name_of(k) not in always}

    yield "core", (base := pins([]))
    yield "onnx", (onnx := pins(extra("onnx"), base))
    yield "onnx-gpu", pins(gpu, base)
    yield "paddle", pins(extra("paddle"), base, onnx)
    yield "hub", (hub := pins([each for each in extra("hub") if each not in extra("onnx")], base))
    yield "ocr", pins(extra("ocr"), base, onnx, hub)
    rest = pins(extra("torch"), base, onnx, hub)
    torch = {k: v for k, v in rest.items() if name_of(k) in TORCH or CUDA.match(k)}
    yield "transformers", {k: v for k, v in rest.items() if k not in torch}
    yield "torch", torch


def has_wheels(name, python, platform):
    with tempfile.TemporaryDirectory() as target:
        options = ["--dry-run", "--require-hashes", "--no-deps", f"--target={target}"]
        options += [f"--python-version={python}", f"--python-platform={platform}"]
        done = uv("install", *options, "-r", PINS / f"{name}.txt")
    if done.returncode:
        print(f"{name}, Python {python}, {platform}:\n{done.stderr}", file=sys.stderr)
    return done.returncode == 0


def main():
    files = dict(layers(tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]))
    for name, pins in files.items():
        (PINS / f"{name}.txt").write_text(HEADER + "".join(pins.values()))
    # For PyTorch's own index, whose builds have other hashes.
    versions = [f"{line}\n" for line in files["torch"] if name_of(line) in TORCH]
    (PINS / "torch-versions.txt").write_text(HEADER + "".join(versions))
    results = [
        has_wheels(name, python, platform)
        for name in files
        for python, platform in itertools.product(*TARGETS.get(name, (PYTHONS, PLATFORMS)))
    ]
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
