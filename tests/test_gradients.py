"""Gradients: right for every op, and never silently wrong."""

import zlib

import numpy as np
import pytest

import ndbridge
from ndbridge.ops import dispatch, registry

INDEX = np.array([[2, 0, 2], [1, 1, 0]])
MASK = INDEX > 0
M = (2, 3)
IMAGES = (2, 2, 5, 4)
CELL = [(3, 2, 2), (1, 2, 2)]


def gates(count):
    return [(2 * count, 2), (2 * count, 2), (2 * count,), (2 * count,)]


def method(name, *args):
    return lambda x, *rest: getattr(x, name)(*rest, *args)


def written(x, y):
    z = x * 2
    z[:, 1] = y
    z[MASK] *= 3
    return z.muli(z).rdivi(1)


def accumulated(x, y):
    total = x.manager.zeros(x.shape, x.dtype)
    total += x
    total[0] = total[1].duplicate() * y[0]
    return total


UNARY = """
    duplicate neg abs square sqrt cbrt exp log log10 log2 gammaln erf erfinv sin cos tan asin
    acos atan sinh cosh tanh asinh atanh to_degrees to_radians sign floor ceil round trunc relu
    sigmoid soft_plus soft_sign softmax log_softmax leaky_relu elu selu gelu swish mish
    transpose diagonal flatten squeeze rotate90 diff sum prod mean max min cum_sum sort median
    norm normalize trace conj c_identity mp_allreduce_sum
"""
BINARY = "add sub mul div mod pow maximum minimum atan2 xlogy rsub"
WITH_ARGUMENTS = {
    "clip": (0.3, 0.6),
    "reshape": ((3, -1),),
    "broadcast": ((2, 2, 3),),
    "flip": (1,),
    "roll": (1,),
    "tile": ((2, 2),),
    "repeat": (2,),
    "pad": ((1, -1, 0, 2), 5),
    "expand_dims": (1,),
    "swap_axes": (0, 1),
    "split": (3, 1),
    "tile_to": ((6,),),
    "repeat_to": ((6,),),
    "take": (INDEX,),
    "gather": (INDEX, 1),
    "pick": (INDEX[:, 0],),
    "gather_nd": (INDEX % 2,),
    "boolean_mask": (MASK,),
    "sequence_mask": ([1, 2],),
    "cum_prod": (1,),
    "top_k": (2,),
    "percentile": (30,),
}
CASES = {
    **{name: (method(name), M) for name in UNARY.split()},
    **{name: (method(name), M, (3,)) for name in BINARY.split()},
    **{name: (method(name, *args), M) for name, args in WITH_ARGUMENTS.items()},
    **{
        f"{n} negative": (lambda x, n=n: getattr(x - 0.5, n)(), M)
        for n in "abs relu elu gelu cbrt".split()
    },
    **{f"{n} by axis": (method(n, 0, True), (3, 2, 2)) for n in "sum prod mean max min".split()},
    **{
        f"{n} of a scalar": (method(n), ()) for n in "sum prod max exp softmax sort cum_sum".split()
    },
    **{name: (method(name, 4), M) for name in "fft ifft rfft irfft".split()},
    **{name: (method(name, (2, 4)), M) for name in ("fft2", "ifft2")},
    **{name: (method(name, 3, 2, 1, True), IMAGES) for name in ("max_pool", "avg_pool")},
    **{f"global_{name}_pool": (method(f"global_{name}_pool"), IMAGES) for name in ("max", "avg")},
    **{
        f"resize {m}": (method("resize", 3, 4, m), IMAGES)
        for m in ("nearest", "bilinear", "area", "bicubic")
    },
    "acosh": (lambda x: (x + 1).acosh(), M),
    "scalars": (lambda x: (2 / x - x**2) * 2**x, M),
    "to_type": (lambda x: x.to_type("float32").to_type("float64"), M),
    "index": (lambda x: [x[::-1, None, 1:], x[:, INDEX], x[MASK], x[1, 2], x[:0].sum()], M),
    "assignment": (written, M, (2,)),
    "assignment to a constant": (accumulated, M, (2,)),
    "put": (lambda x, y: x.put([5, 0], y), M, (2,)),
    "scatter": (lambda x, y: x.scatter(INDEX[:, :1], y, 1), M, (2, 1)),
    "where": (lambda x, y: x.where(MASK, y), M, (3,)),
    "concat": (lambda x, y: x.concat([y, x], 1), M, (2, 1)),
    "stack": (lambda x, y: x.stack([y], -1), M, M),
    "mat_mul": (method("mat_mul"), (2, 2, 3), (3,)),
    "dot": (method("dot"), M, (2, 3, 2)),
    "batch_dot": (method("batch_dot"), (2, 2, 3), (2, 3, 1)),
    "batch_mat_mul": (method("batch_mat_mul"), (2, 2, 3), (2, 3, 1)),
    "inverse": (lambda x: (x + 2 * np.eye(2)).inverse(), (2, 2)),
    "complex": (lambda x: (x.complex() * x.complex().conj().exp()).abs(), (3, 2)),
    "real": (lambda x: x.complex().real(), (3, 2)),
    "stft": (lambda x, window: x.stft(4, 2, True, window), (9,), (4,)),
    "prelu": (lambda x, alpha: (x - 0.5).prelu(alpha), M, (3,)),
    "linear": (method("linear"), (2, 2, 3), (4, 3), (4,)),
    "embedding": (lambda table: table.manager.create(INDEX).embedding(table), (3, 2)),
    "dropout": (method("dropout"), M),
    "layer_norm": (lambda x, g, b: x.layer_norm(3, g, b), M, (3,), (3,)),
    "batch_norm": (
        lambda x, g, b: x.batch_norm(np.zeros(2), np.ones(2), g, b, training=True),
        (3, 2, 2),
        (2,),
        (2,),
    ),
    "convolution": (method("convolution", 2, 1, 1, 2), IMAGES, (4, 1, 3, 2), (4,)),
    "convolution 1d": (method("convolution", 1, 0, 2), (1, 2, 6), (2, 2, 2), (2,)),
    "convolution 3d": (method("convolution"), (1, 1, 3, 3, 3), (2, 1, 2, 2, 2), (2,)),
    "deconvolution": (method("deconvolution", 2, 1, 1), (1, 2, 3), (2, 3, 3), (3,)),
    "lp_pool": (method("lp_pool", 2, 2), IMAGES),
    "global_lp_pool": (method("global_lp_pool", 3), (1, 2, 3)),
    "rnn": (lambda x, h, *p: x.rnn(h, p), *CELL, *gates(1)),
    "gru": (lambda x, h, *p: x.gru(h, p), *CELL, *gates(3)),
    "lstm": (lambda x, h, *p: x.lstm([h, h * 2], p), *CELL, *gates(4)),
    "interpolation": (method("interpolation", (3, 6)), IMAGES),
    "crop": (method("crop", 1, 0, 2, 1), IMAGES),
    "to_tensor": (lambda x: (x * 255).to_tensor(), (2, 2, 3)),
    "normalize_image": (method("normalize_image", [0.1, 0.2], [2, 3]), IMAGES),
    "random_color_jitter": (method("random_color_jitter", 0.5, 0.5, 0.5, 0.5), (2, 2, 3)),
}
NO_GRADIENT = {"unique"}


def scalar(function, arrays):
    """Returns a weighted sum of all that `function` returns."""
    ndbridge.set_random_seed(0)
    results = function(*arrays)
    total = 0
    for result in results if isinstance(results, list) else [results]:
        real = (result.real() if result.dtype.kind == "c" else result).to_type("float64")
        total = total + (real * np.cos(np.arange(real.size)).reshape(real.shape)).sum()
    return total


@pytest.mark.parametrize("name", CASES)
def test_a_gradient_agrees_with_finite_differences(manager, name):
    function, *shapes = CASES[name]
    rng = np.random.default_rng(zlib.crc32(name.encode()))
    values = [np.array(rng.uniform(0.1, 0.9, shape)) for shape in shapes]
    leaves = [manager.create(value).set_requires_gradient() for value in values]
    with ndbridge.GradientCollector() as collector:
        recorded = scalar(function, leaves)
        collector.backward(recorded)
    plain = [manager.from_buffer(value, semantics="borrow_mutable") for value in values]
    assert recorded.item() == pytest.approx(scalar(function, plain).item(), rel=1e-5, abs=1e-6)
    passes_float32 = (
        any(word in name for word in ("ft", "complex", "real", "to_t")) and "soft" not in name
    )
    step, tolerance = (1e-3, 2e-3) if passes_float32 else (1e-6, 1e-5)
    for value, leaf in zip(values, leaves, strict=True):
        expected = np.empty(value.shape)
        for at in np.ndindex(value.shape):
            sides = []
            for change in (step, -2 * step):
                value[at] += change
                sides.append(scalar(function, plain).item())
            value[at] += step
            expected[at] = (sides[0] - sides[1]) / (2 * step)
        np.testing.assert_allclose(leaf.get_gradient(), expected, rtol=tolerance, atol=tolerance)


def test_every_differentiable_primitive_has_a_paddle_kernel():
    ndbridge.GradientCollector().close()
    built_in = [op for op in dispatch.ops.values() if type(op) is dispatch.Op and op.differentiable]
    covered = {name for name, backend in registry.kernels if backend != "numpy"}
    assert {op.name for op in built_in} - covered == NO_GRADIENT


@pytest.fixture
def x(manager):
    return manager.create([1.0, 2.0]).set_requires_gradient()


@pytest.fixture
def collector():
    with ndbridge.GradientCollector() as collector:
        yield collector


def test_gradients_add_up_in_a_collector_and_start_anew_in_the_next(x):
    for _ in range(2):
        with ndbridge.GradientCollector() as collector:
            collector.backward(x * 3)
            collector.backward(x.scale_gradient(0.5) * x.stop_gradient())
            with pytest.raises(ndbridge.GradientError, match="already open"):
                ndbridge.GradientCollector()
        assert x.get_gradient().tolist() == [3.5, 4]


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32"])
def test_a_strided_leaf_of_any_float_dtype(manager, collector, dtype):
    leaf = manager.create([[1, 2], [3, 4]], dtype).transpose().set_requires_gradient()
    result = leaf.square()
    collector.backward(result)
    assert (result.dtype, leaf.get_gradient().dtype) == (leaf.dtype, leaf.dtype)
    assert leaf.get_gradient().tolist() == [[2, 6], [4, 8]]


def test_a_result_can_keep_its_gradient(x, collector):
    middle = (x * 2).set_requires_gradient()
    collector.backward(middle.square())
    assert (middle.get_gradient().tolist(), x.get_gradient().tolist()) == ([4, 8], [8, 16])


def test_a_large_margin_is_not_clipped(manager, collector):
    logits = manager.create([0.0, 200.0]).set_requires_gradient()
    assert logits.log_softmax().tolist() == [-200, 0]


def test_an_in_place_op_on_a_result_that_backward_needs_is_right(x, collector):
    y = (1 / x).addi(1).muli(2)
    collector.backward(y)
    assert (y.tolist(), x.get_gradient().tolist()) == ([4, 3], [-2, -0.5])


@pytest.mark.parametrize("show", [np.asarray, lambda y: y.stop_gradient(), lambda y: y[:]])
def test_a_recorded_in_place_op_is_seen_through_every_view(x, collector, show):
    y = x * 2
    view = show(y)
    collector.backward(y.muli(x))
    assert (view.tolist(), x.get_gradient().tolist()) == ([2, 8], [4, 8])


WRITES = {
    "an op": lambda array, source: array.muli(5),
    "a view": lambda array, source: array[1:].muli(5),
    "a NumPy view": lambda array, source: np.asarray(array).fill(5),
    "the creation buffer": lambda array, source: source.fill(5),
}


@pytest.mark.parametrize("write", WRITES.values(), ids=WRITES)
def test_a_write_to_what_backward_needs_is_an_error(manager, x, collector, write):
    source = np.array([3, 4], "f4")
    factor = manager.from_buffer(source, semantics="borrow_mutable")
    loss = x * factor
    write(factor, source)
    with pytest.raises(ndbridge.GradientError, match="changed in place"):
        collector.backward(loss)


@pytest.mark.parametrize("write", WRITES.values(), ids=WRITES)
def test_without_the_watch_that_write_corrupts_the_gradient(
    manager, x, collector, write, monkeypatch
):
    from ndbridge.kernels.paddle.watch import Watch

    monkeypatch.setattr(Watch, "note_write", lambda *_: None)
    monkeypatch.setattr(Watch, "verify", lambda _: None)
    source = np.array([3, 4], "f4")
    factor = manager.from_buffer(source, semantics="borrow_mutable")
    loss = x * factor
    write(factor, source)
    collector.backward(loss)
    assert x.get_gradient().tolist() != [3, 4]


def test_a_buffer_may_be_refilled_between_backward_passes(manager, x, collector):
    source = np.empty(2, "f4")
    batch = manager.from_buffer(source, semantics="borrow_mutable")
    for value in (1, 10):
        source.fill(value)
        collector.backward(x * batch)
    assert x.get_gradient().tolist() == [11, 11]


def overwritten_output(x):
    y = x.exp()
    y.stop_gradient().addi(1)
    return y


def stale_base(x):
    y = x * 2
    y[:1].muli(3)
    return y


def unaware_view(x):
    total = x.manager.zeros(2)
    view = total[:]
    total += x
    return view * x


def leaf_view(x):
    return x[:1].addi(1)


def no_kernel(x):
    return x.unique()[0]


def written_result(x):
    y = x * 2
    np.asarray(y).fill(0)
    return y


def unrecorded(x):
    return x.stop_gradient()


@pytest.mark.parametrize(
    "build",
    [
        overwritten_output,
        stale_base,
        unaware_view,
        leaf_view,
        no_kernel,
        written_result,
        unrecorded,
    ],
)
def test_what_cannot_be_right_is_an_error(x, collector, build):
    with pytest.raises(ndbridge.GradientError):
        collector.backward(build(x))


def test_a_result_of_an_earlier_collector_is_not_silently_cut(x):
    with ndbridge.GradientCollector():
        old = x * 2
    with (
        ndbridge.GradientCollector() as collector,
        pytest.raises(ndbridge.GradientError, match="earlier"),
    ):
        collector.backward(old * x)


def test_the_graph_holds_a_creation_buffer_until_the_collector_closes(manager, x):
    done = []
    with ndbridge.GradientCollector() as collector:
        source = np.array([3, 4], "f4")
        with manager.from_buffer(
            source, semantics="borrow_mutable", on_done=lambda: done.append(1)
        ) as batch:
            loss = (x * batch + x * batch).sum()
        assert not done
        collector.backward(loss)
    assert done == [1]


def test_c_identity_copies_and_checks_its_ring(manager):
    array = manager.arange(3)
    (copy,) = manager.invoke("c_identity", [array], ring_id=2, use_calc_stream=False)
    assert copy.content_equals(array)
    assert not np.shares_memory(np.asarray(copy), np.asarray(array))
    with pytest.raises(ValueError, match="not negative"):
        array.c_identity(ring_id=-1)
