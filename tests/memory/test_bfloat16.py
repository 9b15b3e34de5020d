"""bfloat16 wherever NumPy sees it, and as earlier versions stored it."""

import pickle

import ml_dtypes
import numpy as np
import pytest

from ndbridge.array import files
from support import ROOT

VALUES = [[0, 1, 2.5], [-3, 0, 5]]


def check(array, values=VALUES):
    assert (array.dtype, array.tolist()) == (ml_dtypes.bfloat16, values)


def test_numpy_shares_the_memory(manager):
    source = np.array(VALUES, ml_dtypes.bfloat16)
    array = manager.from_buffer(source, semantics="borrow_mutable")
    for seen in array, np.asarray(array), np.copy(array), np.negative(-array), array + 0 * source:
        check(seen)
    check(pickle.loads(pickle.dumps(array)))
    np.copyto(array, 1)
    np.add(array, array, out=array)
    check(source, [[2] * 3] * 2)


def test_numpy_sums_it_without_rounding_each_step(manager):
    ones = manager.ones(1000, "bfloat16")
    assert [np.sum(ones), np.add.reduce(ones), np.cumsum(ones)[-1], np.mean(ones)] == [1000] * 3 + [
        1
    ]


def test_files_keep_the_type(manager, tmp_path):
    array, path = np.asarray(manager.create(VALUES, "bfloat16")), tmp_path / "a.npy"
    files.write(path, {"": array.T})
    check(np.load(path).T)
    check(files.read(path)[""].T)
    np.save(path, array)
    check(files.read(path)[""])
    np.save(path, array.view("V2"))
    with pytest.raises(ValueError, match="DJL has no dtype"):
        files.read(path)


@pytest.mark.parametrize("commit", ["0c130e1", "346a63d"])
def test_what_a_release_stored_opens(manager, commit):
    folder = ROOT / "tests" / "data" / commit
    stored = pickle.loads((folder / "bfloat16.pickle").read_bytes())
    for name in "dense", "leaf", "csr", "coo", "row_sparse":
        check(stored[name])
    check(stored["view"].T)
    check(stored["scalar"], 2.5)
    check(manager.create(stored["numpy"]))
    check(files.read(folder / "bfloat16.npz")["dense"])
    assert (stored["leaf"].has_gradient(), stored["csr"].sparse_format) == (True, "csr")
