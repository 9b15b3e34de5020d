"""Paddle and ONNX models: one prediction beside other runtimes, and a model in a server."""

import dataclasses
import json
import sys

from figures import Figure, geometric_mean
from measure import HEAP, java, jmh
from rounds import ROUNDS, Pair, compare

from support import ROOT, models, output_of, run

PEERS = ("OpenVINO", "ONNX Runtime")
BESIDE_ONE_THREAD = {
    "alone": ("OCR, 1 caller with default options", 1),
    "shared": ("OCR, 2 callers that share a Predictor", 1 / 1.8),
    "own": ("OCR, 2 callers with a Predictor each", 1 / 1.8),
    "models": ("OCR, 2 callers with a model each", 1 / 1.8),
    "fresh": ("OCR, 1 thread and a new Predictor for each request", 1.02),
}
BESIDE_A_LIMIT = {
    "beside": ("Add 16 floats beside a running model, 99th percentile", 5000, "µs"),
    "twenty": ("Memory for 20 Predictors of OCR, all in use", 300, "MB"),
    "closed": ("Memory kept after closing that model", 30, "MB"),
}


def serving() -> list[Figure]:
    lines = java("bench.Serving", flags=HEAP).output().splitlines()
    found = {name: float(figure) for name, figure in map(str.split, lines)}
    return [
        *(
            Figure(work, found[name], "1 thread", found["one"], target)
            for name, (work, target) in BESIDE_ONE_THREAD.items()
        ),
        *(
            Figure(work, found[name], "the limit", limit, 1, unit)
            for name, (work, limit, unit) in BESIDE_A_LIMIT.items()
        ),
    ]


def runtimes(*arguments: str) -> object:
    script = ROOT / "benchmarks" / "runtimes.py"
    return json.loads(output_of(run(sys.executable, script, *arguments, timeout=1200)))


def beside_peers(pattern: str) -> list[Figure]:
    """A Paddle model counts as that, and not as the .onnx file that the peers get."""
    counted, others = [], []
    for work, times in runtimes("speed", pattern).items():
        peer = min(PEERS, key=times.get)
        counted.append(Figure(work, times.get("paddle", times["onnx"]), peer, times[peer], 1.1))
        if "paddle" in times and work.startswith("PP-OCR"):
            others.append(Figure(f"{work}, as .onnx", times["onnx"], peer, times[peer], 1.1))
    if not counted:
        return []
    mean = geometric_mean(f"Geometric mean of those {len(counted)}", counted, 0.95)
    return [*counted, dataclasses.replace(mean, peer_name="the faster peer"), *others]


def lifetime() -> list[Figure]:
    load, (_, second, _, last) = min(runtimes("load") for _ in range(ROUNDS)), runtimes("shapes")
    return [
        Figure("Load PP-OCRv4 recognition, with its imports", load, "the limit", 1e6, 1),
        Figure("10,000 shapes of OCR, last quarter", last, "second quarter", second, 1.05, "MiB"),
    ]


def measure(pattern: str) -> list[Figure]:
    models.fetch_ocr()
    ocr, worker = (jmh("Models.predict", workers=count) for count in (0, 1))
    return [
        *beside_peers(pattern),
        *compare([Pair("OCR in a worker", worker, "in process", ocr, 1.1)], pattern),
        *(serving() if pattern in "threads" else []),
        *(lifetime() if pattern in "lifetime" else []),
    ]
