"""The table of rules.

A rule takes an op's operands by position and its attributes by name, as a .json has them. It
returns a tensor, a list where the op's result is one, or a tuple of several results. One that has
the parameter `results` also gets what the program declares of those, and one that has
`is_pdmodel` is told of that format.
"""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

Rule: TypeAlias = Callable[..., Any]
_Rule = TypeVar("_Rule", bound=Rule)

RULES: dict[str, Rule] = {}


class NoRuleError(Exception):
    """A program cannot be translated. A rule raises this with the form that it does not cover."""


def rule(names: str = "") -> Callable[[_Rule], _Rule]:
    """Lists a function as the rule of its own name, or of these, which spaces separate."""

    def register(function: _Rule) -> _Rule:
        RULES.update(dict.fromkeys((names or function.__name__).split(), function))
        return function

    return register


def only(is_covered: object, form: str) -> None:
    """Leaves the op to Paddle unless the rule covers it. `form` says what it does not cover."""
    if not is_covered:
        raise NoRuleError(form)
