"""Gives a lone caller all the cores, and each of many callers one.

A session's threads are fixed as it is made. Callers who share them on a busy machine wait for
helpers that have no core, and lose a part of their rate. So a model has a second session with none.
"""

import time
from typing import Any

# Callers who come back at once are each idle for a moment, and still make a crowd.
_CROWD_SECONDS = 0.05


class _Callers:
    """Those of all models. The GIL guards these."""

    running: list[None] = []  # noqa: RUF012
    crowded_until = 0.0


class EitherSession:
    """Two sessions of one graph, with the method `run` of either."""

    def __init__(self, wide: Any, narrow: Any, cores: int) -> None:
        self._wide, self._narrow, self._cores = wide, narrow, cores

    def run(self, *arguments: Any) -> Any:
        """Uses the wide session while the callers leave half of the cores idle."""
        _Callers.running.append(None)
        try:
            is_crowded = self._note_crowd() or time.monotonic() < _Callers.crowded_until
            return (self._narrow if is_crowded else self._wide).run(*arguments)
        finally:
            self._note_crowd()
            _Callers.running.pop()

    def _note_crowd(self) -> bool:
        if is_crowded := 2 * len(_Callers.running) > self._cores:
            _Callers.crowded_until = time.monotonic() + _CROWD_SECONDS
        return is_crowded
