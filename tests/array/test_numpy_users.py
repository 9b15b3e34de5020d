"""The Python NDArray in the hands of someone who knows NumPy. NumPy gives the right answers."""

import collections  # noqa: F401 - an expression below uses it
import copy

import numpy as np
import pandas as pd
import pytest

import ndbridge

VALUES = np.random.default_rng(0).permutation(24).reshape(2, 3, 4) - 7

METHODS = """
    a.sum(axis=0); a.sum(axis=(0, -1), keepdims=True); a.sum(axis=()); a.sum(dtype='f8')
    a[0, 0].prod(axis=0); a.mean(); a.mean(axis=1, keepdims=True); (a > 0).mean(); a.max(axis=-1)
    a.min(axis=None, keepdims=True); a.std(); a.var(axis=0, ddof=1); a.std(1, keepdims=True)
    (a > 9).any(axis=1); (a > -5).all(axis=(0, 2), keepdims=True); a.any(); a.all()
    a.argmax(); a.argmin(axis=1); a.argmax(axis=-1, keepdims=True); a.argmax(keepdims=True)
    a.argsort(); a.argsort(axis=None); a.cumsum(axis=1); a.cumsum(); a[0, 0].cumprod()
    a.T; a.mT; a.transpose(1, 0, 2); a.transpose((2, 0, 1)); a.swapaxes(0, 1); a.ravel()
    a.reshape(6, -1); a[:1].squeeze(axis=0); a.astype('f2'); a.astype(int); a.copy(); +a
    a.clip(0, None); a.clip(max=3); a.clip(min=-1, max=2); (a / 7).round(2); a.round(-1)
    a // 2; a // -3; 100 // (a * a + 1); a // 2.5; a // (a[0] * 2 + 1); divmod(a, 5)[1]
    a.nbytes; a.itemsize; a.item(5); 3 in a; 99 in a; round(a[0, 0, 0] / 7, 2)
    'abcd'[a[0, 0].argmax()]; f'{a[1, 1, 1]:.2f} {a[0, 0, 1]} {a.max():>6}'
"""
FUNCTIONS = """
    np.mean(a); np.sum(a, axis=0); np.max(a, 1, keepdims=True); np.std(a, ddof=1); np.median(a)
    np.exp(a); np.add(a, 1); np.maximum.reduce(a, axis=1); np.add.outer(a[0, 0], a[1, 1])
    np.concatenate([a, a], axis=1); np.stack((a, VALUES)); np.block([[a[0], a[1]]])
    np.concatenate(collections.deque([a, a])); np.where(a > 0, a, 0); np.nonzero(a)[1]
    np.sort(a); np.argmax(a); np.squeeze(a); np.round(a, 1); np.clip(a, 0, 1); np.repeat(a, 2)
    np.linalg.norm(a[0]); np.einsum('ijk->ik', a); np.allclose(a, a); np.unique(a); np.shape(a)
    np.zeros_like(a); np.transpose(a, (1, 0, 2)); np.isin(a, a[0]); np.take(a, [1], axis=2)
"""


def expressions(text):
    return [part.strip() for line in text.strip().splitlines() for part in line.split(";")]


def both(expression, manager, dtype):
    values = VALUES.astype(dtype)
    return [eval(expression, {**globals(), "a": a}) for a in (manager.create(values), values)]


@pytest.mark.parametrize("dtype", ["f4", "f8", "i8"])
@pytest.mark.parametrize("expression", expressions(METHODS))
def test_methods_give_numpys_values(manager, expression, dtype):
    ours, numpys = both(expression, manager, dtype)
    if isinstance(numpys, str):
        assert ours == numpys
        return
    assert np.shape(ours) == np.shape(numpys)
    np.testing.assert_allclose(ours, numpys, rtol=1e-6)
    if isinstance(numpys, np.ndarray):
        assert isinstance(ours, ndbridge.NDArray)
        assert ours.dtype == numpys.dtype or (ours.dtype, dtype) == ("f4", "i8")  # DJL's division.


@pytest.mark.parametrize("dtype", ["f4", "i4"])
@pytest.mark.parametrize("expression", expressions(FUNCTIONS))
def test_functions_give_numpys_results(manager, expression, dtype):
    ours, numpys = both(expression, manager, dtype)
    assert type(ours) is type(numpys)
    np.testing.assert_array_equal(ours, numpys, strict=True)


def test_an_operator_gives_an_ndarray_from_either_side(manager):
    a, x = manager.create([1.0, 4.0]), np.array([2, 2], "f4")
    results = [x - a, x / a, x // a, x % a, x**a, x < a, x == a, np.float32(3) * a, x[None] @ a]
    assert all(isinstance(result, ndbridge.NDArray) for result in results)
    expected = [[1, -2], [2, 0.5], [2, 0], [0, 2], [2, 16], [0, 1], [0, 0], [3, 12], [10]]
    assert [result.tolist() for result in results] == expected
    assert np.matmul(np.ones((1, 2)), a).tolist() == [5]


def test_writes_reach_the_array_or_are_refused(manager):
    a = manager.create([1.0, 4.0, 9.0])
    view = a[1:]
    assert np.sqrt(a, out=a) is a
    np.add.at(a, [2, 2], 2)
    a //= 2
    assert view.tolist() == [1, 3]
    with pytest.raises(ValueError, match="read-only"):
        np.copyto(a.to_sparse("coo"), 0)
    with pytest.raises(TypeError, match="cannot hold"):
        manager.arange(3).__ifloordiv__(0.5)
    for other in a.copy(), a.astype(a.dtype), copy.copy(a), copy.deepcopy(a):
        other.fill(7)
    assert a.tolist() == [0, 1, 3]


def test_floor_division_is_exact(manager):
    assert (manager.create([2**62 + 3, -7]) // 2).tolist() == [2**61 + 1, -4]
    assert (manager.create([1.0], "f8") // 0.1).tolist() == [9]
    assert (manager.create([7.0], "bfloat16") // 2).tolist() == [3]
    with pytest.raises(OverflowError):
        manager.ones(1, "uint8") // 300
    with pytest.raises(OverflowError):
        manager.ones(1, "uint8") // np.int64(300)
    with pytest.raises(ValueError, match="division by zero"):
        manager.create([1, 2]) // manager.create([1, 0])


def test_numpy_reads_bfloat16_and_sparse_arrays(manager):
    assert np.mean(manager.create([1, 2], "bfloat16")) == 1.5
    assert np.sum(manager.eye(3).to_sparse("csr")) == 3


def test_gradients_flow_through_numpys_functions_or_a_warning_says_not(manager):
    w = manager.create([1.0, 2.0], "f8").set_requires_gradient()
    with ndbridge.GradientCollector() as collector:
        joined = np.concatenate([np.exp(w), np.where(w > 1, np.power(2, w), w)])
        collector.backward(np.sum(joined, axis=0) + np.ones(2) @ w.T + np.var(w))
        with pytest.warns(UserWarning, match="no gradient flows through NumPy's median"):
            np.median(w)
    expected = np.exp([1, 2]) + np.array([1, 4 * np.log(2)]) + 1 + np.array([-0.5, 0.5])
    np.testing.assert_allclose(w.get_gradient(), expected, rtol=1e-6)


@pytest.mark.filterwarnings("ignore:no gradient flows")
@pytest.mark.parametrize(
    "function", [np.median, np.flip, np.linalg.inv, lambda w: np.linalg.svd(w).S, np.log1p]
)
def test_backward_fails_where_numpy_would_have_cut_the_gradient(manager, function):
    values = np.array([[2.0, 1.0], [0.0, 4.0]])
    w = manager.create(values).set_requires_gradient()
    with ndbridge.GradientCollector() as collector:
        cut = function(w)
        np.testing.assert_allclose(cut, function(values))
        with pytest.raises(ndbridge.GradientError, match="no gradient flows through NumPy's"):
            collector.backward(w.sum() + cut)
        collector.backward(w.sum() + function(w.stop_gradient()).sum())
    assert w.get_gradient().content_equals(1)


def test_pandas_data_is_copied_with_its_common_dtype(manager):
    frame = pd.DataFrame({"n": [1, 2], "flag": [True, False], "x": pd.array([0.5, None])})
    frame["kind"] = pd.Categorical([3, 4])
    np.testing.assert_array_equal(manager.create(frame), [[1, 1, 0.5, 3], [2, 0, np.nan, 4]])
    assert manager.create(frame[["n", "flag"]]).dtype == "i8"
    assert manager.create(frame[::-1], "f4")[:, 0].tolist() == [2, 1]
    assert manager.create(pd.Series(["a", "内"])).tolist() == ["a", "内"]
    assert manager.create(pd.Series([1, 2], dtype=object)).tolist() == [1, 2]
    assert manager.create(frame.index).tolist() == [0, 1]
    assert manager.create(frame[:0]).shape == (0, 4)
    manager.create(frame["n"]).fill(0)
    assert frame["n"].tolist() == [1, 2]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"x": [1], "name": ["a"]}, r"columns \['name'\] hold text"),
        ({"name": ["a", None]}, "column 'name': it has missing values"),
        ({"when": pd.to_datetime(["2020-01-01"])}, "column 'when': DJL has no dtype"),
    ],
)
def test_a_column_that_does_not_fit_is_named(manager, columns, message):
    with pytest.raises(TypeError, match=message):
        manager.create(pd.DataFrame(columns))
