"""What either runtime hands to `model.py`."""

from collections.abc import Callable
from typing import Any, NamedTuple

from ndbridge.models.hub import tasks
from ndbridge.models.interface import Call, Description, Form
from ndbridge.system.memory import trim_heap


class Loaded(NamedTuple):
    """What a runtime makes of a plan."""

    solver: tasks.Solver
    run_network: Callable[[Call, Form], Any]
    """For a caller whose own translator makes the network's arrays."""
    description: Description
    free: Callable[[], object] = trim_heap
    """Returns the memory to the system, once nothing refers to the model."""
