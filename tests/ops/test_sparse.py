"""Sparse arrays: the same answers as dense ones, and without being made dense."""

import numpy as np
import pytest

import ndbridge
from ndbridge.ops import sparse

FORMATS = ["coo", "csr", "row_sparse"]
MILLION = 10**6

READS = {
    "sum": lambda x: x.sum(),
    "sum of rows": lambda x: x.sum(-1, True),
    "mean": lambda x: x.to_type("float32").mean(0),
    "count": lambda x: x.count_nonzero(0),
    "nonzero": lambda x: x.nonzero(),
    "any": lambda x: x.any(),
    "element": lambda x: x[-1, 2],
    "row": lambda x: x[1],
    "slices": lambda x: x[::-2, 1:99:2],
    "nothing": lambda x: x[3:3],
    "positions": lambda x: x[[0, 2]],
    "head": lambda x: x._head(7),
    "vector product": lambda x: x.to_type("float32") @ np.arange(5, dtype="float32"),
    "matrix product": lambda x: x.to_type("float64").dot(np.arange(10.0).reshape(5, 2)),
    "dense op": lambda x: x.flip(0),
}


def coo(manager, data, indices, shape):
    value = sparse.create_coo(np.asarray(data), np.asarray(indices), shape)
    return ndbridge.NDArray(manager, value)


@pytest.fixture
def huge(manager):
    indices = [[MILLION - 1, 0, 7], [5, 1, MILLION - 1]]
    return coo(manager, np.float32([3, 1, 2]), indices, (MILLION, MILLION))


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "uint8", "bool"])
@pytest.mark.parametrize("density", [0, 0.3])
@pytest.mark.parametrize("sparse_format", FORMATS)
def test_a_sparse_array_reads_like_its_dense_form(manager, sparse_format, density, dtype):
    rng = np.random.default_rng(1)
    values = rng.integers(1, 200, (4, 5)) * (rng.random((4, 5)) < density)
    plain = manager.create(values).to_type(dtype)
    x = plain.to_sparse(sparse_format)
    for name, read in READS.items():
        got, want = read(x), read(plain)
        assert got.sparse_format == "dense", name
        assert got.content_equals(want), name
    for other_format in FORMATS:
        other = x.to_sparse(other_format)
        assert other.sparse_format == other_format
        assert other.content_equals(x)
        assert other.to_dense().content_equals(plain)
    assert x.content_equals(False if dtype == "bool" else 0) == (density == 0)


@pytest.mark.parametrize("sparse_format", FORMATS)
def test_a_huge_array_is_never_made_dense(huge, sparse_format):
    x = huge.to_sparse(sparse_format)
    assert x.duplicate().sparse_format == sparse_format
    assert x.duplicate().content_equals(huge)
    assert x.to_type("float64").all_close(huge)
    assert not x.content_equals(0)
    assert x.sum().item() == 6
    assert x.mean().item() == pytest.approx(6e-12)
    assert x[-1, 5].item() == 3
    assert x[7, -2:].tolist() == [0, 2]
    assert x.nonzero().tolist() == [[0, 1], [7, MILLION - 1], [MILLION - 1, 5]]
    assert (x @ np.ones(MILLION, "float32"))[[0, 1, 7]].tolist() == [1, 0, 2]


def test_arrays_with_entries_at_other_positions_differ(manager):
    first, second = (coo(manager, [1.0], [[at]], (10**12,)) for at in (3, 4))
    assert not first.content_equals(second)
    assert not first.all_close(second)


def test_many_entries_at_one_position_are_summed_accurately(manager):
    x = coo(manager, np.full(MILLION, 0.1, "float32"), np.ones((1, MILLION), int), (2,))
    assert x.to_dense().tolist() == pytest.approx([0, 1e5])
