"""Exports cases, each with eager Paddle's answers: `python -m sweep.export FOLDER GROUP PATTERN`.

The Paddle that this imports decides the format. It does not import ndbridge.
"""

import gc
import hashlib
import importlib
import os
import pickle
import re
import resource
import shutil
import sys
import warnings
from pathlib import Path

import numpy as np
import paddle

from sweep.case import IS_PADDLE_2, LayerCase
from sweep.forks import Crash, attempt, isolated
from sweep.slopes import sample, seed

# A bad input may ask Paddle for any amount of memory or time.
_ADDRESS_SPACE = 12 << 30
_SECONDS_FOR_A_BAD_INPUT = 10


def main(folder, group, pattern):
    warnings.simplefilter("ignore")
    paddle.disable_signal_handler()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_AS, (_ADDRESS_SPACE, _ADDRESS_SPACE))
    if not pattern:
        shutil.rmtree(folder, ignore_errors=True)
    for case in importlib.import_module(f"sweep.cases.{group}").cases():
        if re.search(pattern, case.name):
            target = Path(folder, hashlib.sha256(case.name.encode()).hexdigest()[:12])
            shutil.rmtree(target, ignore_errors=True)
            target.mkdir(parents=True)
            record = isolated(export, case, target)
            record = record if isinstance(record, dict) else {"skipped": str(record)}
            record |= {"name": case.name, "tolerance": case.tolerance}
            (target / "case.pickle").write_bytes(pickle.dumps(record))


def export(case, target):
    """Returns each run as its label, its inputs, and Paddle's outputs, error or crash."""
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    eager = case.export(str(target / "inference"))
    if IS_PADDLE_2 and not isinstance(case, LayerCase):
        return {}  # Its weights are the same in Paddle 3, whose answers then count.
    gc.collect()  # A child would crash as it freed the executor, whose threads it lacks.

    def answer(arrays):
        with paddle.no_grad():
            outputs = paddle.utils.flatten(eager(*map(paddle.to_tensor, arrays)))
        return [np.array(x.numpy()) for x in outputs]

    def apart(feeds, **limit):
        return [(label, arrays, isolated(answer, arrays, **limit)) for label, arrays in feeds]

    def together():
        return [(label, arrays, attempt(answer, arrays)) for label, arrays in case.good_feeds()]

    good = isolated(together)
    feeds = [run[:2] for run in good if isinstance(run[2], list)] if isinstance(good, list) else []
    feeds = [feed for feed in feeds if all(x.size for x in feed[1])]
    feeds = feeds[:1] + [feed for feed in feeds[1:] if feed[0].endswith("ties")]
    bad = case.bad_feeds() if case.tries_bad_inputs else ()
    return {
        "good": apart(case.good_feeds()) if isinstance(good, Crash) else good,
        "bad": apart(bad, seconds=_SECONDS_FOR_A_BAD_INPUT),
        "slopes": [(*feed, isolated(_slopes, case, eager, feed[1])) for feed in feeds],
    }


def _slopes(case, eager, arrays):
    """Returns samples of the gradients: an input's under its number, and those of the weights."""
    tensors = [paddle.to_tensor(x, stop_gradient=x.dtype.kind != "f") for x in arrays]
    result, weights = case.run_to_learn(eager, tensors)
    outputs = [y for y in paddle.utils.flatten(result) if not y.stop_gradient and y.size]
    outputs = [y for y in outputs if y.is_floating_point()]
    sum((y.astype("float64") * paddle.to_tensor(seed(y.shape))).sum() for y in outputs).backward()
    sources = {**dict(enumerate(tensors)), **weights}
    return {key: sample(x.grad.numpy()) for key, x in sources.items() if x.grad is not None}


if __name__ == "__main__":
    main(*sys.argv[1:])
