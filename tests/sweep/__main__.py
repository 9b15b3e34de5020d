"""Runs the sweep: `python -m sweep [json|pdmodel|both] [PATTERN]`, in the folder tests.

Paddle is imported once, and each case runs in a forked child, so that a crash is a result.
"""

import argparse
import collections
import json
import logging
import os
import re
import signal
import sys
import tempfile
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from ndbridge.errors import ModelError
from ndbridge.kernels.paddle.loader import import_paddle
from ndbridge.models.interface import Request
from ndbridge.models.paddle import files, plan, swept
from ndbridge.models.paddle.model import PaddleModel
from ndbridge.models.paddle.shapes import Shapes

FORMATS = ("json", "pdmodel")
SECONDS_FOR_A_CASE = 600


def main():
    parser = argparse.ArgumentParser("sweep", description=__doc__)
    parser.add_argument("format", nargs="?", default="both", choices=(*FORMATS, "both"))
    parser.add_argument("pattern", nargs="?", default="", help="run the cases whose names match")
    parser.add_argument("--unchecked", action="store_true", help="as with enableMKLDNN=true")
    args = parser.parse_args()
    formats = FORMATS if args.format == "both" else [args.format]
    options = {"enableMKLDNN": "true"} if args.unchecked else {}
    with ProcessPoolExecutor(len(formats)) as pool:  # A process of Paddle saves only one format.
        jobs = [pool.submit(sweep, form, args.pattern, options) for form in formats]
        passed, reached = zip(*(job.result() for job in jobs), strict=True)
    unearned = swept.KNOWN.difference(*reached) if formats == FORMATS and not args.pattern else ()
    if unearned:
        print("No case reaches these ops of the table:", *sorted(unearned))
    return int(not all(passed) or bool(unearned))


def sweep(form, pattern, options):
    """Returns whether the cases passed in one format, and the ops that they had."""
    os.environ.update(FLAGS_enable_pir_api=str(int(form == "json")))
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    paddle = import_paddle("The sweep needs")
    # A release must be able to earn its place in the table.
    swept.BUILDS |= {plan.build(paddle.__version__)}
    from sweep.cases import all_cases

    counts, reached = collections.Counter(), set()
    for case in all_cases():
        if re.search(pattern, case.name):
            report = isolated(case, options)
            counts[report["verdict"]] += 1
            reached.update(report.get("reached", ()))
            if "detail" in report:
                print(f"{form} {report['verdict']}: {case.name}: {report['detail']}", flush=True)
    right = counts["on oneDNN"] + counts["plain"]
    print(
        f"{form}: {right} right, {counts['on oneDNN']} of them on oneDNN; "
        f"{counts['FAILED']} wrong; {counts['skipped']} skipped",
        flush=True,
    )
    return right > 0 and not counts["FAILED"], reached


def isolated(case, options):
    """Returns the last report that a child wrote before it ended."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        child = os.fork()
        if not child:
            try:
                signal.alarm(SECONDS_FOR_A_CASE)
                for number, name in ((1, "out"), (2, "err")):
                    os.dup2(os.open(folder / name, os.O_WRONLY | os.O_CREAT), number)
                for report in check(case, folder, options):
                    (folder / "report").write_text(json.dumps(report), encoding="utf-8")
            finally:
                os._exit(0)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        report = json.loads((folder / "report").read_text(encoding="utf-8"))
        if status:
            report["detail"] += f": {signal.Signals(-status).name}"
        elif printed := (folder / "out").read_text(encoding="utf-8"):
            report |= {"verdict": "FAILED", "detail": f"it prints {printed[:80]!r}"}
        return report


def check(case, folder, options):
    """Yields, before each step, the report that stands if the process dies in it."""
    verdict, step = "skipped", "Paddle cannot export it"
    try:
        yield {"verdict": verdict, "detail": step}
        eager = case.export(str(folder / "model" / "inference"))
        verdict, step = "FAILED", "loading"
        yield {"verdict": verdict, "detail": step}
        request = Request(folder / "model", None, None, options, None)
        model = PaddleModel(files.find(request), request)
        rescued = note_rescues()
        session, compared = model.open_session(None), 0
        for step, arrays in case.feeds():
            yield {"verdict": verdict, "detail": step}
            compared += compare(session, eager, arrays, model.program.graph)
            assert not rescued, f"oneDNN failed where the plain kernels did not: {rescued[0]}"
        assert compared, "eager Paddle took none of the inputs"
        names = [op.name for op in model.program.graph.ops]
        passed = {"verdict": "on oneDNN" if model.plan.uses_onednn else "plain", "reached": names}
        yield {"verdict": verdict, "detail": "closing"}
        del model, session
    except Exception as error:
        yield {"verdict": verdict, "detail": f"{step}: {' '.join(str(error).split())[:300]}"}
    else:
        yield passed


def note_rescues():
    """Returns a list of oneDNN's errors that the engine hides. Each hints at a wrong answer."""
    errors, rescue = [], PaddleModel._predict_plainly

    def noting(self, arrays, lods, reason):
        outputs = rescue(self, arrays, lods, reason)
        if any(output.array.size for output in outputs):  # No value of an empty result is wrong.
            errors.append(str(reason))
        return outputs

    PaddleModel._predict_plainly = noting
    return errors


def compare(session, eager, arrays, graph):
    """Raises unless the engine gives eager Paddle's answer. Tells whether there was one."""
    import paddle

    failure = None
    try:
        actual = [
            output.array for output in session([x.copy() for x in arrays], [()] * len(arrays))
        ]
    except (ValueError, ModelError) as error:
        if not all(x.size for x in arrays) or "too small" in str(error):
            return False  # These may be refused, and eager Paddle may crash on them.
        failure = error
    try:
        expected = eager(*map(paddle.to_tensor, arrays))
        expected = [x.numpy() for x in paddle.utils.flatten(expected)]
    except Exception:
        return False
    if failure:
        raise failure
    check_shapes(graph, arrays, expected)
    for ours, theirs in zip(actual, expected, strict=True):
        scale = (
            np.abs(theirs[np.isfinite(theirs)]).max(initial=0) if theirs.dtype.kind == "f" else 0
        )
        np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-4 * scale, strict=True)
    return True


def check_shapes(graph, arrays, outputs):
    """Raises if a size that the engine works out beforehand is not the true one."""
    known = Shapes(graph, [x.shape for x in arrays])
    for op in graph.ops:
        known.follow(op)
    for value, output in zip(graph.outputs, outputs, strict=True):
        pairs = zip(known[value], output.shape, strict=False)
        assert all(ours in (None, true) for ours, true in pairs), (known[value], output.shape)


if __name__ == "__main__":
    sys.exit(main())
