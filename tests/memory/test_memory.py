"""The memory rules, from Python. No JVM is needed."""

import ctypes
import gc
import mmap
import pickle
import weakref

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ndbridge
from support import output_of, python_command, run

pytestmark = pytest.mark.usefixtures("no_leaks")


def stat(name):
    return ndbridge.memory_stats()[name]


@pytest.fixture
def no_leaks():
    gc.collect()
    before = ndbridge.memory_stats()
    yield
    gc.collect()
    assert all(stat(name) <= before[name] for name in ("borrowed_bytes", "live_arrays"))


@pytest.mark.slow
def test_importing_loads_neither_jpype_nor_paddle():
    script = """
        import sys, ndbridge
        from ndbridge import *
        assert (NDManager().ones(2) + 1).tolist() == [2, 2]
        assert not {"jpype", "paddle"} & set(sys.modules)
    """
    output_of(run(*python_command(script)))


@pytest.mark.parametrize(
    "derive", [lambda a: a[1:], np.asarray, np.from_dlpack, lambda a: a.reshape(2, 2).diagonal()]
)
def test_on_done_waits_for_the_last_view(manager, derive):
    source, done = bytearray(16), []
    array = manager.from_buffer(source, 4, "f4", on_done=lambda: done.append(source.clear()))
    view = derive(array)
    array.close()
    assert not done
    with pytest.raises(BufferError):
        source.clear()
    del view
    assert len(done) == 1
    assert not source


def test_the_three_semantics(manager):
    source, done = np.zeros(2, "f4"), []
    copy = manager.from_buffer(source, semantics="copy", on_done=lambda: done.append(1))
    assert done == [1]
    borrowed = manager.from_buffer(source, semantics="borrow")
    manager.from_buffer(source, semantics="borrow_mutable").addi(1)
    assert (copy.tolist(), borrowed.tolist(), source.tolist()) == ([0, 0], [1, 1], [1, 1])
    with pytest.raises(ValueError, match="read-only"):
        borrowed[0] = 5
    with pytest.raises(ValueError, match="WRITEABLE"):
        np.asarray(borrowed).flags.writeable = True


def test_on_done_may_close_a_mapping_that_was_copied(manager):
    mapping = mmap.mmap(-1, 8)
    assert manager.from_buffer(mapping, 2, "i4", semantics="copy", on_done=mapping.close).size == 2
    assert mapping.closed


@pytest.mark.parametrize(
    ("make", "end"), [(lambda: mmap.mmap(-1, 8), "close"), (lambda: bytearray(8), "clear")]
)
def test_memory_under_a_numpy_array_cannot_go_while_it_is_borrowed(manager, make, end):
    """This is how arrays are laid over `multiprocessing.shared_memory`."""
    memory = make()
    with manager.from_buffer(np.ndarray(2, "i4", memoryview(memory))[1:]) as array:
        with pytest.raises(BufferError):
            getattr(memory, end)()
        assert array.tolist() == [0]
    getattr(memory, end)()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("source", "arguments", "message"),
    [
        (bytes(7), {"shape": 2, "dtype": "f4"}, "too small"),
        (bytes(7), {"dtype": "f4"}, "whole number"),
        (bytes(8), {"shape": (2, -1), "dtype": "f4"}, "negative"),
        (bytes(8), {"shape": (2**40, 2**40), "dtype": "f4"}, "overflows"),
        (bytes(8), {"semantics": "borrow_mutable"}, "read-only"),
        (bytes(8), {"semantics": "steal"}, "semantics must be"),
        (bytes(8), {"dtype": ">f4"}, "byte order"),
        (bytes(8), {"dtype": "string"}, "strings"),
        (np.zeros(2), {"dtype": "f4"}, "holds float64"),
        (np.zeros(2, ">f4"), {}, "cannot be shared"),
        (np.zeros((2, 2)).T, {"shape": 4}, "C-contiguous"),
        (np.ma.zeros(2), {}, "mask"),
    ],
)
def test_a_failed_creation_names_the_cause_and_skips_on_done(manager, source, arguments, message):
    done = []
    with pytest.raises((ValueError, TypeError), match=message):
        manager.from_buffer(source, **arguments, on_done=lambda: done.append(1))
    gc.collect()
    assert not done


@pytest.mark.slow
def test_an_address_is_copied_unless_it_has_an_owner(manager):
    owner = (ctypes.c_int32 * 2)(1, 2)
    witness = weakref.ref(owner)
    copy = manager.from_address(ctypes.addressof(owner), 2, "i4")
    shared = manager.from_address(ctypes.addressof(owner), 2, "i4", owner=owner)
    owner[0] = 9
    del owner
    assert (copy.tolist(), shared.tolist()) == ([1, 2], [9, 2])
    assert witness() is not None
    shared.close()
    assert witness() is None
    with pytest.raises(ValueError, match="not the address"):
        manager.from_address(0, 2)


def test_counts_follow_storages_and_not_views(manager):
    before = ndbridge.memory_stats()
    array = manager.zeros(1000)
    views = [array[1:], array.reshape(10, 100), manager.from_buffer(bytes(24))]
    changes = {name: stat(name) - before[name] for name in before if name != "peak_bytes"}
    assert changes == {
        "owned_bytes": 4000,
        "borrowed_bytes": 24,
        "exported_bytes": 0,
        "live_arrays": 4,
    }
    assert stat("peak_bytes") >= stat("owned_bytes")
    export = np.asarray(views[0])
    manager.close()
    assert stat("owned_bytes") == before["owned_bytes"] + 4000
    assert "4,000 bytes, owned, held by a NumPy view" in ndbridge.leak_report()
    del export
    assert stat("owned_bytes") == before["owned_bytes"]


def test_a_limit_is_a_catchable_error(manager):
    array = manager.zeros(1000)
    ndbridge.set_memory_limit(stat("owned_bytes") + 100)
    try:
        for allocate in (array.exp, lambda: manager.empty(1000)):
            with pytest.raises(MemoryError, match="memory limit"):
                allocate()
    finally:
        ndbridge.set_memory_limit(None)
    assert array.exp().sum().item() == 1000


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 6)), max_size=4))
def test_empty_strided_takes_exactly_what_it_reaches(axes):
    shape, strides = tuple(size for size, _ in axes), tuple(stride for _, stride in axes)
    before = stat("owned_bytes")
    with ndbridge.NDManager().empty_strided(shape, strides, "f8") as array:
        reach = 0 if 0 in shape else 1 + sum(stride * (size - 1) for size, stride in axes)
        assert stat("owned_bytes") - before == 8 * reach
        assert (array.shape, array.strides) == (shape, strides)


@pytest.mark.parametrize(
    ("shape", "strides", "message"),
    [
        ((2,), (-1,), "negative stride"),
        ((-2,), (1,), "negative size"),
        ((2, 2), (1,), "rank"),
        ((3,), (2**62,), "overflows"),
    ],
)
def test_empty_strided_refuses(manager, shape, strides, message):
    with pytest.raises(ValueError, match=message):
        manager.empty_strided(shape, strides)


@pytest.mark.parametrize("dtype", ["float32", "int64", "bfloat16", "bool"])
def test_dlpack_shares_with_paddle_both_ways(manager, dtype):
    from ndbridge.kernels.paddle.loader import import_paddle

    paddle = import_paddle("This test needs")
    array = manager.zeros(3, dtype)
    tensor = paddle.from_dlpack(array)
    back = manager.from_buffer(tensor)
    array[1] = 1
    array.close()
    assert tensor.astype("float32").tolist() == [0, 1, 0]
    del tensor
    assert (back.tolist(), back.dtype) == ([0, 1, 0], manager.zeros(1, dtype).dtype)
    manager.close()


def test_a_reversed_view_leaves_as_a_copy(manager):
    array = manager.from_buffer(np.arange(3.0)[::-1])
    assert np.from_dlpack(array).strides == (8,)
    manager.close()


def test_pickling_keeps_values_dtype_and_format(manager):
    arrays = [
        manager.create([[1.5, 0]], "bfloat16"),
        manager.create(["é"]),
        manager.eye(2).to_sparse("csr"),
    ]
    for array in arrays:
        copy = pickle.loads(pickle.dumps(array, 5))
        assert copy.content_equals(array)
        assert copy.sparse_format == array.sparse_format
