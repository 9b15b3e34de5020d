"""One model, which runs in eager Paddle and is exported for the engine."""

import dataclasses
from collections.abc import Callable

import numpy as np
import paddle
from paddle import static

from sweep.slopes import fingerprint

IS_PADDLE_2 = paddle.__version__.startswith("2.")


@dataclasses.dataclass(frozen=True)
class Input:
    declared: tuple[int, ...]
    shapes: tuple[tuple[int, ...], ...]
    """What it is given, run after run."""
    dtype: str = "float32"
    between: tuple[float, float] | None = None
    """The range of its good values, without the upper end."""


def given(*shapes, dtype="float32", between=None, fixed=()):
    """Returns an input whose sizes are left open, but for those of the `fixed` axes."""
    declared = tuple(size if axis in fixed else -1 for axis, size in enumerate(shapes[0]))
    return Input(declared, shapes, dtype, between)


class Weights:
    """Makes the same random parameters in eager mode and in a static program."""

    def __init__(self):
        self._random = np.random.default_rng(1)
        self.made = []

    def __call__(self, *shape, low=-0.5, high=0.5, dtype="float32"):
        values = np.asarray(self._random.uniform(low, high, shape), dtype)
        if paddle.in_dynamic_mode():
            self.made.append(paddle.to_tensor(values, stop_gradient=False))
            return self.made[-1]
        start = paddle.nn.initializer.Assign(values)
        return paddle.create_parameter(list(shape), dtype, default_initializer=start)


@dataclasses.dataclass(frozen=True)
class Case:
    name: str
    function: Callable
    """Takes `Weights` and a tensor for each input."""
    inputs: tuple[Input, ...]
    tries_bad_inputs: bool = True

    styles = ("again", "large", "ties", "not finite")
    tolerance = 1e-4

    def export(self, prefix):
        """Saves the model, and returns its eager form."""
        paddle.enable_static()
        program, startup = static.Program(), static.Program()
        with static.program_guard(program, startup):
            feeds = [static.data(f"x{n}", i.declared, i.dtype) for n, i in enumerate(self.inputs)]
            result = paddle.utils.flatten(self.function(Weights(), *feeds))
        executor = static.Executor(paddle.CPUPlace())
        executor.run(startup)
        static.save_inference_model(prefix, feeds, result, executor, program=program)
        paddle.disable_static()
        return lambda *tensors: self.function(Weights(), *tensors)

    def run_to_learn(self, eager, tensors):
        """Returns the eager form's result, and its weights by what they are known by when saved."""
        weights = Weights()
        result = self.function(weights, *tensors)
        return result, {fingerprint(x.numpy()): x for x in weights.made}

    def good_feeds(self):
        """Yields a label and arrays for each run. The first shapes come back with other values."""
        random = np.random.default_rng(2)
        runs = list(zip(*(each.shapes for each in self.inputs), strict=True))
        styles = [*((shapes, "") for shapes in runs), *((runs[0], style) for style in self.styles)]
        for shapes, style in styles:
            pairs = zip(shapes, self.inputs, strict=True)
            yield f"{shapes} {style}", [_draw(random, each, shape, style) for shape, each in pairs]

    def bad_feeds(self):
        """Yields the first run with one thing wrong: a size, or the values of integers."""
        random = np.random.default_rng(3)
        _, good = next(self.good_feeds())
        for at, (each, array) in enumerate(zip(self.inputs, good, strict=True)):
            changed = {}
            for axis, size in enumerate(array.shape):
                for other in {0, 1, size - 1, size + 1} - {size}:
                    shape = (*array.shape[:axis], other, *array.shape[axis + 1 :])
                    changed[f"of shape {shape}"] = _draw(random, each, shape, "")
            if array.dtype.kind == "i":
                limits, end = np.iinfo(array.dtype), (each.between or (1, 9))[1]
                for value in (0, -1, end, -end - 1, 30_000, limits.min, limits.max):
                    if limits.min <= value <= limits.max:
                        changed[f"with {value}"] = array.copy()
                        changed[f"with {value}"].flat[-1] = value
            if array.dtype.kind == "f" and each.between:
                for value in (np.nan, 1e30):
                    changed[f"with {value}"] = array.copy()
                    changed[f"with {value}"].flat[-1] = value
            for label, bad in changed.items():
                yield f"input {at} {label}", [*good[:at], bad, *good[at + 1 :]]
        if len(good) > 1 and all(x.dtype.kind == "i" for x in good):
            smallest = np.full_like(good[0], np.iinfo(good[0].dtype).min)
            yield "the smallest and -1", [smallest, *(np.full_like(x, -1) for x in good[1:])]
        if len(good) > 1:
            yield "no rows", [x[:0] if x.ndim else x for x in good]


class LayerCase(Case):
    """A whole architecture, or code with branches. Its function makes the Layer."""

    styles = ("again",)
    tolerance = 1e-3

    def export(self, prefix):
        paddle.seed(1)
        layer, random = self.function(), np.random.default_rng(1)
        layer.eval()
        for name, parameter in layer.state_dict().items():
            if name.endswith(("_mean", "_variance", "bias")):  # All zeros or ones would hide much.
                noise = random.uniform(0, 0.2, parameter.shape).astype("float32")
                parameter.set_value(parameter.numpy() + noise)
        for part in layer.sublayers():
            if hasattr(part, "_dropout_state") and not paddle.framework.in_pir_mode():
                # Paddle cannot put an uninitialised tensor in a .pdmodel.
                part._dropout_state = paddle.zeros([1], "uint8")
        specs = [static.InputSpec(each.declared, each.dtype) for each in self.inputs]
        paddle.jit.save(layer, prefix, specs)
        paddle.jit.enable_to_static(False)
        return layer

    def run_to_learn(self, eager, tensors):
        for part in eager.sublayers(include_self=True):
            if hasattr(part, "_dropout_state"):  # It has a gradient only while it trains.
                part.train()
        return eager(*tensors), {x.name: x for x in eager.parameters() if not x.stop_gradient}


def _draw(random, each, shape, style):
    dtype = np.dtype(each.dtype)
    if dtype.kind == "b":
        return np.asarray(random.random(shape) < 0.5)
    if dtype.kind in "iu":
        return np.asarray(random.integers(*(each.between or (1, 9)), shape), dtype)
    if each.between:
        return np.asarray(random.uniform(*each.between, shape), dtype)
    values = np.asarray(random.normal(0, 30 if style == "large" else 2, shape), dtype)
    if style == "ties":
        values = np.asarray(np.round(values * 2) / 2)
    if style == "not finite" and values.size > 2:
        values.flat[:3] = [np.nan, np.inf, -np.inf]
    return values
