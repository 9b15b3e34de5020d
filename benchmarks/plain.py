"""The limit: the same work in plain Python. Prints its result and its iterations as JMH does."""

import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

SHAPES = {"resnet18": (1, 3, 224, 224), "ocr/rec": (1, 3, 48, 320)}


def ramp(*shape: int) -> np.ndarray:
    return np.linspace(0, 1, np.prod(shape)).astype(np.float32).reshape(shape)


def op(name: str) -> tuple[Callable[[], np.ndarray], float]:
    x = ramp(1024, 1024) if name == "matMul" else ramp(16 if name == "addSmall" else 1_000_000)
    y, add = x.copy(), np.add
    others = {"expMillion": lambda: np.exp(x), "sumMillion": x.sum, "matMul": lambda: x @ x}
    work = others.get(name, lambda: add(x, y))
    return work, work().mean(dtype=float)


def paddle(name: str) -> tuple[Callable[[], np.ndarray], float]:
    """Runs a predictor as Paddle's manual does, with the settings that ndbridge gives it."""
    from paddle import inference

    folder = Path("build/models", name)
    program = next(path for path in folder.iterdir() if path.suffix in (".json", ".pdmodel"))
    config = inference.Config(str(program), str(folder / "inference.pdiparams"))
    config.enable_onednn()
    config.set_onednn_cache_capacity(16)
    config.disable_glog_info()
    predictor, x = inference.create_predictor(config), ramp(*SHAPES[name])
    feed = predictor.get_input_handle(predictor.get_input_names()[0])
    fetch = predictor.get_output_handle(predictor.get_output_names()[0])

    def work() -> np.ndarray:
        feed.copy_from_cpu(x)
        predictor.run()
        return fetch.copy_to_cpu()

    return work, work().flat[0]


def driven(name: str) -> tuple[Callable[[], np.ndarray], float]:
    import ndbridge

    model, x = ndbridge.load_model(Path("build/models", name)), ramp(*SHAPES[name])
    return lambda: model.predict(x), model.predict(x).flat[0]


def main(kind: str, name: str, seconds: str, iterations: str) -> None:
    work, result = {"op": op, "paddle": paddle, "driven": driven}[kind](name)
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
