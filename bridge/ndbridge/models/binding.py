"""Decides whether a call's values go to a model's inputs by name or by position."""

from collections.abc import Sequence


def binds_by_name(names: Sequence[str | None], inputs: Sequence[str]) -> bool:
    """Tells whether each value is named after a different input.

    Otherwise they bind by position, and it is an error if that takes a value away from the input
    that it alone is named after.
    """
    matches = {
        name: position
        for position, name in enumerate(names)
        if name in inputs and names.count(name) == 1
    }
    if len(matches) == len(names):
        return bool(names)
    for name, position in matches.items():
        if inputs.index(name) != position:
            raise ValueError(
                f"the inputs are named {list(names)}, and the model takes {list(inputs)}: by "
                f"position {name} would be given in place of another. Name all of them, or none"
            )
    return False
