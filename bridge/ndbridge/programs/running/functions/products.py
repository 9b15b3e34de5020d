"""Products of matrices and of tensors."""

import math
import string
from collections.abc import Collection

from ndbridge.ops.table import Tensor
from ndbridge.programs.running.functions.declare import FUNCTIONS, op, require

_Labelled = tuple[Tensor, str]
"""A tensor, and a letter for each of its axes."""

FUNCTIONS.update(MatMul=lambda a, b: a @ b)


@op("Gemm")
def gemm(
    a: Tensor,
    b: Tensor,
    c: Tensor | None = None,
    *,
    alpha: float = 1,
    beta: float = 1,
    transA: int = 0,  # noqa: N803
    transB: int = 0,  # noqa: N803
) -> Tensor:
    require(a.ndim == b.ndim == 2, f"shapes {a.shape} and {b.shape} are not those of matrices")
    y = (a.transpose() if transA else a) @ (b.transpose() if transB else b)
    y = y if alpha == 1 else y * alpha
    if c is not None:
        y = y + (c if beta == 1 else c * beta).broadcast(y.shape)
    return y.to_type(a.dtype)


@op("Einsum")
def einsum(*operands: Tensor, equation: str) -> Tensor:
    terms, wanted = _letters(equation.replace(" ", ""), operands)
    first, *rest = map(_without_twins, operands, terms)
    for at, other in enumerate(rest):
        later = wanted + "".join(letters for _, letters in rest[at + 1 :])
        first = _contract(_summed(first, later + other[1]), _summed(other, later + first[1]), later)
    return _ordered(_summed(first, wanted), wanted).to_type(operands[0].dtype)


def _letters(equation: str, operands: tuple[Tensor, ...]) -> tuple[list[str], str]:
    """Returns the letters of each operand and of the result. Digits stand in for the dots."""
    left, arrow, right = equation.partition("->")
    terms, dots = [], ""
    for term, x in zip(left.split(","), operands, strict=True):
        own = string.digits[: max(x.ndim - len(term) + 3, 0)][::-1] if "..." in term else ""
        terms.append(term.replace("...", own))
        require(len(terms[-1]) == x.ndim, f"{term} does not fit shape {x.shape}")
        dots = max(dots, own, key=len)
    once = sorted(letter for letter in left if letter.isalpha() and left.count(letter) == 1)
    return terms, right.replace("...", dots) if arrow else dots + "".join(once)


def _without_twins(x: Tensor, letters: str) -> _Labelled:
    for letter in dict.fromkeys(letters):
        while letters.count(letter) > 1:
            first, last = letters.index(letter), letters.rindex(letter)
            require(x.shape[first] == x.shape[last], f"the axes {letter} differ in size")
            x = x.diagonal(0, first, last)
            letters = letters[:first] + letters[first + 1 : last] + letters[last + 1 :] + letter
    return x, letters


def _summed(operand: _Labelled, kept: Collection[str]) -> _Labelled:
    x, letters = operand
    axes = [axis for axis, letter in enumerate(letters) if letter not in kept]
    return x.sum(axes).to_type(x.dtype) if axes else x, "".join(filter(kept.__contains__, letters))


def _ordered(operand: _Labelled, order: str) -> Tensor:
    return operand[0].transpose([operand[1].index(letter) for letter in order])


def _contract(left: _Labelled, right: _Labelled, kept: str) -> _Labelled:
    """Multiplies two operands as stacks of matrices. An axis of size 1 is repeated to fit."""
    sizes = dict(zip(left[1], left[0].shape, strict=True))
    for letter, size in zip(right[1], right[0].shape, strict=True):
        sizes[letter] = size if sizes.get(letter, 1) == 1 else sizes[letter]
    stack = "".join(x for x in left[1] if x in right[1] and x in kept)
    inner = "".join(x for x in left[1] if x in right[1] and x not in kept)
    rows, columns = ("".join(x for x in end[1] if x not in stack + inner) for end in (left, right))

    def matrices(operand: _Labelled, *groups: str) -> Tensor:
        whole = _ordered(operand, "".join(groups)).broadcast([sizes[x] for x in "".join(groups)])
        return whole.reshape([math.prod(sizes[x] for x in group) for group in groups])

    product = matrices(left, stack, rows, inner) @ matrices(right, stack, inner, columns)
    return product.reshape([sizes[x] for x in stack + rows + columns]), stack + rows + columns
