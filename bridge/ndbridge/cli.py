"""The `ndbridge` command."""

import argparse
import functools
import os
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeAlias

import numpy as np

from ndbridge import __version__, doctor
from ndbridge.array import files
from ndbridge.environment import cleaning
from ndbridge.errors import ModelError
from ndbridge.jvm.driving.driver import Model, load_model
from ndbridge.jvm.hosting import classpath
from ndbridge.memory.dtypes import BFLOAT16, FLOAT32, Array, cast, name_of
from ndbridge.models.binding import binds_by_name
from ndbridge.models.ocr import command as ocr

_Named: TypeAlias = Sequence[tuple[str | None, Array]]
_TIMED_RUNS = 5


def main(argv: Sequence[str] | None = None) -> int:
    """Runs a command, and returns its exit status."""
    args = _parser().parse_args(argv)
    try:
        status: int = args.command(args)
    except (OSError, ValueError, TypeError, NotImplementedError, ModelError) as error:
        print(f"ndbridge: {error}", file=sys.stderr)
        return 1
    return status


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("ndbridge", description="A DJL engine that lives in Python.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    jars = argparse.ArgumentParser(add_help=False)
    jars.add_argument(
        "--classpath",
        action="append",
        default=[],
        metavar="ENTRY",
        help="another engine's jar, folder/* or Maven coordinates; may be repeated",
    )

    path = commands.add_parser("classpath", help="print the jars that a Java program needs")
    path.set_defaults(command=_classpath)

    check = commands.add_parser("doctor", help="check the set-up, and say how to mend it")
    check.set_defaults(command=lambda _: doctor.run())

    cache = commands.add_parser(
        "cache", help="list what the engine has installed for Java programs"
    )
    cache.add_argument(
        "--clean",
        nargs="?",
        const=cleaning.USUAL_DAYS,
        type=float,
        metavar="DAYS",
        help="remove what no model needs, or none has used for DAYS days; by default %(const)s",
    )
    cache.set_defaults(command=_cache)

    run = commands.add_parser("run", parents=[jars], help="run a model on arrays from files")
    run.add_argument("model", metavar="MODEL", help="a folder, file, archive or URL")
    formats = ", ".join(files.SUFFIXES)
    run.add_argument("inputs", metavar="INPUT", nargs="+", type=Path, help=formats)
    run.add_argument("-o", "--output", metavar="OUT", type=Path, help=f"save to one of {formats}")
    run.add_argument("--engine", help="a DJL engine; by default the one for the model's suffix")
    run.add_argument(
        "--option",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="a model option, such as runtime=python; may be repeated",
    )
    run.add_argument(
        "--compare",
        action="store_true",
        help="also run a Paddle model compiled and on Paddle, and print the difference and times",
    )
    run.set_defaults(command=_run)

    ocr.add_to(commands)

    selftest = commands.add_parser(
        "selftest", parents=[jars], help="try to crash this set-up, with and without protections"
    )
    selftest.add_argument("cases", metavar="CASE", nargs="*", help="a group's number or a name")
    selftest.set_defaults(command=_selftest)

    audit = commands.add_parser(
        "audit", parents=[jars], help="look for uses of freed memory in any DJL engine"
    )
    audit.add_argument("cases", metavar="CASE", nargs="*", help="a group's or a case's name")
    audit.add_argument("--engine", default="NDBridge", help="the engine's name; by default ours")
    audit.add_argument(
        "-o",
        "--output",
        metavar="FOLDER",
        type=Path,
        default="audit-findings",
        help="where each finding is written as a JUnit test; by default %(default)s",
    )
    audit.set_defaults(command=_audit)
    return parser


def _classpath(args: argparse.Namespace) -> int:
    print(os.pathsep.join(classpath.engine_jars()))
    return 0


def _cache(args: argparse.Namespace) -> int:
    cleaning.report(cleaning.usual_folder(), args.clean)
    return 0


def _selftest(args: argparse.Namespace) -> int:
    from ndbridge.testing import _selftest

    return _selftest.run(args.cases, classpath.resolve(args.classpath))


def _audit(args: argparse.Namespace) -> int:
    from ndbridge.testing import _audit

    return _audit.run(args.engine, args.classpath, args.output, args.cases)


def _run(args: argparse.Namespace) -> int:
    output: Path | None = args.output
    if output is not None:
        _check_output(output, args.inputs)
    if not all("=" in option for option in args.option):
        raise ValueError(f"each of the options {args.option} must be KEY=VALUE")
    options = dict(option.split("=", 1) for option in args.option)
    is_paddle = args.engine in (None, "NDBridge", "PaddlePaddle") and not (
        options.get("runtime", "paddle") != "paddle" or args.model.endswith((".pt", ".onnx"))
    )
    if args.compare and not is_paddle:
        raise ValueError("--compare is for Paddle models, which alone have two ways to run")
    inputs = [item for path in args.inputs for item in files.read(path).items()]
    load = functools.partial(load_model, args.model, args.engine, classpath=args.classpath)
    with load(options) as model:
        outputs = _predict(model, inputs)
    if output is None:
        print(*(f"{name}: {_summary(array)}" for name, array in outputs.items()), sep="\n")
    else:
        files.write(output, outputs)
    if args.compare:
        _compare(load, options, inputs)
    return 0


def _predict(model: Model, inputs: _Named) -> dict[str, Array]:
    wanted = [spec.name for spec in model.inputs]
    if len(inputs) == len(wanted) and binds_by_name([name for name, _ in inputs], wanted):
        inputs = sorted(inputs, key=lambda item: wanted.index(str(item[0])))
    outputs = model.predict_named(*(array for _, array in inputs))
    for name, value in outputs.items():
        if not isinstance(value, np.ndarray):
            raise TypeError(f"the model's {name} is a {type(value).__name__}, not an array")
    return outputs


def _compare(load: Callable[..., Model], options: dict[str, str], inputs: _Named) -> None:
    def timed(**changes: str) -> tuple[dict[str, Array], float]:
        with load(options | changes) as model:
            results, seconds = _predict(model, inputs), []
            for _ in range(_TIMED_RUNS):
                start = time.perf_counter()
                _predict(model, inputs)
                seconds.append(time.perf_counter() - start)
        return results, 1000 * min(seconds)

    ours, milliseconds = timed(kernels="onnx")
    print(f"\n{'compiled':16}{milliseconds:9.2f} ms")
    try:
        theirs, milliseconds = timed(kernels="paddle")
    except (OSError, ValueError, NotImplementedError, ModelError) as error:
        print(f"{'kernels=paddle':16}fails: {error}")
    else:
        gap = max(_difference(ours[name], array) for name, array in theirs.items())
        print(f"{'kernels=paddle':16}{milliseconds:9.2f} ms   largest difference {gap:.3g}")


def _difference(first: Array, second: Array) -> float:
    """Returns the largest difference, which is infinite for other shapes or a lone NaN."""
    if first.shape != second.shape:
        return np.inf
    first, second = (cast(array, np.dtype(complex)) for array in (first, second))
    differ = (first != second) & ~(np.isnan(first) & np.isnan(second))
    gaps = np.abs(first[differ] - second[differ])
    return float(np.where(np.isnan(gaps), np.inf, gaps).max(initial=0))


def _check_output(output: Path, inputs: Sequence[Path]) -> None:
    if output.suffix.lower() not in files.SUFFIXES:
        raise ValueError(f"the output {output} must end in one of {', '.join(files.SUFFIXES)}")
    if not output.parent.is_dir():
        raise FileNotFoundError(f"the output's folder {output.parent} does not exist")
    if output.exists() and any(map(output.samefile, inputs)):
        raise ValueError(f"the output {output} would replace an input")


def _summary(array: Array) -> str:
    text = f"shape {array.shape}, {name_of(array.dtype)}"
    values = cast(array, FLOAT32) if array.dtype == BFLOAT16 else array
    if values.size and values.dtype.kind in "biuf":
        text += f", min {values.min():.6g}, mean {values.mean(dtype=float):.6g}"
        text += f", max {values.max():.6g}"
    return text + "\n  " + np.array2string(values, threshold=12, separator=", ", prefix="  ")
