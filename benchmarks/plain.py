"""The limit: the same work in plain Python. Prints its result and its iterations as JMH does."""

import sys
import time
from collections.abc import Callable

import numpy as np


def ramp(*shape: int) -> np.ndarray:
    return np.linspace(0, 1, np.prod(shape)).astype(np.float32).reshape(shape)


def op(name: str) -> tuple[Callable[[], np.ndarray], float]:
    x = ramp(1024, 1024) if name == "matMul" else ramp(16 if name == "addSmall" else 1_000_000)
    y, add = x.copy(), np.add
    others = {"expMillion": lambda: np.exp(x), "sumMillion": x.sum, "matMul": lambda: x @ x}
    work = others.get(name, lambda: add(x, y))
    return work, work().mean(dtype=float)


def main(name: str, seconds: str, iterations: str) -> None:
    work, result = op(name)
    print("result", result)
    count = 1
    for number in range(-4, int(iterations)):
        start = time.perf_counter()
        for _ in range(count):
            work()
        each = (time.perf_counter() - start) / count
        count = max(1, round(float(seconds) / each))
        if number >= 0:
            print(f"Iteration {number + 1}: {each * 1e6:.4f} us/op")


if __name__ == "__main__":
    main(*sys.argv[1:])
