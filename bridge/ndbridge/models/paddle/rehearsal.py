"""Tries an input on the compiled program before Paddle trains on it, as Paddle checks little."""

from collections.abc import Callable, Mapping, Sequence

from ndbridge.memory.dtypes import Array
from ndbridge.models.interface import Request
from ndbridge.models.onnx.session import GraphSession, UnrunnableError
from ndbridge.models.paddle import reading
from ndbridge.programs.paddle.program import PaddleProgram
from ndbridge.programs.paddle.rules.declare import NoRuleError
from ndbridge.programs.paddle.translation import translate


def of(
    program: PaddleProgram, parameters: Mapping[str, Array], request: Request
) -> Callable[[Sequence[Array]], object]:
    """Returns a function that refuses a bad input. It changes `program` to one for inference."""
    for op in program.block.walk():
        for name, value in (("is_test", True), ("trainable_statistics", False)):
            if name in op.attributes:
                op.attributes[name] = value
    try:
        specs = reading.specs(program.inputs.items())
        return GraphSession(translate(program, parameters), specs, request).run
    except (NoRuleError, UnrunnableError):
        return lambda arrays: None
