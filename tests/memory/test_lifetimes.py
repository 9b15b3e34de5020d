"""Random histories of arrays in both languages, in guard mode, against a model made of NumPy."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import jpype
import numpy as np
import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    Bundle,
    RuleBasedStateMachine,
    invariant,
    rule,
    run_state_machine_as_test,
)

import ndbridge
from ndbridge.testing import collect
from support import djl

pytestmark = pytest.mark.slow

values = st.lists(st.integers(-9, 9), min_size=2, max_size=5).map(lambda v: np.array(v, "f4"))
places = st.integers(0, 1)


@dataclass
class Entry:
    """A real array, and the NumPy array that has the same views and gets the same writes."""

    real: Any
    model: np.ndarray
    place: int
    is_open: bool = True

    @property
    def is_java(self):
        return not isinstance(self.real, ndbridge.NDArray)


class Lifetimes(RuleBasedStateMachine):
    arrays = Bundle("arrays")

    def __init__(self):
        super().__init__()
        self.managers = {
            (is_java, place): self.new_manager(is_java)
            for is_java in (False, True)
            for place in (0, 1)
        }
        self.entries, self.exports, self.borrowed, self.done = [], [], [], Counter()

    @staticmethod
    def new_manager(is_java):
        return (
            jpype.JClass("ai.djl.ndarray.NDManager").newBaseManager()
            if is_java
            else ndbridge.NDManager()
        )

    def add(self, real, model, place):
        self.entries.append(Entry(real, model, place))
        return len(self.entries) - 1

    def derive(self, number, java, python, model):
        entry = self.entries[number]
        make = java if entry.is_java else python
        if not entry.is_open:
            with pytest.raises((ndbridge.ClosedError, jpype.JException), match="is closed"):
                make(entry.real)
            return number
        return self.add(make(entry.real), model(entry.model), entry.place)

    @rule(target=arrays, data=values, is_java=st.booleans(), place=places)
    def create(self, data, is_java, place):
        manager = self.managers[is_java, place]
        return self.add(manager.create(jpype.JFloat[:](data) if is_java else data), data, place)

    @rule(target=arrays, data=values, place=places)
    def borrow_from_python(self, data, place):
        key = len(self.borrowed)
        self.borrowed.append(data)
        done = self.done
        array = self.managers[False, place].from_buffer(
            data.copy(), semantics="borrow_mutable", on_done=lambda: done.update([key])
        )
        return self.add(array, data, place)

    @rule(target=arrays, data=values, place=places)
    def borrow_from_java(self, data, place):
        manager = self.managers[True, place]
        buffer = manager.allocateDirect(data.nbytes)
        np.frombuffer(buffer, "f4")[:] = data
        return self.add(
            manager.create(buffer, djl.shape(len(data)), djl.data_type("float32")), data, place
        )

    @rule(target=arrays, number=arrays)
    def view(self, number):
        return self.derive(number, lambda a: a.get("-2:"), lambda a: a[-2:], lambda m: m[-2:])

    @rule(target=arrays, number=arrays)
    def compute(self, number):
        return self.derive(number, lambda a: a.add(a), lambda a: a + a, lambda m: m + m)

    @rule(target=arrays, number=arrays)
    def cross(self, number):
        place = self.entries[number].place
        return self.derive(
            number,
            lambda a: ndbridge.from_java(a, self.managers[False, place]),
            lambda a: ndbridge.to_java(a, self.managers[True, place]),
            lambda m: m,
        )

    @rule(number=arrays)
    def write(self, number):
        entry = self.entries[number]
        if entry.is_open:
            entry.real.addi(jpype.JInt(1) if entry.is_java else 1)
            entry.model += 1

    @rule(number=arrays)
    def export(self, number):
        entry = self.entries[number]
        if entry.is_open:
            shared = (
                np.frombuffer(entry.real.toByteBuffer(True), "f4")
                if entry.is_java
                else np.from_dlpack(entry.real)
            )
            self.exports.append((shared, entry.model))

    @rule(number=arrays, place=places)
    def move(self, number, place):
        entry = self.entries[number]
        if entry.is_open:
            entry.real.attach(self.managers[entry.is_java, place])
            entry.place = place

    @rule(number=arrays)
    def close(self, number):
        self.entries[number].real.close()
        self.entries[number].is_open = False

    @rule(is_java=st.booleans(), place=places)
    def close_manager(self, is_java, place):
        self.managers[is_java, place].close()
        self.managers[is_java, place] = self.new_manager(is_java)
        for entry in self.entries:
            entry.is_open &= (entry.is_java, entry.place) != (is_java, place)

    @rule()
    def collect_java(self):
        jpype.JClass("java.lang.System").gc()

    @invariant()
    def agrees_with_the_model(self):
        alive = [entry for entry in self.entries if entry.is_open]
        for entry in alive:
            np.testing.assert_equal(
                djl.read(entry.real) if entry.is_java else np.asarray(entry.real), entry.model
            )
        for shared, model in self.exports:
            np.testing.assert_equal(shared, model)
        assert ndbridge.memory_stats()["live_arrays"] == len(alive)
        reachable = [entry.model for entry in alive] + [model for _, model in self.exports]
        for key in list(self.done):
            assert not any(np.shares_memory(self.borrowed[key], model) for model in reachable)

    def teardown(self):
        for manager in self.managers.values():
            manager.close()
        self.exports.clear()
        collect()
        assert self.done == Counter(range(len(self.borrowed)))
        assert not any(n for name, n in ndbridge.memory_stats().items() if name != "peak_bytes")


@pytest.mark.ndbridge_isolated(guard=True, timeout=300)
def test_any_history_keeps_values_right_and_ends_with_nothing(ndbridge_jvm):
    limits = settings(
        max_examples=50,
        stateful_step_count=40,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(Lifetimes, settings=limits)
