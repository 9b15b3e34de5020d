"""The Python NDArray as a Python programmer uses it."""

import inspect
import math
import pickle
import sys
import tracemalloc

import numpy as np
import pytest

import ndbridge
from ndbridge.ops import dispatch, registry
from ndbridge.ops.updates import Update
from support import ROOT, output_of, run


def test_operators_and_their_dtypes(manager):
    a = manager.create([[1, 2], [3, 4]], "int32")
    assert (10 - a * 2).tolist() == [[8, 6], [4, 2]]
    assert (a @ a % 4).tolist() == [[3, 2], [3, 2]]
    assert ((a > 1) & ~(a == 4)).tolist() == [[False, True], [True, False]]
    assert [x.dtype for x in (a + 1, a / a, a * 0.5, a.sum())] == ["i4", "f4", "f4", "i8"]
    assert isinstance(np.ones(2, "f4") + a, ndbridge.NDArray)
    alias = a
    a += 1
    assert alias is a
    with pytest.raises(TypeError, match="cannot hold"):
        a /= 2
    with pytest.raises(TypeError, match="take booleans"):
        a & a


def test_indexing_reads_views_and_writes_through(manager):
    a = manager.arange(12).reshape(3, 4)
    a[0][1:3] = -1
    a[a > 9] = 0
    a[[1], ::-1] = [1, 2, 3, 4]
    assert a.tolist() == [[0, -1, -1, 3], [4, 3, 2, 1], [8, 9, 0, 0]]
    assert a[..., None, -1].shape == (3, 1)
    assert [int(row[0]) for row in a] == [0, 4, 8]
    assert a[2, 1].shape == ()


def test_scopes_close_results_but_not_what_was_moved_out(manager):
    with manager.new_sub_manager() as scope:
        lost = scope.ones(2) + 1
        kept = (lost + 1).attach(manager)
    assert kept.tolist() == [3, 3]
    assert repr(lost) == "NDArray(closed)"
    for use in (lost.exp, lambda: scope.ones(1), lambda: kept + lost):
        with pytest.raises(ndbridge.ClosedError):
            use()


def test_repr_and_signatures(manager):
    assert repr(manager.create([1.5, 2])) == "NDArray([1.5, 2. ], shape=(2,), dtype=float32)"
    assert list(inspect.signature(ndbridge.NDArray.sum).parameters) == ["self", "axes", "keep_dims"]
    assert manager.ones((2, 3)).sum(keep_dims=True, axes=1).shape == (2, 1)


def test_a_vast_sparse_array_is_shown_and_pickled_as_its_entries(manager):
    vast = manager.create_coo([1.0, 2.0], [[0, 5], [7, 9]], (10**6, 10**6))
    restored = pickle.loads(pickle.dumps(vast))
    assert repr(restored).startswith("NDArray(<2 entries>, shape=(1000000, 1000000)")
    assert restored.strides == (10**6, 1)
    small = pickle.loads(pickle.dumps(manager.eye(2).to_sparse("row_sparse")))
    assert (small.sparse_format, small.tolist()) == ("row_sparse", [[1, 0], [0, 1]])


@pytest.mark.filterwarnings("error")
def test_numpy_does_not_warn(manager):
    assert math.isnan((manager.zeros(1) / 0).item())
    assert math.isnan(manager.zeros(0).mean().item())
    assert manager.create([1 + 2j]).to_type("float32").tolist() == [1]


def test_bfloat16_rounds_to_even(manager):
    rounded = manager.create([1 + 2**-8, 1 + 3 * 2**-8, math.inf, math.nan], "bfloat16")
    np.testing.assert_equal(rounded.tolist(), [1, 1 + 2**-6, math.inf, math.nan])
    assert (rounded[:2] * 2).sum().dtype == rounded.dtype


def test_special_functions_are_accurate(manager):
    x = np.linspace(-6, 6, 2001)
    exact = [math.erf(value) for value in x]
    np.testing.assert_allclose(manager.create(x, "f4").erf(), exact, rtol=5e-7, atol=0)
    np.testing.assert_allclose(manager.create(x / 3).erf().erfinv(), x / 3, rtol=1e-12)


def test_a_nan_stays_near_its_pixel_when_resized(manager):
    image = manager.ones((32, 32, 3))
    image[0, 0, 0] = math.nan
    assert image.resize(16, 16).is_nan().nonzero().tolist() == [[0, 0, 0]]


def test_deconvolution_is_the_adjoint_of_convolution(manager):
    ndbridge.set_random_seed(0)
    x, weight = (manager.random_normal(0, 1, s, "f8") for s in [(2, 4, 8, 7), (6, 2, 3, 2)])
    settings = {"stride": (2, 3), "padding": 1, "dilation": (1, 2), "groups": 2}
    y = x.convolution(weight, **settings)
    back = y.deconvolution(weight, out_padding=(1, 0), **settings)
    assert (back * x).sum().item() == pytest.approx((y * y).sum().item())


def test_a_large_layer_norm_on_paddle_equals_small_ones_on_numpy(manager):
    x = manager.create(np.random.default_rng(0).normal(3, 2, (512, 256)), "f4").transpose()
    parts = [np.asarray(part.layer_norm(512)) for part in x.split(4)]
    np.testing.assert_allclose(x.layer_norm(512), np.concatenate(parts), atol=1e-4)


@pytest.mark.parametrize(
    ("work", "results"),
    [
        (lambda x, n: x + x, 1),
        (lambda x, n: x * n, 1),
        (lambda x, n: n.exp(), 1),
        (lambda x, n: x.reshape(1000, -1).transpose() / 2, 1),
        (lambda x, n: x.addi(n), 0),
        (lambda x, n: n.sum(), 0),
        (lambda x, n: x[::2].mean(), 0),
    ],
)
def test_an_op_makes_no_hidden_copy(manager, work, results):
    x, n = manager.ones(1_000_000), manager.ones(1_000_000, "uint8")
    tracemalloc.start()
    try:
        work(x, n)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 4_000_000 * (results + 0.1)


def test_a_miss_names_op_backend_and_dtype(manager):
    with pytest.raises(TypeError, match="softmax has no numpy kernel for dtype int32"):
        manager.arange(3).softmax()


def test_every_op_has_a_kernel_and_every_kernel_an_op():
    built_in = [op for op in dispatch.ops.values() if type(op) in (dispatch.Op, Update)]
    names = {name for name, backend in registry.kernels if backend != "paddle"}
    assert {op.name for op in built_in} == names


def test_a_registered_op_is_reached_from_both_languages(manager, jmanager, java):
    kept = np.zeros(2, "f4")

    @ndbridge.register_op("scaled_twice")
    def scaled(x, factor=1):
        kept[:] = x * factor
        return kept, x

    first, same = manager.invoke("scaled_twice", [manager.ones(2)], factor=3)
    params = java("ai.djl.util.PairList")()
    params.add("factor", 5.0)
    inputs = java("ai.djl.ndarray.NDList")()
    inputs.add(ndbridge.to_java([1.0, 2.0], jmanager))
    assert list(jmanager.invoke("scaled_twice", inputs, params).head().toFloatArray()) == [5, 10]
    assert (first.tolist(), same.tolist()) == ([3, 3], [1, 1])
    with pytest.raises(ndbridge.ModelError, match="unexpected keyword"):
        manager.invoke("scaled_twice", [first], other=1)
    with pytest.raises(ValueError, match="already exists"):
        ndbridge.register_op("add")(scaled)


def test_the_op_reference_is_current():
    made = output_of(run(sys.executable, ROOT / "scripts" / "op_reference.py"))
    assert made == (ROOT / "docs" / "ops.md").read_text(), "run: make docs"
