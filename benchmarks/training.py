"""Whole training steps with Adam, beside DJL's PyTorch engine."""

import re

from figures import Figure, check_same, geometric_mean
from measure import java
from rounds import ROUNDS

NETWORKS = {
    "mlp": "MLP 784-128-64-10, batch 32",
    "cnn": "Two convolution blocks on 32 x 3 x 32 x 32",
    "lstm": "LSTM of 64 over 28 steps, batch 32",
    "transformer": "Transformer block of 128 on 16 x 32 tokens",
    "lenet": "LeNet-5, batch 64",
}
SECONDS = 2
MOST_FOR_ONE, MOST_FOR_ALL = 2, 1.2
HEAP = ("-Xms128m", "-Xmx128m", "-XX:+AlwaysPreTouch")


def train(engine: str, network: str) -> tuple[float, float, float]:
    """Returns the median step in µs, the peak memory in MiB, and the second step's loss."""
    command = java("bench.TrainingSteps", engine, network, SECONDS, engine=engine, flags=HEAP)
    found = dict(re.findall(r"(?m)^(\w+):?\s+([\d.]+)", command.output()))
    return float(found["microseconds"]), int(found["VmHWM"]) / 1024, float(found["loss"])


def measure(pattern: str) -> list[Figure]:
    times, peaks = [], []
    for network, work in NETWORKS.items():
        if pattern in work:
            runs = [(train("NDBridge", network), train("PyTorch", network)) for _ in range(ROUNDS)]
            ours, theirs = map(min, zip(*runs, strict=True))
            check_same(work, ours[2], theirs[2], 1e-3)
            times.append(Figure(work, ours[0], "PyTorch engine", theirs[0], MOST_FOR_ONE))
            peak = f"Peak memory, {work}"
            peaks.append(Figure(peak, ours[1], "PyTorch engine", theirs[1], unit="MiB"))
    mean = geometric_mean(f"Geometric mean of {len(times)} steps", times, MOST_FOR_ALL)
    return [*times, mean, *peaks]
