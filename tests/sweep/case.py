"""One small model, which runs in eager Paddle and is exported for the engine."""

import dataclasses
from collections.abc import Callable

import numpy as np
import paddle
from paddle import static


@dataclasses.dataclass(frozen=True)
class Input:
    declared: tuple[int, ...]
    shapes: tuple[tuple[int, ...], ...]
    """What it is given, run after run."""
    dtype: str = "float32"


class Weights:
    """Makes the same random parameters in eager mode and in a static program."""

    def __init__(self):
        self._random = np.random.default_rng(1)

    def __call__(self, *shape, low=-0.5, high=0.5, dtype="float32"):
        values = self._random.uniform(low, high, shape).astype(dtype)
        if paddle.in_dynamic_mode():
            return paddle.to_tensor(values)
        start = paddle.nn.initializer.Assign(values)
        return paddle.create_parameter(list(shape), dtype, default_initializer=start)


@dataclasses.dataclass(frozen=True)
class Case:
    name: str
    function: Callable
    """Takes `Weights` and a tensor for each input."""
    inputs: tuple[Input, ...]

    def export(self, prefix):
        """Saves the model, and returns its eager form."""
        paddle.enable_static()
        program, startup = static.Program(), static.Program()
        with static.program_guard(program, startup):
            feeds = [static.data(f"x{n}", i.declared, i.dtype) for n, i in enumerate(self.inputs)]
            result = self.function(Weights(), *feeds)
        executor = static.Executor(paddle.CPUPlace())
        executor.run(startup)
        static.save_inference_model(prefix, feeds, result, executor, program=program)
        paddle.disable_static()
        return lambda *tensors: self.function(Weights(), *tensors)

    def feeds(self):
        """Yields a label and arrays for each run. The first shapes come back with other values."""
        random = np.random.default_rng(2)
        runs = list(zip(*(each.shapes for each in self.inputs), strict=True))
        styles = [*((shapes, "") for shapes in runs), *((runs[0], style) for style in self.styles)]
        for shapes, style in styles:
            pairs = zip(shapes, self.inputs, strict=True)
            yield f"{shapes} {style}", [_draw(random, s, i.dtype, style) for s, i in pairs]

    styles = ("again", "large", "ties", "not finite")


class LayerCase(Case):
    """A whole architecture. Its function makes the Layer."""

    styles = ("again",)

    def export(self, prefix):
        paddle.seed(1)
        layer, random = self.function(), np.random.default_rng(1)
        layer.eval()
        for name, parameter in layer.state_dict().items():
            if name.endswith(("_mean", "_variance", "bias")):  # All zeros or ones would hide much.
                noise = random.uniform(0, 0.2, parameter.shape).astype("float32")
                parameter.set_value(parameter.numpy() + noise)
        for part in layer.sublayers():
            if hasattr(part, "_dropout_state") and not paddle.framework.use_pir_api():
                # Paddle 3.3 cannot put an uninitialised tensor in a .pdmodel.
                part._dropout_state = paddle.zeros([1], "uint8")
        specs = [static.InputSpec(each.declared, each.dtype) for each in self.inputs]
        paddle.jit.save(layer, prefix, specs)
        return layer


def _draw(random, shape, dtype, style):
    if dtype == "bool":
        return np.asarray(random.random(shape) < 0.5)
    if np.dtype(dtype).kind in "iu":
        return np.asarray(random.integers(1, 9, shape), dtype)
    values = np.asarray(random.normal(0, 30 if style == "large" else 2, shape), dtype)
    if style == "ties":
        values = np.asarray(np.round(values * 2) / 2)
    if style == "not finite" and values.dtype.kind == "f":
        values.flat[:3] = [np.nan, np.inf, -np.inf]
    return values
