"""Predicts on four threads with ever-new shapes, while another loads, fails and closes models.

Usage: python tests/paddle_stress.py PREDICTIONS
With --shared-context, predictors share Paddle's own device context, and the process should crash.
"""

import argparse
import itertools
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from ndbridge.models import loading
from ndbridge.models.interface import Request
from ndbridge.models.paddle import native
from ndbridge.system.memory import resident_bytes
from support import models

THREADS = 4
RUNS_FOR_A_SHAPE = 8
MOST_GROWTH = 60e6


def load(folder):
    request = Request(folder, None, None, {"predictors": str(THREADS)}, None)
    return loading.load(request).runner.open_session(None)


def check(session, random, shape):
    image = random.random(shape, np.float32) - 0.5
    (output,) = session([image], [()])
    np.testing.assert_allclose(output.array, models.convolved(image), atol=1e-5)


def predict(sessions, count, seed, sizes):
    random = np.random.default_rng(seed)
    for number in range(count):
        if number % RUNS_FOR_A_SHAPE == 0:
            session = sessions[random.integers(len(sessions))]
            shape = (random.integers(1, 4), 3, *random.integers(3, 40, 2))
            sizes.append(resident_bytes())
        check(session, random, shape)


def disturb(folders, done):
    random = np.random.default_rng(THREADS)
    for count, folder in enumerate(itertools.cycle(folders)):
        session = load(folder)
        try:
            session([np.ones((1, 5, 4, 4), np.float32)], [()])
        except ValueError:
            check(session, random, (1, 3, 5, 5))
        else:
            raise AssertionError("a picture of five channels was accepted")
        del session
        if done.wait(0.05):
            return count + 1
    return None


def stress(zoo, predictions):
    folders = [zoo / name / "conv" for name in ("json", "pdmodel")]
    sessions, done, sizes = list(map(load, folders)), threading.Event(), []
    with ThreadPoolExecutor(THREADS + 1) as pool:
        loads = pool.submit(disturb, folders, done)
        try:
            share = predictions // THREADS
            list(pool.map(lambda seed: predict(sessions, share, seed, sizes), range(THREADS)))
        finally:
            done.set()
    quarters = [np.median(part) for part in np.array_split(sizes, 4)]
    megabytes = ", ".join(f"{size / 1e6:.0f}" for size in quarters)
    print(
        f"{predictions} right predictions beside {loads.result()} loads; MB by quarter: {megabytes}"
    )
    if predictions >= 50_000:  # Before that, oneDNN's own cache is still filling.
        assert quarters[3] - quarters[1] < MOST_GROWTH


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("predictions", type=int)
    parser.add_argument("zoo", nargs="?", type=Path, help="the models of support/models.py")
    parser.add_argument("--shared-context", action="store_true")
    args = parser.parse_args()
    if args.shared_context:
        native.EntryPoints.enter_context = lambda self: None
    with tempfile.TemporaryDirectory() as scratch:
        stress(args.zoo or models.export_all(Path(scratch)), args.predictions)


if __name__ == "__main__":
    main()
