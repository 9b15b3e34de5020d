"""Times models on ndbridge, ONNX Runtime and OpenVINO, which take turns in this one process.

Usage: runtimes.py speed [PART_OF_A_NAME] | load | shapes. Prints JSON.
"""

import itertools
import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

import ndbridge
from ndbridge.jvm.driving.interop import java
from ndbridge.system.memory import resident_bytes
from support import RESNET, ROOT, models, output_of, packages, python_command, run

SECONDS, LEAST_TURNS = 8, 5
MOBILENET = ROOT / "build" / "models" / "mobilenet_v3"
PAGE, LINE, PHOTO = (1, 3, 736, 960), (1, 3, 48, 320), (1, 3, 224, 224)
WIDTHS = [(1, 3, 48, width) for width in range(100, 700, 20)]
EXPORT = """
    import sys, paddle
    network = paddle.vision.models.mobilenet_v3_large()
    network.eval()
    paddle.jit.save(network, sys.argv[1], [paddle.static.InputSpec([-1, 3, 224, 224])])
"""

Predict = Callable[[np.ndarray], np.ndarray]


class Side(NamedTuple):
    predict: Predict
    seconds: Callable[[np.ndarray], float]


def works() -> dict[str, tuple[Path | None, Path, list[tuple[int, ...]]]]:
    """Returns each work's Paddle model if it has one, its .onnx file, and its inputs' shapes."""
    ocr, files = models.fetch_ocr(), models.fetch_onnx_ocr()
    if not MOBILENET.exists():
        output_of(run(*python_command(EXPORT, MOBILENET / "inference")))
    return {
        "PP-OCRv4 detection": (ocr / "det", files["v4 det"], [PAGE]),
        "PP-OCRv4 recognition": (ocr / "rec", files["v4 rec"], [LINE]),
        "PP-OCRv4 angle": (ocr / "cls", files["v4 cls"], [(1, 3, 48, 192)]),
        "PP-OCRv4 recognition, 30 widths": (ocr / "rec", files["v4 rec"], WIDTHS),
        "ResNet-18": (RESNET, for_peers(RESNET), [PHOTO]),
        "MobileNetV3": (MOBILENET, for_peers(MOBILENET), [PHOTO]),
        "PP-OCRv6 detection": (None, files["v6 det"], [PAGE]),
        "PP-OCRv6 recognition": (None, files["v6 rec"], [LINE]),
    }


def for_peers(folder: Path) -> Path:
    """Neither peer reads a .json. They get its translation, with fixed sizes and no rewrite."""
    import onnx

    from ndbridge.models.paddle import reading
    from ndbridge.models.paddle.files import ModelFiles
    from ndbridge.programs import onnx_format
    from ndbridge.programs.paddle.translation import translate

    files, target = ModelFiles.of(folder / "inference.json"), folder.with_suffix(".onnx")
    program = reading.read_program(files)
    content, weights = onnx_format.write(
        translate(program, reading.read_parameters(files, program))
    )
    model = onnx.load_model_from_string(content)
    for tensor in model.graph.initializer:
        if tensor.name in weights:
            tensor.CopyFrom(onnx.numpy_helper.from_array(weights[tensor.name], tensor.name))
    for size, value in zip(model.graph.input[0].type.tensor_type.shape.dim, PHOTO, strict=True):
        size.dim_value = value
    onnx.save(model, target)
    return target


def ours(path: Path) -> Side:
    """Java calls the model, and reads its own clock."""
    caller, buffers = java("bench.Caller")(str(path)), {}

    def arguments(x: np.ndarray) -> tuple[object, object]:
        if x.shape not in buffers:
            order = java("java.nio.ByteOrder").nativeOrder()
            buffer = java("java.nio.ByteBuffer").allocateDirect(x.nbytes).order(order)
            np.frombuffer(buffer, x.dtype)[:] = x.ravel()
            buffers[x.shape] = buffer, java("ai.djl.ndarray.types.Shape")(*x.shape)
        return buffers[x.shape]

    return Side(lambda x: caller.answer(*arguments(x)), lambda x: caller.time(*arguments(x)) / 1e9)


def timed(predict: Predict) -> Side:
    def seconds(x: np.ndarray) -> float:
        start = time.perf_counter()
        predict(x)
        return time.perf_counter() - start

    return Side(predict, seconds)


def onnx_runtime(path: Path) -> Predict:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options)
    name = session.get_inputs()[0].name
    return lambda x: session.run(None, {name: x})[0]


def openvino(path: Path) -> Predict:
    # Without its dependencies, as one of them sends telemetry when it is imported.
    sys.path.append(str(packages.fetch("openvino", "openvino")))
    import openvino

    settings = {"INFERENCE_NUM_THREADS": 1, "INFERENCE_PRECISION_HINT": "f32"}
    request = openvino.Core().compile_model(path, "CPU", settings).create_infer_request()
    return lambda x: request.infer([x], share_inputs=True)[0]


def speed(pattern: str = "") -> dict[str, dict[str, float]]:
    ndbridge.start_jvm([ROOT / "build" / "benchmarks" / "classes"])
    found = {}
    for name, (paddle, onnx, shapes) in works().items():
        if pattern in name:
            sides = {"ONNX Runtime": timed(onnx_runtime(onnx)), "OpenVINO": timed(openvino(onnx))}
            sides |= {"paddle": ours(paddle)} if paddle else {}
            found[name] = _fastest(sides | {"onnx": ours(onnx)}, shapes)
    return found


def _fastest(sides: dict[str, Side], shapes: list[tuple[int, ...]]) -> dict[str, float]:
    """Returns microseconds for one input: the mean over the inputs of each one's fastest run."""
    inputs = [np.random.default_rng(0).random(shape, "f4") for shape in shapes]
    answers = [np.ravel(side.predict(inputs[0])) for side in sides.values()]
    for answer in answers:
        np.testing.assert_allclose(answer, answers[0], 1e-3, 1e-3)
    best, end = {name: np.full(len(inputs), np.inf) for name in sides}, time.time() + SECONDS
    # A side runs twice in its turn, so that it also meets caches that are its own.
    runs = list(enumerate(inputs)) * (2 if len(inputs) == 1 else 1)
    for turn in itertools.count():
        if turn >= LEAST_TURNS and time.time() > end:
            break
        for name, side in sides.items():
            for at, x in runs:
                best[name][at] = min(best[name][at], side.seconds(x))
    return {name: 1e6 * times.mean() for name, times in best.items()}


def load() -> float:
    """Returns the microseconds of a process's first load, its imports included."""
    folder = models.fetch_ocr() / "rec"
    ndbridge.start_jvm()
    start = time.perf_counter()
    ndbridge.load_model(folder)
    return 1e6 * (time.perf_counter() - start)


def shapes() -> list[float]:
    """Returns the MiB after each quarter of 10,000 inputs, each of a shape of its own."""
    sizes = np.random.default_rng(0).permutation([*itertools.product(range(17, 49), range(8, 321))])
    found = []
    with ndbridge.load_model(models.fetch_ocr() / "rec") as model:
        for quarter in np.split(sizes[:10_000], 4):
            for height, width in quarter:
                model.predict(np.ones((1, 3, height, width), "f4"))
            found.append(resident_bytes() / 2**20)
    return found


if __name__ == "__main__":
    kind, *arguments = sys.argv[1:]
    if kind == "shapes":  # Or the heap's own growth would be measured.
        ndbridge.start_jvm(jvm_args=["-Xms128m", "-Xmx128m", "-XX:+AlwaysPreTouch"])
    print(json.dumps({"speed": speed, "load": load, "shapes": shapes}[kind](*arguments)))
