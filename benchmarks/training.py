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
    "resnet": "ResNet-20 on 32 x 3 x 28 x 28",
    "mobilenet": "MobileNetV2 on 8 x 3 x 64 x 64",
    "bert": "BERT of four blocks of 256 on 8 x 64 tokens",
    "gru": "Two GRU layers of 128 over 50 steps, batch 32",
}
SECONDS = 2
MOST_FOR_ONE, MOST_FOR_ALL = 1.1, 0.8
HEAP = ("-Xms128m", "-Xmx128m", "-XX:+AlwaysPreTouch", "-XX:MaxDirectMemorySize=1g")
# Adam's first step moves each weight by the sign of its gradient, which rounding may decide.
TOLERANCES = {"mobilenet": 2e-2}


def train(engine: str, network: str, default_threads: bool) -> tuple[float, float, float]:
    """Returns the median step in µs, the peak memory in MiB, and the second step's loss."""
    command = java(
        "bench.TrainingSteps",
        engine,
        network,
        SECONDS,
        engine=engine,
        flags=HEAP,
        default_threads=default_threads,
    )
    found = dict(re.findall(r"(?m)^(\w+):?\s+([\d.]+)", command.output()))
    return float(found["microseconds"]), int(found["VmHWM"]) / 1024, float(found["loss"])


def measure_on(default_threads: bool, pattern: str) -> list[Figure]:
    times, peaks = [], []
    threads = ", default threads" if default_threads else ""
    for network, name in NETWORKS.items():
        if pattern in (work := name + threads):
            runs = [
                [train(engine, network, default_threads) for engine in ("NDBridge", "PyTorch")]
                for _ in range(ROUNDS)
            ]
            ours, theirs = map(min, zip(*runs, strict=True))
            check_same(work, ours[2], theirs[2], TOLERANCES.get(network, 1e-3))
            times.append(Figure(work, ours[0], "PyTorch engine", theirs[0], MOST_FOR_ONE))
            peak = f"Peak memory, {work}"
            peaks.append(Figure(peak, ours[1], "PyTorch engine", theirs[1], unit="MiB"))
    if not times:
        return []
    mean = geometric_mean(f"Geometric mean of {len(times)} steps{threads}", times, MOST_FOR_ALL)
    return [*times, mean, *([] if default_threads else peaks)]


def measure(pattern: str) -> list[Figure]:
    return measure_on(False, pattern) + measure_on(True, pattern)
