"""Something is closed while another thread is in the middle of a call that uses it.

The protection is that a call holds what it uses. A control's call has only the address, as native
code does, so that the engine's own `close` frees the memory under it.
"""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

import numpy as np

import ndbridge
from ndbridge.jvm.driving.interop import java
from ndbridge.memory.dtypes import Array
from ndbridge.memory.layout import address_of
from ndbridge.testing._cases import support as s
from ndbridge.testing._cases.catalogue import case
from ndbridge.testing._cases.support import expect_ones

_COUNT = 1024
_MODEL = f"from {__name__} import LateReader\ndef load(*_): return LateReader()"

_inside, _closed = threading.Event(), threading.Event()
_addresses: list[int] = []


def _read_late(memory: Array | None = None, address: int = 0) -> Any:
    _inside.set()
    _closed.wait()
    return (s.floats_at(address, _COUNT) if memory is None else memory).min()


class LateReader:
    """A Python model, and each of its sessions. It has weights, and reads them late."""

    def __init__(self) -> None:
        self.weights = np.asarray(ndbridge.NDManager().ones(_COUNT))
        _addresses.append(address_of(self.weights))

    def session(self) -> Callable[[Array], Any]:
        """Returns the callable of one predictor, which reads its own state and the model's."""
        state = LateReader()
        return lambda _: _read_late(state.weights) * self.weights.min()


def _close_during(call: Callable[[], Any], address: int, target: Any, control: bool) -> None:
    """Closes `target` in the middle of `call`, or of a control's read at `address`."""
    ndbridge.register_op("read_late")(_read_late)
    params = java("ai.djl.util.PairList")({"address": java("java.lang.Long")(address)})

    def call_with_address() -> Any:
        return s.new_manager().invoke("read_late", None, params).head()

    with ThreadPoolExecutor() as pool:
        result = pool.submit(call_with_address if control else call)
        _inside.wait()
        closing = pool.submit(target.close)
        wait([closing], None if control else 1)  # A close may wait for the call to end.
        _closed.set()
        closing.result()
        expect_ones(result.result())


def _close_during_op(control: bool, choose: Callable[[Any], Any]) -> None:
    array = s.new_manager().ones(java("ai.djl.ndarray.types.Shape")(_COUNT))
    inputs = java("ai.djl.ndarray.NDList")()
    inputs.add(array)
    address = address_of(np.asarray(ndbridge.from_java(array)))

    def call() -> Any:
        return s.new_manager().invoke("read_late", inputs, None).head()

    _close_during(call, address, choose(array), control)


def _close_during_run(control: bool, closes_model: bool) -> None:
    folder = s.scratch_folder()
    (folder / "model.py").write_text(_MODEL, encoding="utf-8")
    model, predictor = s.load(folder, {"runtime": "python"})
    x = s.new_manager().eye(1)
    _closed.set()
    s.predict(predictor, x)  # Which opens the session.
    _closed.clear()
    _inside.clear()
    address, target = (_addresses[0], model) if closes_model else (_addresses[-1], predictor)
    _close_during(lambda: s.predict(predictor, x), address, target, control)


@case(7)
def array_closed_while_in_use(control: bool) -> None:
    _close_during_op(control, lambda array: array)


@case(7)
def manager_closed_while_in_use(control: bool) -> None:
    _close_during_op(control, lambda array: array.getManager())


@case(7)
def predictor_closed_while_in_use(control: bool) -> None:
    _close_during_run(control, closes_model=False)


@case(7)
def model_closed_while_in_use(control: bool) -> None:
    _close_during_run(control, closes_model=True)
