"""DJL's own encoding of arrays, as Python reads it from bytes and Java from a stream."""

import struct
import tracemalloc

import numpy as np
import pytest

import ndbridge
from ndbridge.array import ndlist
from ndbridge.jvm.calls import remotes
from ndbridge.memory.dtypes import ALL, COMPLEX64, STRING, name_of
from support import djl

TWO_GB = 2_000_000_000
NUMBERS = sorted(ALL - {STRING}, key=name_of)
TEXT = np.array([["", "a\0b"], ["内存", "\U0001f600"]], object)


def encoded(dtype, shape, length, data=b"", order=b"<", version=3):
    """Returns a list of one array."""
    head = struct.pack(">iH4si", 1, 4, b"NDAR", version) + b"\0" * (version > 1)
    kinds = struct.pack(">H5sH", 5, b"DENSE", len(dtype)) + dtype
    sizes = struct.pack(f">i{len(shape)}qi", len(shape), *shape, len(shape)) + b"\0?" * len(shape)
    order *= version > 2 and dtype != b"STRING"
    return head + kinds + sizes + order + struct.pack(">i", length) + data


def plain(arrays):
    return [(name, array.dtype, array.shape, array.tolist()) for name, array in arrays]


def from_java(arrays):
    names = [None if array.getName() is None else str(array.getName()) for array in arrays]
    return list(zip(names, map(ndbridge.from_java, arrays), strict=True))


@pytest.fixture(params=["bytes", "stream"])
def decode(request, java, jmanager):
    def from_stream(data):
        stream = java("java.io.ByteArrayInputStream")(bytes(data))
        try:
            return from_java(java("ai.djl.ndarray.NDList").decode(jmanager, stream))
        except java("java.lang.IllegalArgumentException") as error:
            raise ValueError(f"{error} {error.getCause()}") from None

    return ndlist.decode if request.param == "bytes" else from_stream


@pytest.mark.parametrize("shape", [(), (0, 3), (2, 3), (70_001,)])
def test_each_dtype_comes_back(decode, shape):
    values = np.random.default_rng(0).integers(0, 100, shape)
    arrays = [(name_of(dtype), values.astype(dtype)) for dtype in NUMBERS]
    arrays += [("\0\U0001f600", TEXT), (None, TEXT[:0]), (None, values.T)]
    assert plain(decode(ndlist.encode(arrays))) == plain(arrays)


def test_djl_reads_what_we_write_and_we_what_it_writes(decode, java, jmanager):
    arrays = [("内\0", np.eye(2, dtype="f4")), (None, np.array(7)), ("text", TEXT)]
    theirs = java("ai.djl.ndarray.NDList").decode(jmanager, bytes(ndlist.encode(arrays)))
    assert plain(from_java(theirs)) == plain(decode(bytes(theirs.encode()))) == plain(arrays)


@pytest.mark.parametrize("version", [1, 2])
def test_the_older_versions_are_read(decode, version):
    data = encoded(b"INT16", [2], 4, b"\1\0\2\0", version=version)
    assert plain(decode(data)) == plain([(None, np.array([1, 2], "i2"))])


@pytest.mark.parametrize("dtype", NUMBERS, ids=name_of)
def test_a_big_endian_array_has_its_values(decode, dtype):
    values = np.array([1 + 2j, 3] if dtype == COMPLEX64 else [1, 0, 3]).astype(dtype)
    width = 4 if dtype == COMPLEX64 else dtype.itemsize
    data = values.view("u1").reshape(-1, width)[:, ::-1].tobytes()
    content = encoded(name_of(dtype).upper().encode(), values.shape, len(data), data, b">")
    assert plain(decode(content)) == plain([(None, values)])


def test_a_list_that_ends_anywhere_is_refused_and_leaves_no_reader(decode):
    whole, held = ndlist.encode([("a", TEXT), ("b", np.ones(2))]), set(remotes._held)
    for end in range(9, len(whole)):  # DJL itself reads that many, to tell the format.
        with pytest.raises(ValueError, match="truncated"):
            decode(whole[:end])
    assert len(decode(whole)) == 2
    assert set(remotes._held) <= held


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (encoded(b"UINT8", [TWO_GB], TWO_GB), "truncated"),
        (encoded(b"UINT8", [2], TWO_GB), "claims 2000000000 bytes"),
        (encoded(b"UINT8", [-1, -2], 2, b"ab"), "negative size"),
        (encoded(b"UINT8", [0, 2**62, 4], 0), "overflows"),
        (encoded(b"STRING", [TWO_GB // 4], TWO_GB // 4), "truncated"),
        (encoded(b"STRING", [2], 1, b"\0\0"), "claims 1 strings"),
        (encoded(b"UINT8", [], 1)[:-13] + struct.pack(">i", TWO_GB // 8), "250000000 axes"),
        (encoded(b"UNKNOWN", [], 0), "unknown dtype"),
        (encoded(b"UINT8", [], 1, b"a", version=4), "unknown version 4"),
        (b"\0\0\0\1some other file", "not an array"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_claim_is_checked_before_memory_is_taken(decode, java, content, cause):
    threads = java("java.lang.management.ManagementFactory").getThreadMXBean()
    thread = java("java.lang.Thread").currentThread().getId()
    before = threads.getThreadAllocatedBytes(thread)
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=cause):
            decode(content)
        assert tracemalloc.get_traced_memory()[1] < 1 << 24
    finally:
        tracemalloc.stop()
    assert threads.getThreadAllocatedBytes(thread) - before < 1 << 24


def test_a_stream_is_read_no_further_than_the_array(java, jmanager):
    data = bytes(djl.create(jmanager, np.arange(3)).encode())
    parts = [java("java.io.ByteArrayInputStream")(part) for part in (data[:9], data[9:] + b"rest")]
    stream = java("java.io.SequenceInputStream")(*parts)
    array = jmanager.decode(stream).addi(1)
    assert (djl.read(array).tolist(), bytes(stream.readAllBytes())) == ([1, 2, 3], b"rest")


def test_an_array_of_many_strings_is_encoded(java, jmanager):
    strings = [str(number) for number in range(101)]
    data = jmanager.create(java("java.lang.String")[:](strings)).encode()
    assert list(jmanager.decode(data).toStringArray()) == strings


def test_a_string_past_the_formats_limit_is_refused():
    with pytest.raises(ValueError, match="up to 65535 bytes, not 65536"):
        ndlist.encode([(None, np.array(["a" * 65536], object))])
