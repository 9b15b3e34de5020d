"""A model's native predictors, which runs borrow."""

import threading
import weakref
from collections import deque
from collections.abc import Callable, Sequence
from queue import SimpleQueue

from ndbridge.memory.dtypes import Array
from ndbridge.models.interface import Lod, Output
from ndbridge.models.paddle.predictor import Predictor
from ndbridge.models.paddle.thread import PredictorThread
from ndbridge.system.memory import trim_heap


class Pool:
    """Has one predictor at first, and makes another whenever all are busy, up to `limit`.

    Runs that find none wait in the order of their coming. Freeing any one predictor of a .pdmodel
    frees the weights of all, so they go together, once nothing refers to the pool.
    """

    def __init__(
        self, first: Predictor, another: Callable[[], Predictor | None], limit: int
    ) -> None:
        self._another, self._room = another, limit - 1
        self._all, self._idle = [first], [first]
        self._waiting: deque[SimpleQueue[Predictor]] = deque()
        self._lock = threading.Lock()
        weakref.finalize(self, _free, self._all).atexit = False

    def run(self, arrays: Sequence[Array], lods: Sequence[Lod]) -> list[Output]:
        """Returns outputs that the caller owns."""
        predictor = self._borrow()
        try:
            return predictor.run(arrays, lods)
        finally:
            self._give_back(predictor)

    def _borrow(self) -> Predictor:
        with self._lock:
            if self._idle:
                return self._idle.pop()  # The one used last, whose caches are warm.
            grows = self._room > 0
            if grows:
                self._room -= 1
            else:
                turn: SimpleQueue[Predictor] = SimpleQueue()
                self._waiting.append(turn)
        if not grows:
            return self._await(turn)
        predictor = self._another()
        if predictor is None:
            return self._borrow()
        self._all.append(predictor)
        return predictor

    def _await(self, turn: SimpleQueue[Predictor]) -> Predictor:
        try:
            return turn.get()
        except BaseException:  # Such as KeyboardInterrupt, which must not cost a predictor.
            with self._lock:
                is_waiting = turn in self._waiting
                if is_waiting:
                    self._waiting.remove(turn)
            if not is_waiting:
                self._give_back(turn.get_nowait())
            raise

    def _give_back(self, predictor: Predictor) -> None:
        with self._lock:
            if self._waiting:
                self._waiting.popleft().put(predictor)
            else:
                self._idle.append(predictor)


def _free(predictors: list[Predictor]) -> None:
    waits = [predictor.close() for predictor in predictors]
    # The collector may run this on any thread, and one of these must not wait for itself.
    if not isinstance(threading.current_thread(), PredictorThread):
        for wait in waits:
            wait()
        trim_heap()
