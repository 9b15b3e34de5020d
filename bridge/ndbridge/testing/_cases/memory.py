"""Memory that is freed while an array, a view or an export still points at it."""

import os
from typing import Any

import numpy as np

import ndbridge
from ndbridge.jvm.driving.interop import java
from ndbridge.jvm.hosting import connection
from ndbridge.system.memory import free, malloc
from ndbridge.testing import collect
from ndbridge.testing._cases import support as s
from ndbridge.testing._cases.catalogue import case
from ndbridge.testing._cases.support import expect, expect_ones


def _shared_anyway(buffer: Any, manager: Any) -> Any:
    """Shares and holds a buffer that the engine would have copied."""
    return ndbridge.to_java(np.frombuffer(buffer, np.float32), manager)


@case(1)
def buffer_collected_under_numpy(control: bool) -> None:
    array = s.borrowed(control)
    collect()
    expect_ones(array)


@case(1)
def buffer_collected_under_graph(control: bool) -> None:
    array = s.borrowed(control)
    weight = array.getManager().ones(java("ai.djl.ndarray.types.Shape")(4, 1))
    weight.setRequiresGradient(True)
    with array.getManager().getEngine().newGradientCollector() as collector:
        loss = array.matMul(weight).mean()
        array.close()
        collect()
        collector.backward(loss)
    expect(np.round(weight.getGradient().toFloatArray(), 1), 1)


@case(2)
def view_outlives_array(control: bool) -> None:
    with s.borrowed(control) as array:
        view = array.get("1:")
    collect()
    expect_ones(view)


@case(2)
def interned_array_outlives_array(control: bool) -> None:
    heir = s.new_manager().eye(1)
    heir.intern(s.borrowed(control))
    collect()
    expect_ones(heir)


@case(2)
def set_array_outlives_buffer(control: bool) -> None:
    manager = s.new_manager()
    target = manager.zeros(java("ai.djl.ndarray.types.Shape")(s.COUNT))
    if control:  # Points the array at the buffer, as an engine that does not copy would.
        target.intern(s.borrowed(control))
    else:
        target.set(s.fill(manager.allocateDirect(s.NBYTES)))
    collect()
    expect_ones(target)


@case(3)
def raw_pointer_freed(control: bool) -> None:
    address = malloc(s.NBYTES)
    s.floats_at(address)[:] = 1
    array = ndbridge.NDManager().from_address(address, s.COUNT, owner=object() if control else None)
    free(address)
    expect(array, 1)


@case(4)
def buffer_freed_by_hand(control: bool) -> None:
    buffer, manager = s.fill(java("java.nio.ByteBuffer").allocateDirect(s.NBYTES)), s.new_manager()
    array = _shared_anyway(buffer, manager) if control else s.create(manager, buffer)
    s.free_buffer(buffer)
    expect_ones(array)


@case(4)
def arena_closed(control: bool) -> None:
    version = java("java.lang.Runtime").version().feature()
    if version >= 22:
        owner = java("java.lang.foreign.Arena").ofShared()
        segment = owner.allocate(s.NBYTES)
    elif version == 17:
        owner = java("jdk.incubator.foreign.ResourceScope").newSharedScope()
        segment = java("jdk.incubator.foreign.MemorySegment").allocateNative(s.NBYTES, owner)
    else:
        raise s.UnavailableError("needs Java 17, or 22 and later")
    buffer, manager = s.fill(segment.asByteBuffer()), s.new_manager()
    array = _shared_anyway(buffer, manager) if control else s.create(manager, buffer)
    owner.close()
    expect_ones(array)


@case(4)
def mapped_file_truncated(control: bool) -> None:
    s.require_posix()
    path = s.scratch_folder() / "mapped"
    channel = java("java.io.RandomAccessFile")(str(path), "rw").getChannel()
    mode = java("java.nio.channels.FileChannel$MapMode").READ_WRITE
    buffer, manager = s.fill(channel.map(mode, 0, s.NBYTES)), s.new_manager()
    array = _shared_anyway(buffer, manager) if control else s.create(manager, buffer)
    os.truncate(path, 0)
    expect_ones(array)


@case(4)
def malloc_memory_freed(control: bool) -> None:
    manager, address = s.new_manager(), malloc(s.NBYTES)
    buffer = s.fill(connection.host().window(address, s.NBYTES))
    array = _shared_anyway(buffer, manager) if control else s.create(manager, buffer)
    free(address)
    expect_ones(array)


@case(4)
def other_engines_array_closed(control: bool) -> None:
    manager = s.new_manager()
    with s.new_manager("PyTorch").ones(java("ai.djl.ndarray.types.Shape")(s.COUNT)) as foreign:
        shared = control and _shared_anyway(foreign.toByteBuffer(True), manager)
        array = shared or manager.from_(foreign)
    expect_ones(array)


@case(5)
def export_outlives_array_and_manager(control: bool) -> None:
    with s.new_manager() as manager:
        buffer = s.export(manager.ones(java("ai.djl.ndarray.types.Shape")(8)), control)
    collect()
    expect(buffer.getFloat(), 1)


@case(5)
def slice_of_read_only_export(control: bool) -> None:
    import jpype.nio

    with ndbridge.NDManager() as scope, s.new_manager() as manager:
        array = scope.ones(1).broadcast(2)[:1]
        if control:
            part = jpype.nio.convertToDirectBuffer(np.asarray(array)).slice()
        else:
            part = ndbridge.to_java(array, manager).toByteBuffer(True).slice()
    collect()
    expect(part.isReadOnly(), True)
    expect(part.order(java("java.nio.ByteOrder").nativeOrder()).getFloat(), 1)
