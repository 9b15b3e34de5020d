"""The list of the cases, and the entry point of the process that runs one."""

import sys
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import ndbridge
from ndbridge.testing._cases.support import CorruptionError, UnavailableError

Steps: TypeAlias = Callable[[bool], None]
CORRUPTED, UNAVAILABLE = 70, 77


class Case(NamedTuple):
    """One row of the selftest."""

    group: int
    steps: Steps
    is_race: bool
    """Whether its control may survive by luck, and so gets several tries."""


CASES: dict[str, Case] = {}


def case(group: int, *, is_race: bool = False) -> Callable[[Steps], Steps]:
    """Lists a function as a case of its name."""

    def register(steps: Steps) -> Steps:
        CASES[steps.__name__.replace("_", "-")] = Case(group, steps, is_race)
        return steps

    return register


def main(name: str, mode: str, jvm_args: str, *classpath: str) -> None:
    """Runs one case or its control."""
    ndbridge.start_jvm(classpath, jvm_args.split())
    try:
        CASES[name].steps(mode == "control")
    except (CorruptionError, UnavailableError) as error:
        print(f"\n{error}")
        sys.exit(CORRUPTED if isinstance(error, CorruptionError) else UNAVAILABLE)
