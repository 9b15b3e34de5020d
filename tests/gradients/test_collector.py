"""A gradient is right, or there is an error: whatever is written, and on whichever thread."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import ndbridge
from ndbridge.gradients import watch
from support import output_of, python_command, run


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
    monkeypatch.setattr(watch.Saved, "is_intact", lambda _: True)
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


def test_a_write_through_a_view_taken_after_the_use_is_an_error(manager, x, collector):
    factor = manager.create([3.0, 4.0]) * 1
    loss = x * factor
    np.asarray(factor).fill(5)
    with pytest.raises(ndbridge.GradientError, match="changed in place"):
        collector.backward(loss)


def test_an_update_between_forward_and_backward_is_an_error_that_changes_nothing(x, collector):
    other = x.stop_gradient().duplicate().set_requires_gradient()
    loss = x.square() + other
    x.sgd_update([1.0, 1.0])
    with pytest.raises(ndbridge.GradientError, match="changed in place"):
        collector.backward(loss)
    assert other.get_gradient().tolist() == [0, 0]


def test_a_write_to_what_backward_does_not_need_is_harmless(manager, x, collector):
    term, index, mask = manager.ones(2), manager.create([1, 1]), manager.create([True, False])
    loss = (x + term).take(index).where(mask, 0) + x[index]
    term.muli(2), index.muli(0), mask.muli(False)
    collector.backward(loss)
    assert x.get_gradient().tolist() == [0, 3]


def test_a_refused_write_leaves_the_array_in_the_graph(x, collector):
    y = x.exp()
    with pytest.raises(IndexError):
        y[5] = 1
    collector.backward(y)
    assert x.get_gradient().all_close(y)


def test_an_array_that_took_a_result_can_still_be_written_outside_the_graph(manager, x, collector):
    total = manager.zeros(2).addi(x)
    constant = total.stop_gradient()
    collector.backward(constant.reshape(1, 2) * x + total)
    constant.muli(2)
    assert (x.get_gradient().tolist(), total.tolist()) == ([2, 3], [2, 4])


def test_a_graph_can_be_walked_twice(x, collector):
    shared = x.square()
    collector.backward(shared * 2)
    collector.backward(shared)
    assert x.get_gradient().tolist() == [6, 12]


def test_a_collector_resets_only_what_it_reaches(manager, x):
    other = manager.ones(1).set_requires_gradient()
    for leaf in (x, other):
        with ndbridge.GradientCollector() as collector:
            collector.backward(leaf * 3)
    assert x.get_gradient().tolist() == [3, 3]
    with ndbridge.GradientCollector() as collector:
        collector.zero_gradients()
    assert x.get_gradient().tolist() == [0, 0]


def on_another_thread(function):
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(function).result()


def test_each_thread_has_a_collector_of_its_own(manager, x, collector):
    def train():
        w = manager.ones(1).set_requires_gradient()
        for _ in range(2):
            with ndbridge.GradientCollector() as own:
                own.zero_gradients()
                own.backward(w.square())
            w.subi(w.get_gradient() * 0.125 + w * 0.25)
        return w.item()

    loss = x.square()
    collector.backward(loss)
    assert on_another_thread(train) == 0.25
    collector.backward(loss)
    assert x.get_gradient().tolist() == [4, 8]


@pytest.mark.parametrize("in_a_cycle", [False, True])
def test_a_collector_that_is_dropped_unclosed_makes_way(x, in_a_cycle):
    holder = [ndbridge.GradientCollector()]
    holder[0].backward(x * 5)
    with pytest.raises(ndbridge.GradientError, match="already open"):
        ndbridge.GradientCollector()
    holder.append(holder if in_a_cycle else None)
    del holder
    with ndbridge.GradientCollector() as collector:
        collector.backward(x * 3)
    assert x.get_gradient().tolist() == [3, 3]


def test_an_executor_can_run_forward_and_backward(x, collector):
    collector.backward(on_another_thread(x.square))
    on_another_thread(lambda: collector.backward(x * 10))
    assert x.get_gradient().tolist() == [12, 14]


def test_what_only_another_threads_collector_recorded_is_a_constant(manager, x):
    other = on_another_thread(ndbridge.GradientCollector)
    target, moved = x * 3, (x * 2).set_requires_gradient()
    with ndbridge.GradientCollector() as collector:
        collector.backward(target * x + moved.square())
    other.close()
    assert (x.get_gradient().tolist(), moved.get_gradient().tolist()) == ([3, 6], [4, 8])


def test_a_prediction_on_another_thread_never_fails_for_want_of_a_gradient(x, collector):
    def predict():
        return [build(x).tolist() for build in (stale_base, unaware_view, no_kernel)]

    assert on_another_thread(predict) == [[6, 4], [1, 4], [1, 2]]
    with pytest.raises(ndbridge.GradientError, match="unique has no gradient"):
        collector.backward(on_another_thread(lambda: no_kernel(x)))


def test_backward_passes_on_many_threads_all_count(manager, collector):
    w, start = manager.ones(50_000).set_requires_gradient(), threading.Barrier(4)

    def add_up(_):
        start.wait()
        for _ in range(25):
            collector.backward(w * 1)

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(add_up, range(4)))
    assert w.get_gradient().content_equals(100)


@pytest.mark.slow
def test_a_long_chain_needs_neither_stack_nor_paddle():
    script = """
        import sys, threading
        sys.modules["paddle"] = None
        import ndbridge

        def chain(x):
            for _ in range(30_000):
                x = x + 1
            return x

        def main():
            x = ndbridge.NDManager().ones(1).set_requires_gradient()
            with ndbridge.GradientCollector() as collector:
                chain(x).close()
                kept = chain(x)
                collector.backward(kept)
            print(x.get_gradient().item())

        threading.stack_size(1 << 17)
        threading.Thread(target=main).start()
    """
    assert output_of(run(*python_command(script))) == "1.0\n"


def scaled_product(x, y, scale):
    return x * y * scale, x


def test_a_registered_op_can_have_a_gradient(manager, x, collector):
    ndbridge.register_op(
        scaled_product, gradient=lambda g, x, y, scale: (g[0] * y * scale + g[1], None)
    )
    product, same = manager.invoke("scaled_product", [x, manager.create([3, 4])], scale=2)
    collector.backward(product)
    assert x.get_gradient().tolist() == [6, 8]
    collector.backward(same.muli(2))
    assert (x.tolist(), x.get_gradient().tolist()) == ([1, 2], [8, 10])


@pytest.mark.parametrize(
    ("name", "gradient", "error", "words"),
    [
        ("no_rule", None, ndbridge.GradientError, "no_rule has no gradient"),
        ("short_rule", lambda g, x: g[:1], ndbridge.ModelError, r"shapes \[\(2,\)\]"),
        ("long_rule", lambda g, x: (g, g), ndbridge.ModelError, "must return"),
        ("writing_rule", lambda g, x: x.fill(0), ndbridge.ModelError, "read-only"),
    ],
)
def test_a_registered_op_without_a_good_rule_says_so(x, collector, name, gradient, error, words):
    ndbridge.register_op(name, gradient=gradient)(np.exp)
    with pytest.raises(error, match=words):
        collector.backward(*x.manager.invoke(name, [x]))


def test_c_identity_copies_and_checks_its_ring(manager):
    array = manager.arange(3)
    (copy,) = manager.invoke("c_identity", [array], ring_id=2, use_calc_stream=False)
    assert copy.content_equals(array)
    assert not np.shares_memory(np.asarray(copy), np.asarray(array))
    with pytest.raises(ValueError, match="not negative"):
        array.c_identity(ring_id=-1)


@pytest.mark.slow
def test_javas_dropped_collector_makes_way_where_system_gc_is_off():
    script = """
        import jpype, ndbridge
        ndbridge.start_jvm(jvm_args=["-XX:+DisableExplicitGC"])
        engine = jpype.JClass("ai.djl.engine.Engine").getEngine("NDBridge")
        engine.newGradientCollector()
        with engine.newGradientCollector():
            print("opened")
    """
    assert output_of(run(*python_command(script))) == "opened\n"
