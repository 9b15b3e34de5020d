"""Where this engine differs from the PyTorch engine on purpose. docs/arrays.md lists each."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ops.differential.arguments import Array, Index

# Random, not about values, or not implemented by the PyTorch engine. Other tests cover these.
NOT_COMPARED = (
    r"random.*|sample.*|truncatedNormal|create.*|decode|load|from|like|isOpen|getArray|isReleased"
    r"|.*Gradient|getBoolean|toSparse|multiBox(Target|Detection)|deconvolution|prelu|sequenceMask"
)


def _values(drawn):
    return [argument.values for argument in drawn if isinstance(argument, Array)]


def _is_degenerate(drawn):
    return drawn[0].values.size == 0 or drawn[0].values.ndim == 0


def _is_0d(drawn):
    return drawn[0].values.ndim == 0


def _is_not_finite(drawn):
    return not all(np.isfinite(values).all() for values in _values(drawn))


def _is_beyond_the_dtype(drawn):
    return drawn[0].values.dtype.kind == "u" and len(_values(drawn)) == 1 and drawn[1] < 0


def _picks(drawn):
    return isinstance(drawn[1], Index) and drawn[1].text.endswith("pick")


@dataclass(frozen=True)
class Difference:
    words: str
    methods: str
    finding: str
    applies: Callable = lambda drawn: True


_THEY_REFUSE = "only PyTorch throws: .*"
_WE_REFUSE = "we throw IllegalArgumentException, not "
DIFFERENCES = [
    Difference("Exceptions", ".*", _WE_REFUSE + "EngineException$"),
    Difference("Exceptions", "mean|split|squeeze", _WE_REFUSE + "ArrayIndexOutOfBoundsException$"),
    Difference("Exceptions", "unique", _WE_REFUSE + "ArithmeticException$", _is_0d),
    Difference(
        "More dtypes",
        ".*",
        _THEY_REFUSE
        + "(not implemented for|with a bool tensor|dtypes match|float or double dtype)",
    ),
    Difference(
        "Negative axes", "split|squeeze|max|min|prod|mean", _THEY_REFUSE + "(Invalid dim|Index)"
    ),
    Difference("Empty and 0-d arrays", "xlogy", _THEY_REFUSE + "scalar is not allowed"),
    Difference("Empty and 0-d arrays", "unique", _THEY_REFUSE + "0 sized dimensions"),
    Difference("Empty and 0-d arrays", "pad", _THEY_REFUSE + "negative output size"),
    Difference("Empty and 0-d arrays", "percentile", _THEY_REFUSE + "non-empty"),
    Difference(
        "Empty and 0-d arrays", "softmax|logSoftmax|matMul", "only we throw.*kernel", _is_degenerate
    ),
    Difference(
        "Empty and 0-d arrays", "repeat|squeeze|cumSum", "is a view|result: int64", _is_degenerate
    ),
    Difference("Bad arguments", "arange", "only we throw.*steps of 0"),
    Difference("Bad arguments", "diff", "only we throw: axis", lambda drawn: drawn[1] == 0),
    Difference("`cumSum()`", "cumSum", "result", lambda d: len(d) == 1 and d[0].values.ndim > 1),
    Difference("`cbrt`", "cbrt", "result: [^f]", lambda drawn: (drawn[0].values < 0).any()),
    Difference(
        "Empty and 0-d arrays",
        "repeat|squeeze",
        _THEY_REFUSE + "(out of range|out of bounds)",
        _is_0d,
    ),
    Difference("Empty and 0-d arrays", "topK", r"result: \w+ \(0,\), not \w+ \(\)", _is_0d),
    Difference("Empty and 0-d arrays", "swish", r"result: \w+ \(\), not float32", _is_0d),
    Difference("`toType`", "toType", "is a view: False", lambda drawn: drawn[2]),
    Difference("`avgPool`", "avgPool", "result: [^f]", lambda drawn: not drawn[5]),
    Difference("A width of 1", "resize", "result: [^f]", lambda drawn: drawn[1] == 1),
    Difference("A width of 1", "interpolation", "result: [^f]", lambda drawn: drawn[1][1] == 1),
    Difference("Bad arguments", "unique", "only we throw: axis"),
    Difference("`square`", "square", "only we throw.*boolean"),
    Difference(
        "`contentEquals(Number)`", "contentEquals", "result", lambda d: len(_values(d)) == 1
    ),
    Difference("`gatherNd`", "gatherNd", "arguments"),
    Difference("`set` with a pick", "set", "arguments: \\[|only we throw: shape mismatch", _picks),
    Difference(
        "`rdiv`, `rmod` and `rpow`",
        "rdiv|rmod|rpow",
        r"result: ([^f]|float32 .* not (u?int|bool))|" + _THEY_REFUSE + "ZeroDivision",
        lambda d: d[0].values.dtype.kind != "f" and len(_values(d)) == 1,
    ),
    Difference(
        "A number beyond an integer dtype",
        "n?eq|[gl]te?|maximum|minimum|(mod|pow)i?",
        "result: [^f]",
        _is_beyond_the_dtype,
    ),
    Difference("Infinities", "allClose|percentile|pow|powi", "result: [^f]", _is_not_finite),
]


def excuse(name, drawn, finding):
    """Returns the deliberate difference that explains a finding, if one does."""
    for d in DIFFERENCES:
        if (
            re.fullmatch(d.methods, name)
            and re.match(d.finding, finding, re.S)
            and d.applies(drawn)
        ):
            return d
    return None
