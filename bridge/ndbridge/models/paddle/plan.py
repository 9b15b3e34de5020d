"""Decides, from what was swept, how much of a program oneDNN may run."""

import platform
import sys
from dataclasses import dataclass

from ndbridge.memory.dtypes import FLOAT32, name_of
from ndbridge.models.paddle import swept
from ndbridge.models.paddle.graph import Graph, Op

_PLACEMENT = "onednn_placement_pass"


@dataclass(frozen=True)
class Plan:
    """The kernels and passes that a predictor is made with. The default is plain kernels alone."""

    passes: tuple[str, ...] | None = ()
    """None stands for all of Paddle's own."""
    onednn_ops: frozenset[str] = frozenset()
    remark: str = ""
    """What runs plain although oneDNN could run it, and why."""

    @property
    def uses_onednn(self) -> bool:
        """Tells whether any op may run on oneDNN."""
        return self.passes != ()


PLAIN = Plan()
UNCHECKED = Plan(passes=None)


def checked(graph: Graph, is_json: bool, paddle_version: str) -> Plan:
    """Returns the fastest plan that is known to give eager Paddle's answers."""
    if reason := _unknown(graph, paddle_version) or _not_finite(graph):
        return Plan(remark=f"runs without oneDNN, because {reason}")
    floating = [op for op in graph.ops if _has_floats(op) and op.name not in swept.PLAIN_ONLY]
    given_blocks = _downstream(graph, swept.makes_blocks, swept.undoes_blocks)
    distrusted = {op.name for op in floating if not _is_trusted(op, op in given_blocks)}
    trusted = frozenset(op.saved_as for op in floating if op.name not in distrusted)
    convolutions = [op for op in graph.ops if op.name in swept.CONVOLUTIONS]
    passes = []
    if convolutions and not distrusted & swept.CONVOLUTIONS:
        fusions = swept.JSON_FUSIONS if is_json else swept.PDMODEL_FUSIONS
        passes = [name for name, rule in fusions.items() if all(map(rule, convolutions))]
    # A .pdmodel can be told which ops to place on oneDNN. A .json places all or none, and with
    # none, its fused convolutions still run there.
    if trusted and not is_json:
        passes.insert(0, _PLACEMENT)
    elif trusted and not distrusted:
        passes.append(_PLACEMENT)
    remark = ""
    if named := ", ".join(sorted(distrusted if is_json else distrusted & swept.ONEDNN.keys())):
        extent = "runs only in part on oneDNN" if passes else "runs without oneDNN"
        remark = f"{extent}, which is not known to be right for its {named}"
    return Plan(tuple(passes), trusted, remark)


def takes_empty_batch(graph: Graph, paddle_version: str) -> bool:
    """Tells whether the plain kernels of a program are known to survive a batch of no rows."""
    names = {op.name for op in graph.ops}
    return not _unknown(graph, paddle_version) and not names & swept.FAIL_ON_EMPTY_BATCH


def build(paddle_version: str) -> str:
    """Names a release of Paddle with this system and processor, as the table does."""
    return f"{paddle_version} on {sys.platform} {platform.machine()}"


def _unknown(graph: Graph, paddle_version: str) -> str | None:
    if build(paddle_version) not in swept.BUILDS:
        return f"Paddle {build(paddle_version)} was not swept"
    for op in graph.ops:
        if op.name not in swept.KNOWN or op.overwrites:
            return f"its op {op.saved_as} was not swept"
        if not op.is_channels_first:
            return f"its {op.name} has channels last"
        # An rnn also takes its dropout's state, which is bytes.
        for dtype in (value.dtype for value in op.operands[: 1 if op.name == "rnn" else None]):
            if dtype is not None and dtype not in swept.DTYPES:
                return f"its {op.name} takes {name_of(dtype)}"
    return None


def _not_finite(graph: Graph) -> str | None:
    exposed = _downstream(graph, swept.may_not_be_finite, lambda op: op.name.startswith("shape"))
    names = sorted({op.name for op in exposed} & swept.NEED_FINITE)
    return f"its {names[0]} may be given NaN or infinity" if names else None


def _downstream(graph: Graph, starts: swept.Rule, stops: swept.Rule) -> set[Op]:
    """Returns the ops that read what a starting op made, with no stopping op in between."""
    reached: set[Op] = set()
    for op in graph.ops:
        if starts(op) or (op in reached and not stops(op)):
            reached.update(reader for result in op.results for reader in result.readers)
    return reached


def _has_floats(op: Op) -> bool:
    return any(value.dtype in (FLOAT32, None) for value in (*op.operands, *op.results[:1]))


def _is_trusted(op: Op, is_given_blocks: bool) -> bool:
    if is_given_blocks and op.name in swept.NEED_ROW_MAJOR:
        return False
    return op.name in swept.ONEDNN and swept.ONEDNN[op.name](op)
