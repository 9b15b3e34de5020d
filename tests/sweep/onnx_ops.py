"""Gives each ONNX op bad inputs: `python -m sweep.onnx_ops [PATTERN]`, in the folder tests.

The models are the ONNX project's own tests of its ops, with their sizes left open. Each must give
its good input the answer that the runtime alone gives, or else the very one that the test has.
No bad input may kill the process.
"""

import collections
import contextlib
import re
import resource
import sys
import tempfile
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import onnx
from onnx.backend.test.case.node import collect_testcases

from ndbridge.errors import MalformedModelError
from ndbridge.models.interface import Request
from ndbridge.models.onnx.model import OnnxModel
from ndbridge.models.onnx.session import onnxruntime
from sweep.forks import Crash, isolated

_IR_VERSION_OF_ALL_RELEASES, _OPSET_OF_ALL_RELEASES = 11, 23
_ADDRESS_SPACE = 6 << 30
_SECONDS = 10
_TOO_LONG = Crash("SIGALRM")  # As an input that asks for 2 ** 63 rounds of a loop rightly is.


def main(pattern=""):
    warnings.simplefilter("ignore")
    cases = []
    for case in collect_testcases():
        nodes, (arrays, answers) = case.model.graph.node, case.data_sets[0]
        is_plain = all(isinstance(x, np.ndarray | np.generic) for x in arrays)
        if len(nodes) == 1 and is_plain and re.search(pattern, nodes[0].op_type):
            cases.append((case.name, case.model, list(map(np.array, arrays)), answers))
    counts = collections.Counter()
    with ProcessPoolExecutor() as pool:
        for (name, *_), found in zip(cases, pool.map(_isolated_faults, cases), strict=True):
            counts["skipped" if found is None else "wrong" if found else "right"] += 1
            for fault in (found or [])[:3]:
                print(f"WRONG: {name}: {fault}", flush=True)
    print(f"onnx: {counts['right']} right, {counts['wrong']} wrong, {counts['skipped']} skipped")
    return int(bool(counts["wrong"]) or not counts["right"])


def _isolated_faults(case):
    found = isolated(_faults, *case[1:])
    return found if found is None or isinstance(found, list) else [found]


def _faults(model, good, answers):
    """Returns None if the runtime alone does not take the model."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_AS, (_ADDRESS_SPACE, _ADDRESS_SPACE))
    for end in (*model.graph.input, *model.graph.output):
        for size in end.type.tensor_type.shape.dim:
            size.Clear()
    if (expected := _answer_alone(model, good)) is None:  # The op may be older than its test.
        model.ir_version = min(model.ir_version, _IR_VERSION_OF_ALL_RELEASES)
        model.opset_import[0].version = min(model.opset_import[0].version, _OPSET_OF_ALL_RELEASES)
        if (expected := _answer_alone(model, good)) is None:
            return None
    with tempfile.TemporaryDirectory() as scratch:
        onnx.save(model, path := Path(scratch, "model.onnx"))
        try:
            loaded = OnnxModel(path, Request(path, None, None, {"CMLNumThreads": "1"}, None))
        except NotImplementedError:  # A dtype that DJL lacks.
            return None
        except MalformedModelError as error:
            return [str(error)]
    predict = loaded.open_session(None)
    is_fixed = not re.match("Random|Bernoulli|Dropout", model.graph.node[0].op_type)

    def survive(feeds):
        for arrays in feeds:
            with contextlib.suppress(ValueError, MemoryError):
                predict(arrays, ())
        outputs = [output.array for output in predict(good, ())]
        if is_fixed and all(isinstance(x, np.ndarray) for x in expected):
            if all(map(np.array_equal, outputs, answers)):
                return
            np.testing.assert_equal(outputs, expected)

    if any(spec.dtype is None for spec in loaded.outputs):
        return None
    bad = dict(bad_feeds(good))
    if not (fault := isolated(survive, bad.values(), seconds=_SECONDS)):
        return []
    faults = ((label, isolated(survive, [feed], seconds=_SECONDS)) for label, feed in bad.items())
    faults = [(label, each) for label, each in faults if each] or [("all together", fault)]
    return [f"{label}: {each}" for label, each in faults if each != _TOO_LONG]


def _answer_alone(model, arrays):
    runtime = onnxruntime()
    runtime.set_default_logger_severity(4)
    options = runtime.SessionOptions()
    options.intra_op_num_threads = 1
    feeds = {x.name: array for x, array in zip(model.graph.input, arrays, strict=True)}
    try:
        return runtime.InferenceSession(model.SerializeToString(), options).run(None, feeds)
    except Exception:
        return None


def bad_feeds(good):
    for at, array in enumerate(good):
        changed = {}
        for axis, size in enumerate(array.shape):
            for other in {0, 1, size - 1, size + 1, size * 40} - {size, -1}:
                shape = (*array.shape[:axis], other, *array.shape[axis + 1 :])
                changed[f"of shape {shape}"] = np.resize(array, shape)
        if array.dtype.kind in "iu":
            limits = np.iinfo(array.dtype)
            values = [x for x in (0, -1, -100, 100, 30_000) if limits.min <= x <= limits.max]
            values += [limits.min, limits.max]
        else:
            values = [np.nan, np.inf, -1e30, 0, -1] if array.dtype.kind == "f" else []
        for value in values if array.size else ():
            changed[f"with {value}"] = array.copy()
            changed[f"with {value}"].flat[-1] = value
            changed[f"full of {value}"] = np.full_like(array, value)
        for label, bad in changed.items():
            yield f"input {at} {label}", [*good[:at], bad, *good[at + 1 :]]
    for axis in range(max((x.ndim for x in good), default=0)):
        cut = (*[slice(None)] * axis, slice(0))
        yield f"all empty along {axis}", [x[cut] if x.ndim > axis else x for x in good]
    if len(good) > 1 and all(x.dtype.kind == "i" for x in good):
        smallest = np.full_like(good[0], np.iinfo(good[0].dtype).min)
        yield "the smallest and -1", [smallest, *(np.full_like(x, -1) for x in good[1:])]


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
