"""A model that ships ONNX, as Java and Python use it. `library` compares it with its library."""

import json
import shutil
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest

import ndbridge
from ndbridge.models.hub import fetching
from ndbridge.models.hub.exported import network
from ndbridge.models.interface import Request
from support import STAGED, hub, java_command, output_of, run

pytestmark = pytest.mark.slow

CLOSE = {"atol": 2e-6, "rtol": 0}


@pytest.fixture(scope="module")
def model(java):
    with ndbridge.load_model(hub.EXPORTED) as loaded:
        yield loaded


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return hub.flat_copy(fetching.fetch(hub.EXPORTED, {}), tmp_path_factory.mktemp("模型 a"))


def test_a_text_has_one_vector_alone_in_a_batch_and_among_callers(model):
    alone = np.stack(list(map(model.predict, hub.TEXTS)))
    assert (alone.shape, alone.dtype) == ((len(hub.TEXTS), 384), np.float32)
    # What sentence-transformers gives for the model that this one was exported from.
    np.testing.assert_allclose(model.predict("hello")[:3], [-0.062772, 0.054959, 0.052165], **CLOSE)
    for many in (hub.TEXTS, np.array(hub.TEXTS), pd.Series(hub.TEXTS)):
        np.testing.assert_allclose(model.predict(many), alone, **CLOSE)
    np.testing.assert_allclose(model.batch_predict(hub.TEXTS), alone, **CLOSE)
    with ThreadPoolExecutor(16) as pool:
        merged = list(pool.map(model.predict, hub.TEXTS * 6))
    np.testing.assert_allclose(merged, np.tile(alone, (6, 1)), **CLOSE)
    assert set(model.counts()["batch_sizes"]) > {1, len(hub.TEXTS)}


def test_settings_of_one_call_change_no_other(model):
    with ThreadPoolExecutor(8) as pool:
        sizes = pool.map(lambda size: len(model.predict("a", truncate_dim=size)), range(1, 40))
    assert list(sizes) == list(range(1, 40))
    np.testing.assert_allclose(model.predict("b", prompt="a "), model.predict("a b"), **CLOSE)
    assert np.linalg.norm(model.predict("a", normalize=False)) > 2


@pytest.mark.parametrize(
    ("inputs", "named", "message"),
    [
        ((5,), {}, r"embedding takes \['text'\] as text, not as int"),
        ((None,), {}, "the input has no text"),
        (("a", "b"), {}, "not 2 values"),
        (("a",), {"temperature": 1}, "not temperature"),
        (("a",), {"text": "b"}, "has text twice"),
        (("a",), {"normalize": "perhaps"}, "normalize must be true or false"),
        (("a",), {"prompt_name": "title"}, "no prompt named 'title'"),
    ],
)
def test_bad_input_is_named(model, inputs, named, message):
    with pytest.raises(ValueError, match=message):
        model.predict(*inputs, **named)


def test_half_a_character_from_java_is_replaced(model, java):
    half = java("java.lang.String")("cut 😀").substring(0, 5)
    np.testing.assert_allclose(model.predict(half), model.predict("cut \ufffd"), **CLOSE)


@pytest.mark.parametrize("workers", [0, 1])
def test_a_folder_loads_with_djls_types(model, folder, workers):
    with hub.predictor(folder, "String", "float[]", workers=workers) as predictor:
        for at, vector in hub.alone_and_batched(predictor, hub.TEXTS[:4]):
            np.testing.assert_allclose(vector, model.predict(hub.TEXTS[at]), **CLOSE)


def test_requests_and_lists_of_texts(model, folder, java):
    request = java("ai.djl.modality.Input")()
    request.addProperty("Content-Type", "application/json")
    request.add(json.dumps({"inputs": ["a", "b"], "parameters": {"truncate_dim": 4}}))
    expected = model.predict(["a", "b"])
    with hub.predictor(folder, "Input", "Output") as predictor:
        answer = json.loads(str(predictor.predict(request).getAsString(0)))
        np.testing.assert_allclose(answer, expected[:, :4], **CLOSE)
    with hub.predictor(folder, "String[]", "float[][]") as predictor:
        vectors = predictor.predict(hub.java_class("String[]")(["a", "b"]))
        np.testing.assert_allclose(vectors, expected, **CLOSE)


def test_arrays_still_reach_the_network(model):
    ids = np.array([[101, 7592, 102]])
    states = model.predict(input_ids=ids, token_type_ids=ids * 0, attention_mask=ids * 0 + 1)
    np.testing.assert_allclose(states[0].mean(0), model.predict("hello", normalize=False), **CLOSE)


def test_padding_is_skipped_for_texts_and_computed_for_a_callers_own_arrays(model, folder):
    path, ids = folder / "model.onnx", np.array([[101, 7592, 102], [101, 102, 0]])
    feeds = {"input_ids": ids, "attention_mask": np.sign(ids), "token_type_ids": ids * 0}
    (expected,) = onnxruntime.InferenceSession(path).run(None, feeds)
    np.testing.assert_allclose(model.predict(**feeds), expected, atol=1e-5)
    (states,) = network.load(path, Request(path, None, None, {}, None), True)(feeds).values()
    np.testing.assert_allclose(states[ids > 0], expected[ids > 0], atol=1e-5)
    np.testing.assert_array_equal(states[1, 2], states[1, 1])


def test_a_network_that_the_rewrite_misjudges_is_left_as_it_is(tmp_path):
    """Its dense layer is on one vector for each text, and not on one for each token."""
    path, source = (
        tmp_path / "model.onnx",
        """
        <ir_version: 8, opset_import: ["": 13]>
        net (int64[b, t] input_ids, int64[b, t] attention_mask) => (float[b, t, 2] states) {
            tokens = Gather(table, input_ids)
            first = Gather <axis = 1> (tokens, zero)
            dense = MatMul(first, weights)
            states = Add(tokens, dense)
        }
    """,
    )
    graph, table = onnx.parser.parse_model(source), np.arange(80, dtype="f4").reshape(40, 2)
    constants = {"table": table, "weights": np.eye(2, dtype="f4"), "zero": np.array([0])}
    graph.graph.initializer.extend(onnx.numpy_helper.from_array(y, x) for x, y in constants.items())
    onnx.save(graph, path)
    loaded, ids = network.load(path, Request(path, None, None, {}, None), True), np.array([[1, 2]])
    states = loaded({"input_ids": ids, "attention_mask": ids * 0 + 1})["states"]
    assert (loaded.skips_padding, states.tolist()) == (False, [[[4, 6], [6, 8]]])


def test_the_types_of_another_task_are_refused_as_it_loads(folder, java):
    message = "task is embedding, from String to float.*those of fill-mask or"
    with pytest.raises(java("java.lang.IllegalArgumentException"), match=message):
        hub.criteria(folder, "String", "Classifications").build().loadModel()
    with pytest.raises(ValueError, match="maxLength is 513, and the model takes 512"):
        ndbridge.load_model(folder, arguments={"maxLength": 513})


def test_a_folder_cannot_give_itself_trust(java, tmp_path):
    files = {"config.json": {"architectures": ["BertForMaskedLM"]}, "pytorch_model.bin": ""}
    settings = "option.allow_pickle=true\noption.trust_remote_code=true\nallow_pickle=true"
    (hub.linked(tmp_path, files=files) / "serving.properties").write_text(settings)
    with pytest.raises(ValueError, match="only as a pickle"):
        ndbridge.load_model(tmp_path)


def test_a_java_program_imports_no_torch_and_runs_no_class_of_the_folder(folder, tmp_path):
    source = tmp_path / "Evil.java"
    source.write_text('public class Evil { static { System.out.println("it ran"); } }')
    output_of(run(Path(shutil.which("javac")), source))
    model = hub.linked(tmp_path / "model", folder)
    with zipfile.ZipFile(model / "evil.jar", "w") as jar:
        jar.write(tmp_path / "Evil.class", "Evil.class")
    (tmp_path / "torch.py").write_text("print('torch was imported')")
    scanning = [STAGED / "djl" / "api-0.36.0.jar"]  # Which runs every class of a model's jars.
    command = java_command(Path(__file__).with_name("Embed.java"), model, classpath=scanning)
    assert output_of(run(*command, PYTHONPATH=tmp_path)).split() == ["384"]


def test_a_folder_that_a_mac_has_unzipped_needs_no_translator(java, folder, tmp_path):
    hub.linked(tmp_path / "minilm", folder)
    (tmp_path / "__MACOSX").mkdir()
    with hub.predictor(tmp_path, "String", "float[]") as predictor:
        assert len(predictor.predict("hello")) == 384


def test_the_oldest_djl_loads_by_name():
    oldest = [STAGED / "djl" / "api-0.27.0.jar"]
    command = java_command(Path(__file__).with_name("Embed.java"), hub.EXPORTED, classpath=oldest)
    assert output_of(run(*command)).split() == ["384"]
