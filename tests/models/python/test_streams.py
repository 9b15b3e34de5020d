"""Generators, plain and async."""

import jpype
import numpy as np
import pytest

import ndbridge

MODEL = """
    import asyncio, numpy as np, time
    events = []

    def count(limit):
        try:
            for n in range(3):
                events.append(n)
                if n == limit:
                    raise KeyError("midway")
                yield n
        finally:
            events.append("closed")

    async def count_async(limit):
        try:
            for n in range(3):
                await asyncio.sleep(0)
                events.append(n)
                if n == limit:
                    raise KeyError("midway")
                yield n
        finally:
            await asyncio.sleep(0)
            events.append("closed")

    def reuse(x):
        buffer = np.zeros(1, "f4")
        for _ in count(9):
            buffer += x
            yield {"sum": buffer}

    def slow():
        time.sleep(0.5)
        yield "late"

    def run(order):
        if isinstance(order, np.ndarray):
            return reuse(order)
        if order == "events":
            return [events.pop(0) for _ in range(len(events))]
        return eval(order)

    load = lambda folder, options: run
"""


@pytest.fixture(scope="module")
def model(serve, workers):
    return serve(MODEL, ("String", "Stream"), workers=workers)


@pytest.fixture
def events(model, typed):
    predictor = typed(model, "List")
    predictor.predict("events")
    return lambda: list(predictor.predict("events"))


@pytest.fixture(params=["count", "count_async"])
def count(request):
    return request.param


def test_an_item_is_made_when_it_is_read(model, events, count):
    with model.newPredictor().streamingPredict(f"{count}(9)").getIterativeOutput() as stream:
        items = stream.iterator()
        assert (items.next(), events()) == (0, [0])
        assert (items.next(), events()) == (1, [1])
    assert events() == ["closed"]
    with pytest.raises(jpype.JException, match="closed"):
        items.next()


def test_closing_the_predictor_closes_its_streams(model, typed, events, count):
    with typed(model, "Iterator") as predictor:
        items = predictor.predict(f"{count}(9)")
        items.next()
    assert events() == [0, "closed"]
    with pytest.raises(jpype.JException, match="closed"):
        items.hasNext()


def test_a_stream_keeps_its_predictor_from_being_collected(java, model):
    items = model.newPredictor().predict("iter('ab')").iterator()
    java("java.lang.System").gc()
    java("java.lang.System").runFinalization()
    assert list(items) == ["a", "b"]


def test_a_failure_midway_is_no_quiet_end(model, count):
    items = model.newPredictor().predict(f"{count}(1)").iterator()
    assert items.next() == 0
    with pytest.raises(jpype.JException, match="KeyError: 'midway'"):
        items.hasNext()


def test_a_chunked_output(java, model, typed, request_of, events, count):
    predictor = typed(model, "Output", "Input")
    minute = 1, java("java.util.concurrent.TimeUnit").MINUTES
    chunks = predictor.predict(request_of(f"{count}(9)", "text/plain")).getData()
    assert isinstance(chunks, java("ai.djl.inference.streaming.ChunkedBytesSupplier"))
    assert (bytes(chunks.nextChunk(*minute)), events()) == (b"0\n", [0])
    assert (chunks.getAsString(), events()) == ("1\n2\n", [1, 2, "closed"])

    request = request_of(f"{count}(9)", "text/plain")
    chunks = predictor.predict(request).getData()
    chunks.nextChunk(*minute)
    request.setCancelled(True)
    assert (chunks.hasNext(), events()) == (False, [0, "closed"])


def test_a_chunk_that_comes_after_the_timeout_is_not_lost(java, model, typed, request_of):
    chunks = typed(model, "Output", "Input").predict(request_of("slow()", "text/plain")).getData()
    with pytest.raises(jpype.JException, match="timeout"):
        chunks.nextChunk(1, java("java.util.concurrent.TimeUnit").NANOSECONDS)
    assert chunks.getAsString() == "late"


def test_the_block_streams_arrays_for_a_translator(java, model, jmanager, events):
    inputs = java("ai.djl.ndarray.NDList")(ndbridge.to_java(np.float32([2]), jmanager))
    store = java("ai.djl.training.ParameterStore")(jmanager, False)
    with model.getBlock().forwardStream(store, inputs, False) as stream:
        first = stream.limit(2).toList()
    assert [arrays.get("sum").getFloat(0) for arrays in first] == [2, 4]
    assert events() == [0, 1, "closed"]


def test_a_plain_result_is_a_stream_of_one(model):
    assert list(model.newPredictor().predict("'once'").toList()) == ["once"]
