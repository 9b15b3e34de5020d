"""An interrupt is the application's own: no array op fails for it, and none clears it."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import ndbridge
from support import djl, java_command, output_of, run

FIRST_USE = """
import ai.djl.ndarray.*;
import ai.djl.ndarray.types.*;

public class FirstUse {
    public static void main(String[] args) {
        Thread.currentThread().interrupt();
        try (NDManager manager = NDManager.newBaseManager()) {
            NDArray small = manager.ones(new Shape(1));
            long size = manager.zeros(new Shape(70_000_000)).size();
            System.out.print(small.getFloat(0) + " " + size + " " + Thread.interrupted());
        }
    }
}
"""


@pytest.fixture
def interrupted(java):
    """Gives a function that calls another on an interrupted thread, which must stay so."""

    def call(work):
        thread = java("java.lang.Thread")
        thread.currentThread().interrupt()
        result = work()
        assert thread.interrupted()
        return result

    with ThreadPoolExecutor(1) as pool:
        yield lambda work: pool.submit(call, work).result()


@pytest.mark.slow
def test_starting_the_engine_and_a_large_array(tmp_path):
    (tmp_path / "FirstUse.java").write_text(FIRST_USE)
    assert output_of(run(*java_command(tmp_path / "FirstUse.java"))) == "1.0 70000000 true"


def test_the_collection_before_a_memory_limit(jmanager, interrupted):
    jmanager.ones(djl.shape(1000))
    ndbridge.set_memory_limit(ndbridge.memory_stats()["owned_bytes"] + 4000)
    try:
        interrupted(lambda: jmanager.getEngine().newBaseManager().ones(djl.shape(900)).size())
        assert interrupted(lambda: jmanager.ones(djl.shape(900)).size()) == 900
    finally:
        ndbridge.set_memory_limit(None)


def test_decoding(java, jmanager, interrupted):
    values = np.arange(50_000, dtype="f4")
    stream = java("java.io.ByteArrayInputStream")(djl.create(jmanager, values).encode())
    np.testing.assert_equal(djl.read(interrupted(lambda: jmanager.decode(stream))), values)


def test_saving_and_loading_a_checkpoint(java, tmp_path, interrupted):
    with java("ai.djl.Model").newInstance("net", "NDBridge") as model:
        model.setBlock(java("org.ndbridge.programs.Training").network("mlp"))
        model.getBlock().initialize(model.getNDManager(), djl.data_type("float32"), djl.shape(1, 2))
        interrupted(lambda: model.save(tmp_path, "net"))
        interrupted(lambda: model.load(tmp_path))
