"""Runs each ONNX op as a tuned model does: `python -m sweep.onnx_tuning [PATTERN]`, in tests.

The models are the ONNX project's own tests of its ops. Each must give ONNX Runtime's answer, and a
gradient that its own differences bear out. It must refuse a bad input, or answer as that runtime.
"""

import collections
import re
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import onnx
from onnx.backend.test.case.node import collect_testcases

from ndbridge.errors import GradientError, MalformedModelError
from ndbridge.models.interface import Request
from ndbridge.models.onnx.model import OnnxModel
from ndbridge.models.tuning import onnx as tuning
from ndbridge.programs.running.functions import FUNCTIONS
from sweep.forks import attempt
from sweep.onnx_ops import bad_feeds
from sweep.slopes import seed
from sweep.tuned import Tuned

_RANDOM = "Random|Bernoulli|training_dropout"
# Their inputs lie at many kinks at once, or are too large for a small step to change them.
_WITHOUT_DIFFERENCES = "deform_conv_with_padding|l2normalization_axis_0|large_number|zero_variance"


def main(pattern=""):
    warnings.simplefilter("ignore")
    counts = collections.Counter()
    for case in collect_testcases():
        arrays, ops = case.data_sets[0][0], {node.op_type for node in case.model.graph.node}
        is_plain = all(isinstance(x, np.ndarray | np.generic) for x in arrays)
        is_chosen = re.search(pattern, case.name) and not re.search(_RANDOM, f"{ops} {case.name}")
        if is_plain and is_chosen and not ops.isdisjoint(FUNCTIONS):
            found = attempt(_check, case.name, case.model, list(map(np.array, arrays)))
            counts["skipped" if found is None else "wrong" if found else "right"] += 1
            for fault in found[:3] if isinstance(found, list) else filter(None, [found]):
                print(f"WRONG: {case.name}: {fault}", flush=True)
    print(f"onnx: {counts['right']} right, {counts['wrong']} wrong, {counts['skipped']} skipped")
    return int(bool(counts["wrong"]) or not counts["right"])


def _check(name, model, good):
    """Returns the faults, or None if ONNX Runtime does not run the model."""
    for end in (*model.graph.input, *model.graph.output):
        for size in end.type.tensor_type.shape.dim:
            size.Clear()
    with tempfile.TemporaryDirectory() as scratch:
        onnx.save(model, path := Path(scratch, "model.onnx"))
        try:
            pair = Pair(path)
            pair.expected(good)
        except (MalformedModelError, NotImplementedError, ValueError, TypeError):
            return None
    faults = {"the answer": pair.answer_fault(good)}
    if not faults["the answer"] and not re.search(_WITHOUT_DIFFERENCES, name):
        faults["the gradient"] = pair.gradient_fault(good)
    for label, bad in bad_feeds(good) if len(model.graph.node) == 1 else ():
        if "shape" in label or "empty" in label:
            faults[label] = pair.answer_fault(bad, may_refuse=True)
    return [f"{label}: {fault}" for label, fault in faults.items() if fault]


class Pair:
    """One file, as it is compiled and as it is tuned."""

    def __init__(self, path):
        request = Request(path, None, None, {"CMLNumThreads": "1"}, None)
        self._predict = OnnxModel(path, request).open_session(None)
        self.tuned = Tuned(tuning.read(path))

    def expected(self, arrays):
        return [output.array for output in self._predict(arrays, ())]

    def answer_fault(self, arrays, *, may_refuse=False):
        """Returns how the answer differs from ONNX Runtime's, if it does."""
        is_empty = not all(array.size for array in arrays)
        try:
            actual = self.tuned.run(arrays)
        except ValueError as error:
            return None if may_refuse else f"refused: {error}"
        try:
            expected = self.expected(arrays)
        except ValueError as error:
            return None if is_empty else f"it answers, where ONNX Runtime says {error}"
        for ours, theirs in zip(actual, expected, strict=True):
            if is_empty and not (ours.size and theirs.size):
                continue
            if (ours.shape, ours.dtype) != (theirs.shape, theirs.dtype):
                return f"it gives {ours.dtype}{ours.shape}, not {theirs.dtype}{theirs.shape}"
            if ours.dtype.kind in "fV":
                tolerance = 1e-4 if ours.itemsize > 2 else 1e-2
                ours, theirs = ours.astype("f8"), theirs.astype("f8")
                scale = np.abs(theirs[np.isfinite(theirs)]).max(initial=1e-2)
                is_right = np.isclose(ours, theirs, tolerance, tolerance * scale, equal_nan=True)
            else:
                is_right = np.asarray(ours == theirs)
            if not is_right.all() and not is_empty:
                return f"it gives {ours[~is_right][:4]}, not {theirs[~is_right][:4]}"
        return None

    def gradient_fault(self, arrays):
        """Holds each input's gradient to ONNX Runtime's differences, along a random direction."""
        try:
            gradients = self.tuned.gradients(arrays)
        except GradientError:
            return None
        random = np.random.default_rng(0)
        for at, array in enumerate(arrays):
            if array.dtype in ("f4", "f8") and np.any(gradients[at]):
                direction = random.normal(size=array.shape)
                ours = np.sum(gradients[at] * direction)
                slopes = [self._slopes(arrays, at, direction, step) for step in (1e-2, 1e-3)]
                slack = 0.02 * np.sum(np.abs(gradients[at] * direction)) / np.sqrt(array.size)
                low, high = np.min(slopes) - slack - 1e-3, np.max(slopes) + slack + 1e-3
                if ours < low or ours > high or (np.isnan(ours) and np.isfinite(slopes).all()):
                    return f"that of input {at} gives a slope of {ours}, not one of {slopes}"
        return None

    def _slopes(self, arrays, at, direction, step):
        """Returns the slope on either side, which differ at a kink."""

        def loss(shift):
            moved = np.asarray(arrays[at] + shift * direction, arrays[at].dtype)
            outputs = self.expected([*arrays[:at], moved, *arrays[at + 1 :]])
            return sum(np.sum(y * seed(y.shape)) for y in outputs if y.dtype.kind == "f")

        before, here, after = map(loss, (-step, 0, step))
        return (here - before) / step, (after - here) / step


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
