"""Holds one exported case to eager Paddle's answers: as it is compiled, or as it is tuned."""

import collections
import pickle
import re
import resource
from typing import NamedTuple

import numpy as np

from ndbridge.models.interface import Request
from ndbridge.models.onnx.session import GraphSession
from ndbridge.models.paddle import reading
from ndbridge.models.paddle.files import ModelFiles, find_program
from ndbridge.models.tuning import paddle
from ndbridge.programs.paddle.translation import translate
from sweep import differences
from sweep.forks import isolated
from sweep.slopes import sample
from sweep.tuned import Tuned

_ADDRESS_SPACE = 12 << 30
_SECONDS_FOR_A_BAD_INPUT = 20
_WEIGHTS_OF_A_NETWORK = 40
_NUDGES = 12


class Report(NamedTuple):
    counts: collections.Counter
    remarks: list[str]
    reached: set[str]


def case(engine, folder):
    record = pickle.loads((folder / "case.pickle").read_bytes())
    name = record["name"]
    if "skipped" not in record and "good" not in record:
        twin = folder.parents[2] / "json" / folder.parent.name / folder.name / "case.pickle"
        record = pickle.loads(twin.read_bytes())
    if "skipped" in record:
        return Report(
            collections.Counter(skipped=1), [f"skipped: {name}: {record['skipped']}"], set()
        )
    found = isolated(_faults, engine, folder, record)
    faults, reached = found if type(found) is tuple else ([found], set())
    counts = {
        "wrong" if faults else "right": 1,
        "good": len(record["good"]),
        "bad": len(record["bad"]),
    }
    return Report(collections.Counter(counts), [f"WRONG: {name}: {x}" for x in faults[:3]], reached)


def _faults(engine, folder, record):
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_AS, (_ADDRESS_SPACE, _ADDRESS_SPACE))
    request = Request(folder, None, None, {"CMLNumThreads": "1"}, None)
    files = ModelFiles.of(find_program(request))
    program = reading.read_program(files)
    if engine == "tuned":
        session = Tuned(paddle.read(files.program))
    else:
        graph = translate(program, reading.read_parameters(files, program))
        session = GraphSession(graph, reading.specs(program.inputs.items()), request)
    ops = list(program.block.walk())
    judge = _Judge(session, record, {op.saved_as for op in ops})
    answered = [run for run in record["good"] if isinstance(run[2], list)]
    assert answered, f"eager Paddle took none of the inputs: {record['good'][0][2]}"
    faults = [(run[0], judge.fault(*run, may_refuse=False)) for run in record["good"]]
    for run in record["bad"]:
        fault = isolated(judge.fault_then_good, run, answered[0], seconds=_SECONDS_FOR_A_BAD_INPUT)
        faults.append((run[0], fault))
    for run in record["slopes"] if engine == "tuned" else ():
        faults.append((f"the gradient for {run[0]}", judge.gradient_fault(*run)))
    reached = {op.name for op in ops}
    reached |= set() if files.is_json else {f"{op.saved_as} of a .pdmodel" for op in ops}
    return [f"{label}: {fault}" for label, fault in faults if fault], reached


class _Judge(NamedTuple):
    session: GraphSession | Tuned
    record: dict
    ops: set[str]

    def fault_then_good(self, bad, good):
        return self.fault(*bad, may_refuse=True) or self.fault(*good, may_refuse=False)

    def fault(self, label, arrays, expected, *, may_refuse):
        """Returns what is wrong with the engine's answer to one input, if anything is."""
        is_empty = not all(array.size for array in arrays)
        try:
            actual = self.session.run(arrays)
        except MemoryError:
            return "it runs out of memory" if isinstance(expected, list) else None
        except ValueError as error:
            culprit = re.search(r"its (\w+) fails", str(error))
            if not culprit or culprit[1] not in self.ops:
                return f"its error names no op of the model: {error}"
            if may_refuse or not isinstance(expected, list) or "too small" in str(error):
                return None
            return None if differences.is_known(self.record["name"], label) else f"refused: {error}"
        if differences.is_known(self.record["name"], label):
            return None
        if not isinstance(expected, list):
            # Paddle fails on many an empty tensor for which there is a plain answer.
            return None if is_empty else f"it answers, where Paddle gives {str(expected)[-150:]}"
        if len(actual) != len(expected):
            return f"it has {len(actual)} outputs, not {len(expected)}"
        pairs = [pair for pair in zip(actual, expected, strict=True) if any(x.size for x in pair)]
        pairs = pairs if is_empty else zip(actual, expected, strict=True)
        meets_nan = bool(re.search(differences.MEETS_NAN, f"{self.record['name']} {label}"))
        return next(filter(None, (self._difference(*pair, meets_nan) for pair in pairs)), None)

    def gradient_fault(self, label, arrays, expected):
        """Returns what is wrong with the gradients. Paddle may have none, which is no fault."""
        if not isinstance(expected, dict) or differences.is_known(self.record["name"], "gradient"):
            return None
        fault = self._gradient_difference(label, arrays, expected)
        if fault and len(expected) > _WEIGHTS_OF_A_NETWORK:
            # An element within rounding of a kink is on either side, as the last digits decide.
            nudged = (_nudged(arrays, seed) for seed in range(_NUDGES))
            if any(not self._gradient_difference(label, each, expected) for each in nudged):
                return None
        return fault

    def _gradient_difference(self, label, arrays, expected):
        found = self.session.gradients(arrays)
        # A gradient that is zero but for rounding has no scale of its own.
        floor = 1e-2 * max((_scale(x) for x in expected.values()), default=0)
        # In a whole network, rounding puts some element on the other side of a kink.
        tolerance = 10 * self.record["tolerance"] if len(expected) > _WEIGHTS_OF_A_NETWORK else 0
        for key, theirs in expected.items():
            if key in found:
                ours = np.where(np.isfinite(theirs), sample(found[key]), theirs)
                if label.endswith("ties"):  # Each library has its own choice at a kink.
                    ours = np.where(np.isfinite(ours), theirs, ours)
                if fault := self._difference(ours, theirs, False, max(floor, 1e-2), tolerance):
                    return f"of {key}: {fault}"
            elif theirs.any():
                return f"the weight {key} does not learn"
        return None

    def _difference(self, ours, theirs, meets_nan, floor=0, tolerance=0):
        if (ours.shape, ours.dtype) != (theirs.shape, theirs.dtype):
            return f"it gives {ours.dtype}{ours.shape}, not {theirs.dtype}{theirs.shape}"
        is_right = ours == theirs
        if theirs.dtype.kind == "f":
            tolerance = max(tolerance, self.record["tolerance"], np.finfo(theirs.dtype).eps)
            scale = max(_scale(theirs), floor)
            is_right = np.isclose(ours, theirs, tolerance, tolerance * scale, equal_nan=True)
            is_right |= np.isnan(ours) & meets_nan
        if is_right.all():
            return None
        wrong, right = ours[~is_right], theirs[~is_right]
        return f"{wrong.size} of {ours.size} are {wrong[:4]}, not {right[:4]}"


def _nudged(arrays, seed):
    """Returns the inputs with each float changed in about its sixth digit."""
    random = np.random.default_rng(seed)
    return [
        (x * random.normal(1, 1e-6, x.shape)).astype(x.dtype) if x.dtype.kind == "f" else x
        for x in arrays
    ]


def _scale(values):
    return np.abs(values[np.isfinite(values)]).max(initial=0)
