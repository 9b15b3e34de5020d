"""The call path from Java: its declarations, its errors, and its releases."""

import struct
import sys
import time
import weakref

import jpype
import numpy as np
import pytest

import ndbridge
from ndbridge import _native
from ndbridge.array import handles
from ndbridge.jvm.calls import channel  # noqa: F401 - connects the decoder
from support import ROOT, java_command, output_of, run


def test_the_signatures_that_java_is_built_from_are_current():
    output_of(run(sys.executable, ROOT / "scripts" / "signatures.py", "--check"))


@pytest.mark.slow
@pytest.mark.parametrize(("guard", "histories"), [("0", 60), ("1", 12)])
def test_any_history_in_java_keeps_every_value_right(guard, histories):
    done = run(*java_command("Histories", histories), NDBRIDGE_GUARD=guard)
    assert output_of(done) == "No memory is alive.\n"


def causes(error):
    while error is not None:
        yield error
        error = error.getCause()


@pytest.mark.parametrize(
    ("raised", "thrown"),
    [
        (KeyError, "ai.djl.engine.EngineException"),
        (TypeError, "java.lang.IllegalArgumentException"),
        (ndbridge.ClosedError, "java.lang.IllegalStateException"),
        (FileNotFoundError, "ai.djl.engine.EngineException"),
    ],
)
def test_a_bug_keeps_its_traceback_as_the_last_cause(jmanager, monkeypatch, raised, thrown):
    def faulty_comparison(value, other):
        raise raised("oops")

    monkeypatch.setattr("ndbridge.array.comparison.content_equals", faulty_comparison)
    array = jmanager.create(jpype.JFloat(1))
    with pytest.raises(jpype.JException, match="oops") as caught:
        array.contentEquals(array)
    assert caught.value.getClass().getName() == thrown
    assert "in faulty_comparison" in str(list(causes(caught.value))[-1].getMessage())


def test_a_reply_that_fails_half_way_leaves_no_array_open(java, jmanager, monkeypatch):
    array = jmanager.create(jpype.JFloat(1))
    before = ndbridge.memory_stats()["live_arrays"]
    monkeypatch.setattr("ndbridge.ops.dispatch.Op.invoke", lambda *_: [np.ones(2), object()])
    with pytest.raises(java("java.lang.IllegalArgumentException"), match="cannot take a object"):
        jmanager.invoke("neg", java("ai.djl.ndarray.NDList")(array), None)
    assert ndbridge.memory_stats()["live_arrays"] == before


@pytest.mark.slow
def test_messages_larger_than_the_buffer_arrive_whole(java, jmanager):
    for size in (3, 20_000, 3_000_000, 3):
        texts = ["\ud83d", "\ufeff中😀" * size]
        assert [str(text.length()) for text in jmanager.create(as_java(texts)).toStringArray()] == [
            "1",
            str(4 * size),
        ]


def as_java(texts):
    units = [np.frombuffer(text.encode("utf-16-le", "surrogatepass"), np.uint16) for text in texts]
    string = jpype.JClass("java.lang.String")
    return jpype.JArray(string)([string(jpype.JArray(jpype.JChar)(u.tolist())) for u in units])


def memory_of(java_array):
    root = np.asarray(ndbridge.from_java(java_array))
    return weakref.ref(root if root.base is None else root.base)


def test_a_small_array_is_freed_although_no_call_follows(java, jmanager):
    array = jmanager.ones(java("ai.djl.ndarray.types.Shape")(4))
    memory = memory_of(array)
    array.close()
    deadline = time.monotonic() + 30
    while memory() is not None and time.monotonic() < deadline:
        time.sleep(0.005)
    assert memory() is None


def test_a_large_array_is_freed_before_close_returns(java, jmanager):
    array = jmanager.ones(java("ai.djl.ndarray.types.Shape")(100_000))
    memory = memory_of(array)
    assert memory() is not None
    array.close()
    assert memory() is None


def test_the_table_of_handles_agrees_with_a_dict():
    random = np.random.default_rng(0)
    expected = {}
    for size in (3000, 10, 700, 0):
        while len(expected) < size:
            value = np.zeros(1)
            expected[handles.register(value)] = value
        for handle in random.permutation(list(expected))[size // 2 :].tolist():
            assert handles.table.pop(handle) is expected.pop(handle)
            assert handle not in handles.table
        assert all(handles.table[handle] is value for handle, value in expected.items())


@pytest.mark.parametrize(
    "words",
    [
        (0, 2**40),  # More arguments than words.
        (0, 1, -12, 2**62),  # A string longer than the request.
        (0, 1, -13, -1),
        (0, 1, -99),
        (0, 1, -14, 10, 0),  # A scalar of dtype string.
        (0, 1, *[-10, 1] * 1000, -1),  # Lists in lists.
    ],
)
def test_a_malformed_request_is_refused(words):
    with pytest.raises(ValueError, match=r"malformed|too deeply"):
        _native.decode_request(struct.pack(f"{len(words)}q", *words))
