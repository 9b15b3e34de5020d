"""Whole training steps beside DJL's PyTorch engine. Prints the rows of a Markdown table."""

import math
import re
import statistics
import sys

from measure import java

NETWORKS = {
    "mlp": "MLP 784-128-64-10, batch 32",
    "cnn": "Two blocks of convolution, batch norm, ReLU and pooling, on 32 x 3 x 32 x 32",
    "lstm": "LSTM of 64 over 28 steps, batch 32",
    "transformer": "Transformer encoder block of 128, on 16 x 32 tokens",
    "lenet": "LeNet-5, batch 64",
}
SECONDS = 2
HEAP = ("-Xms128m", "-Xmx128m", "-XX:+AlwaysPreTouch")


def measure(engine: str, network: str) -> tuple[float, float, float]:
    """Returns the second step's loss, the median step in ms, and the peak memory in MB."""
    command = java("bench.TrainingSteps", engine, network, SECONDS, engine=engine, flags=HEAP)
    found = dict(re.findall(r"(?m)^(\w+):?\s+([\d.]+)", command.output()))
    return float(found["loss"]), float(found["microseconds"]) / 1000, int(found["VmHWM"]) / 1024


def main(networks: list[str]) -> None:
    print(
        "| Step with Adam | ndbridge | PyTorch engine | Ratio | Target | Peak memory | PyTorch's |"
    )
    print("|---" * 7 + "|")
    ratios = []
    for network in networks:
        loss, time, memory = measure("NDBridge", network)
        their_loss, their_time, their_memory = measure("PyTorch", network)
        if not math.isclose(loss, their_loss, rel_tol=1e-3):
            raise AssertionError(f"{network}: the loss is {loss}, and PyTorch's {their_loss}")
        ratios.append(time / their_time)
        print(
            f"| {NETWORKS[network]} | {time:.3g} ms | {their_time:.3g} ms | {ratios[-1]:.2f} | 2 "
            f"| {memory:.0f} MB | {their_memory:.0f} MB |",
            flush=True,
        )
    print(f"| Geometric mean | | | {statistics.geometric_mean(ratios):.2f} | 1.2 | | |")


if __name__ == "__main__":
    main(sys.argv[1:] or list(NETWORKS))
