"""Paddle models: one prediction beside plain Python, and a model in a server."""

from figures import Figure
from measure import HEAP, java, jmh, python
from rounds import Pair, compare

from support import models

BESIDE_ONE_THREAD = {
    "shared": ("OCR, 2 threads that share a Predictor", 1 / 1.8),
    "own": ("OCR, 2 threads with a Predictor each", 1 / 1.8),
    "models": ("OCR, 2 threads with a model each", 1 / 1.8),
    "fresh": ("OCR, a new Predictor for each request", 1.02),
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


def measure(pattern: str) -> list[Figure]:
    models.fetch_ocr()
    ocr, resnet = (jmh("Models.predict", name=name) for name in ("ocr/rec", "resnet18"))
    driven, worker = python("driven", "resnet18"), jmh("Models.predict", name="ocr/rec", workers=1)
    pairs = [
        Pair("ResNet-18", resnet, "plain Python", python("paddle", "resnet18"), 1.02),
        Pair("OCR recognition", ocr, "plain Python", python("paddle", "ocr/rec"), 1.02),
        Pair("ResNet-18 driven from Python", driven, "from Java", resnet, 1.05),
        Pair("OCR in a worker", worker, "in process", ocr, 1.1),
    ]
    return compare(pairs, pattern) + (serving() if pattern in "threads" else [])
