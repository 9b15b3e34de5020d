"""Beside DJL's PyTorch engine: its arrays, its files and its models."""

import jpype
import numpy as np
import pytest

import ndbridge
from support import djl, output_of, python_command, run

VALUES = np.arange(6, dtype="f4").reshape(2, 3)


def test_another_engines_array_is_an_argument_and_a_source(jmanager, torch_manager):
    foreign = djl.create(torch_manager, VALUES)
    foreign.setName("x")
    own = djl.create(jmanager, VALUES)
    before = ndbridge.memory_stats()["live_arrays"]
    total = own.add(foreign)
    assert ndbridge.memory_stats()["live_arrays"] <= before + 1
    copy, python = jmanager.from_(foreign.transpose()), ndbridge.from_java(foreign)
    assert jmanager.from_(foreign).getName() == "x"
    foreign.close()
    np.testing.assert_equal(
        [djl.read(total) / 2, djl.read(copy).T, np.asarray(python)], [VALUES] * 3
    )


def test_to_java_shares_here_and_copies_there(jmanager, torch_manager):
    source = VALUES.copy()
    ours, theirs = (ndbridge.to_java(source.T, m) for m in (jmanager, torch_manager))
    source[0, 1] = 9
    assert (ours.getFloat(1, 0), theirs.getFloat(1, 0)) == (9, 1)
    assert np.shares_memory(np.asarray(ndbridge.from_java(ours)), source)


def test_a_hybrid_engine_borrows_our_ops(java, jmanager):
    """DJL's adapter is what the arrays of ONNX Runtime and its kin compute through."""
    hybrid = java("org.ndbridge.programs.HybridArray")(jmanager, [1.0, 2.0])
    assert list(hybrid.mul(jpype.JInt(3)).add(hybrid).toFloatArray()) == [4, 8]


@pytest.mark.slow
@pytest.mark.parametrize("default", ["NDBridge", "PaddlePaddle"])
def test_onnx_runtimes_arrays_have_our_ops_under_either_name(default):
    script = f"""
        import jpype, ndbridge
        flags = ["-Dai.djl.offline=true", "-Dai.djl.default_engine={default}"]
        ndbridge.start_jvm("ai.djl.onnxruntime:onnxruntime-engine:0.36.0", flags)
        manager = jpype.JClass("ai.djl.ndarray.NDManager").newBaseManager("OnnxRuntime")
        print(manager.create(jpype.JFloat[:]([1, 2])).sum().getFloat())
    """
    assert output_of(run(*python_command(script))) == "3.0\n"


@pytest.mark.parametrize("encoding", ["ND_LIST", "NPZ", "SAFETENSORS"])
def test_each_encoding_goes_both_ways(java, jmanager, torch_manager, encoding):
    arrays = [VALUES, VALUES.astype("i8"), VALUES > 2, VALUES.astype("f2"), np.ones(3000, "u1")]
    for source, target in [(jmanager, torch_manager), (torch_manager, jmanager)]:
        originals = djl.ndlist(*(djl.create(source, array) for array in arrays))
        for number, array in enumerate(originals):
            array.setName(f"a{number}")
        encoded = originals.encode(java("ai.djl.ndarray.NDList$Encoding").valueOf(encoding))
        decoded = java("ai.djl.ndarray.NDList").decode(target, encoded)
        for number, array in enumerate(arrays):
            np.testing.assert_array_equal(djl.read(decoded.get(f"a{number}")), array, strict=True)


def test_load_reads_numpy_files_of_any_order(java, jmanager, tmp_path):
    np.save(tmp_path / "x.npy", np.asfortranarray(VALUES.astype(">f4")))
    loaded = jmanager.load(java("java.nio.file.Path").of(str(tmp_path / "x.npy")))
    np.testing.assert_equal(djl.read(loaded.head()), VALUES)


@pytest.mark.parametrize("engines", [("NDBridge", "PyTorch"), ("PyTorch", "NDBridge")])
@pytest.mark.parametrize(
    ("network", "shape"), [("cnn", (2, 3, 8, 8)), ("lstm", (2, 5, 4)), ("attention", (2, 5, 8))]
)
def test_params_files_go_both_ways(java, tmp_path, engines, network, shape):
    folder, outputs = java("java.nio.file.Path").of(str(tmp_path)), []
    x = np.random.default_rng(0).normal(size=shape).astype("f4")
    for engine in engines:
        with java("ai.djl.Model").newInstance("net", engine) as model:
            manager = model.getNDManager()
            model.setBlock(java("org.ndbridge.programs.Training").network(network))
            if outputs:
                model.load(folder)
            else:
                model.getBlock().initialize(manager, djl.data_type("float32"), djl.shape(*shape))
                model.save(folder, "net")
            predictor = model.newPredictor(java("ai.djl.translate.NoopTranslator")())
            outputs.append(djl.read(predictor.predict(djl.ndlist(djl.create(manager, x))).head()))
    np.testing.assert_allclose(*outputs, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize(
    ("keep", "message"), [(0, "truncated"), (-3, "truncated"), (None, "not a DJL")]
)
def test_a_damaged_params_file_is_refused(java, tmp_path, keep, message):
    folder = java("java.nio.file.Path").of(str(tmp_path))
    with java("ai.djl.Model").newInstance("net", "NDBridge") as model:
        model.setBlock(java("org.ndbridge.programs.Training").network("mlp"))
        model.getBlock().initialize(model.getNDManager(), djl.data_type("float32"), djl.shape(1, 2))
        model.save(folder, "net")
        (file,) = tmp_path.iterdir()
        file.write_bytes(b"something else" if keep is None else file.read_bytes()[:keep])
        with pytest.raises(java("ai.djl.MalformedModelException"), match=message):
            model.load(folder)
