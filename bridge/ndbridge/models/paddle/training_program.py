"""Runs a saved Paddle program forward and backward, by the layer that `paddle.jit.load` uses.

`paddle.jit.load` itself reads only the newer format, and decides once which gradients exist.
"""

import contextlib
import re
import threading
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import paddle
from paddle.base import core
from paddle.base.dygraph.base import switch_to_static_graph
from paddle.base.framework import EagerParamBase
from paddle.jit.dy2static.pir_partial_program import PartialProgramLayer

from ndbridge.errors import MalformedModelError, ModelError
from ndbridge.kernels.paddle.tensors import Tensor, to_array, to_tensor
from ndbridge.memory import context
from ndbridge.memory.dtypes import Array, cast
from ndbridge.models.paddle.files import ModelFiles
from ndbridge.system.files import narrow_path

_CPU = paddle.CPUPlace()
_FLOATS = (paddle.float16, paddle.bfloat16, paddle.float32, paddle.float64)
_INPUT_OPS = ("pd_op.data", "pd_op.feed")
_lock = threading.Lock()
"""Paddle builds a backward program in a mode that it switches on for the whole process."""


class TrainingProgram:
    """A program and its parameters. Its arguments are its inputs, and then its weights."""

    def __init__(self, found: ModelFiles, names: list[str], input_names: list[str]) -> None:
        self._path, self._input_names = found.program, input_names
        self._is_new = found.is_json
        with _paddle(MalformedModelError, f"Paddle cannot read {found.program} for training"):
            self._program = _read(found.program, self._is_new)
            self._parameters = _read_parameters(found.parameters, names)
        trainable = _trainable(self._program, self._is_new)
        self.weights = {name: x for name, x in self._parameters.items() if name in trainable}
        self._layers: dict[tuple[bool, ...], _Layer] = {}

    def run(self, arguments: Sequence[Array]) -> tuple[list[Array], Any]:
        """Returns outputs that the caller owns, and the state in which its random ops began."""
        with _paddle(ModelError, f"Paddle failed on inputs of shape {self._shapes(arguments)}"):
            state = paddle.get_rng_state("cpu")
            outputs, _ = self._call(arguments, (False,) * len(arguments))
            return [context.copy_of(to_array(x)) for x in outputs], state

    def gradients(
        self,
        arguments: Sequence[Array],
        wanted: tuple[bool, ...],
        slopes: Sequence[Array],
        random_state: Any,
    ) -> list[Array | None]:
        """Returns the gradients of the `wanted` arguments, from those of the outputs."""
        with _paddle(ModelError, f"{self._path} cannot be trained, because its backward failed"):
            now = paddle.get_rng_state("cpu")
            paddle.set_rng_state(random_state, "cpu")
            try:
                outputs, sources = self._call(arguments, wanted)
            finally:
                paddle.set_rng_state(now, "cpu")
            pairs = [(y, g) for y, g in zip(outputs, slopes, strict=True) if not y.stop_gradient]
            if not pairs:
                raise ValueError("no output depends on what requires a gradient")
            seeds = [to_tensor(cast(g, to_array(y).dtype).copy()) for y, g in pairs]
            paddle.autograd.backward([y for y, _ in pairs], seeds)
            found = [None if x.grad is None else to_array(x.grad).copy() for x in sources]
            for source in sources:
                source.clear_gradient(False)
            return found

    def write_parameters(self, path: Path, weights: Sequence[Array]) -> None:
        """Writes a .pdiparams file, with `weights` in place of those that were read."""
        arrays = self._parameters | dict(zip(self.weights, weights, strict=True))
        # The file is the tensors one after another. Paddle's own writer ignores a failed write.
        with path.open("wb") as file:
            for name, array in arrays.items():
                with _paddle(ModelError, f"Paddle cannot encode the weight {name}"):
                    tensor = to_tensor(array)
                    encoded = core.save_dense_tensor_to_memory(tensor.get_tensor())
                file.write(encoded)

    def _call(
        self, arguments: Sequence[Array], wanted: tuple[bool, ...]
    ) -> tuple[list[Tensor], list[Tensor]]:
        """Returns the tensors of the outputs, and those of the arguments."""
        count = len(self._input_names)
        if wanted not in self._layers:
            flowing = dict(zip([*self._input_names, *self.weights], wanted, strict=True))
            layer = _Layer(self._program.clone(), self._input_names, flowing, self._is_new)
            self._layers = {key: kept for key, kept in self._layers.items() if not any(key)}
            self._layers[wanted] = layer
        layer = self._layers[wanted]
        # The inputs are copied, because a program may write to them.
        inputs = [to_tensor(array.copy()) for array in arguments[:count]]
        for tensor, is_wanted in zip(inputs, wanted, strict=False):
            tensor.stop_gradient = not is_wanted
        arrays = self._parameters | dict(zip(self.weights, arguments[count:], strict=True))
        for name, array in arrays.items():
            to_tensor(array)._share_underline_tensor_to(layer.parameters[name])
        with paddle.set_grad_enabled(any(wanted)):
            outputs = layer.run(inputs)
        return outputs, [*inputs, *(layer.parameters[name] for name in self.weights)]

    def _shapes(self, arguments: Sequence[Array]) -> list[Any]:
        return [x.shape for x in arguments[: len(self._input_names)]]


class _Layer:
    """The program, made ready for one choice of the arguments whose gradient is wanted."""

    def __init__(
        self, program: Any, input_names: list[str], flowing: dict[str, bool], is_new: bool
    ) -> None:
        block = program.global_block()
        _let_gradients_flow(block, flowing, trusts_marks=is_new)
        if any(flowing.values()):
            _prepare_for_backward(block)
        inputs, outputs, values = {}, {}, {}
        for op in block.ops:
            if op.name() == "builtin.parameter":
                values[op.attrs()["parameter_name"]] = op.result(0)
            elif op.name() in _INPUT_OPS:
                inputs[op.attrs()["name"]] = op
            elif op.name() == "pd_op.fetch":
                outputs[op.attrs()["col"]] = op
        sources = [_as_data(block, inputs[name]) for name in input_names]
        results = [outputs[column].operand_source(0) for column in sorted(outputs)]
        for op in outputs.values():
            block.remove_op(op)
        self.parameters = {
            name: EagerParamBase(value.shape, value.dtype, trainable=not value.stop_gradient)
            for name, value in values.items()
        }
        pairs = (list(self.parameters.values()), list(values.values()))
        self._layer = PartialProgramLayer(program, sources, results, pairs)
        self._layer.training = any(flowing.values())

    def run(self, inputs: list[Tensor]) -> list[Tensor]:
        """Returns the outputs, which the next run may overwrite."""
        outputs = self._layer(inputs)
        return outputs if isinstance(outputs, list) else [outputs]


def _read(path: Path, is_new: bool) -> Any:
    if not is_new:
        return paddle.pir.translate_to_pir(core.ProgramDesc(path.read_bytes()))
    program = paddle.pir.Program()
    if not core.deserialize_pir_program(narrow_path(path), program):
        raise ValueError("it was saved for inference only, and not by paddle.jit.save")
    return program


def _read_parameters(path: Path, names: list[str]) -> dict[str, Array]:
    tensors = [EagerParamBase([1], "float32") for _ in names]
    core.load_combine_func(narrow_path(path), names, [x.get_tensor() for x in tensors], False, _CPU)
    arrays = (context.copy_of(to_array(tensor)) for tensor in tensors)
    return dict(zip(names, arrays, strict=True))


def _trainable(program: Any, trusts_marks: bool) -> set[str]:
    """Returns the names of the weights, which the running statistics of a norm are not."""
    weights, statistics = {}, []
    for op in program.global_block().ops:
        if op.name() == "builtin.parameter":
            value = op.result(0)
            if _is_float(value) and not (trusts_marks and value.stop_gradient):
                weights[value.id] = op.attrs()["parameter_name"]
        elif "batch_norm" in op.name():
            statistics += [op.operand_source(at).id for at in (1, 2)]
    return {name for key, name in weights.items() if key not in statistics}


def _let_gradients_flow(block: Any, flowing: dict[str, bool], trusts_marks: bool) -> None:
    """Marks as stopped just those values that no wanted gradient passes through.

    Where the marks that were saved stop a gradient that reached an op, the author meant it.
    """
    ops = list(_all_ops(block))
    stopped = {value.id for op in ops for value in op.results() if value.stop_gradient}
    for op in ops:
        operands = [x for x in op.operands_source() if x.initialized()]
        if op.name() == "builtin.parameter" or op.name() in _INPUT_OPS:
            flows = flowing.get(op.attrs().get("parameter_name") or op.attrs()["name"], False)
        else:
            flows = bool(op.blocks()) or any(not x.stop_gradient for x in operands)
            flows &= op.name() not in ("pd_op.share_data_", "pd_op.full_like")
        was_reached = trusts_marks and any(x.id not in stopped for x in operands)
        for value in filter(lambda x: x.initialized(), op.results()):
            is_meant = was_reached and value.id in stopped
            value.stop_gradient = is_meant or not flows or not _is_float(value)


def _prepare_for_backward(block: Any) -> None:
    for op in _all_ops(block):
        if op.name() == "pd_op.embedding":
            op.set_bool_attr("sparse", False)
        elif op.name() in ("pd_op.rnn", "pd_op.rnn_"):
            # Only in training does it keep what its gradient reads, and then it drops out too.
            if op.attrs()["dropout_prob"] and op.attrs()["num_layers"] > 1:
                raise ValueError("it has dropout between recurrent layers: save it with dropout=0")
            op.set_bool_attr("is_test", False)
            if op.result(2).use_empty():  # Paddle can give no zero gradient to a list of states.
                with op.get_parent_block():
                    split = core.pir.ops.builtin_split(op.result(2))[0].get_defining_op()
                split.move_before(op)
                op.move_before(split)


def _all_ops(block: Any) -> Iterator[Any]:
    for op in block.ops:
        yield op
        for inner in op.blocks():
            yield from _all_ops(inner)


def _is_float(value: Any) -> bool:
    """Tells whether a value can have a gradient, as a list of tensors may."""
    return not value.is_dense_tensor_type() or core.DataType(value.dtype) in _FLOATS


@switch_to_static_graph  # type: ignore[untyped-decorator]
def _as_data(block: Any, op: Any) -> Any:
    """Returns the value of an input, which the older format has as a feed op."""
    fed = op.result(0)
    if op.name() == "pd_op.data":
        return fed
    with block:
        value = core.pir.ops.data(op.attrs()["name"], fed.shape, fed.dtype, core.Place())
    value.stop_gradient = fed.stop_gradient
    value.get_defining_op().move_before(op)
    fed.replace_all_uses_with(value)
    block.remove_op(op)
    return value


@contextlib.contextmanager
def _paddle(kind: type[Exception], failure: str) -> Iterator[None]:
    """Gives the block Paddle to itself, and turns its errors into one that begins `failure`."""
    with _lock, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="paddle")
        try:
            yield
        except MemoryError:
            raise
        except Exception as error:
            summary = re.sub(r"(?s).*Error Message Summary:\W*", "", str(error)).strip()
            raise kind(f"{failure}: {summary or type(error).__name__}") from None
