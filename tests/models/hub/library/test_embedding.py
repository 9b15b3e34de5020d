"""Embedding and reranking give what sentence-transformers gives, on torch and on ONNX Runtime."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from sentence_transformers import CrossEncoder, SentenceTransformer

import ndbridge
from ndbridge.models.hub import fetching, plans
from ndbridge.models.hub.repository import Repository
from support import hub

CLOSE = {"atol": 2e-5, "rtol": 1e-4}
ON_TORCH = {"runtime": "torch"}
FACTORIES = "ai.djl.huggingface.translator"
PAIRS = [("Who met Tim Cook?", text) for text in hub.TEXTS] + [("", ""), (hub.LONG, hub.LONG)]
MODULES = "sentence_transformers.models"
PROMPTS = {"prompts": {"query": "Find this: ", "title": "Title: "}, "default_prompt_name": "title"}


def steps(*names):
    paths = {"Transformer": "", "Pooling": "1_Pooling"}
    return [
        {"name": name, "type": f"{MODULES}.{name}", "path": paths.get(name, name)}
        for name in ("Transformer", "Pooling", *names)
    ]


def pooling(**settings):
    return {"1_Pooling/config.json": {"word_embedding_dimension": 384, **settings}}


@pytest.mark.parametrize(
    "name",
    [
        hub.EMBEDDER,
        "intfloat/e5-small-v2",
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    ],
)
def test_embedding(name, request):
    if name != hub.EMBEDDER:
        request.getfixturevalue("large")
    expected = SentenceTransformer(name, device="cpu").encode(hub.TEXTS)
    with hub.predictor(f"hf://{name}", "String", "float[]", **ON_TORCH) as predictor:
        for at, vector in hub.alone_and_batched(predictor, hub.TEXTS):
            np.testing.assert_allclose(vector, expected[at], **CLOSE)


@pytest.mark.parametrize(
    "files",
    [
        {},
        {"tokenizer_config.json": {"do_lower_case": False}},
        {"modules.json": steps("Dense", "Normalize"), **pooling(pooling_mode_cls_token=True)},
        {
            "modules.json": steps(),
            "sentence_bert_config.json": {"max_seq_length": 24},
            "config_sentence_transformers.json": PROMPTS,
            **pooling(
                pooling_mode="cls max mean mean_sqrt_len_tokens weightedmean lasttoken".split(),
                include_prompt=False,
            ),
        },
        {"config_sentence_transformers.json": {**PROMPTS, "truncate_dim": 100}},
    ],
    ids=["as it is", "capitals", "dense", "every pooling", "prompts"],
)
def test_onnx_takes_the_librarys_steps(tmp_path, files):
    dense = {"Dense/config.json": {"in_features": 384, "out_features": 7}}
    sources = (hub.EXPORTED, {}), (f"hf://{hub.EMBEDDER}", ON_TORCH)
    folder = hub.linked(tmp_path, *sources, files={**dense, **files})
    torch.manual_seed(0)
    weights = {"linear.weight": torch.randn(7, 384) / 20, "linear.bias": torch.randn(7)}
    save_file(weights, folder / "Dense" / "model.safetensors")
    assert plans.make(Repository(folder), {}, {}).extra == "hub"
    library = SentenceTransformer(str(folder), device="cpu")
    with ndbridge.load_model(folder) as model:
        np.testing.assert_allclose(model.predict(hub.TEXTS), library.encode(hub.TEXTS), **CLOSE)
        if "config_sentence_transformers.json" in files:
            expected = library.encode("a b", "query", truncate_dim=9, normalize_embeddings=True)
            found = model.predict("a b", prompt_name="query", truncate_dim=9, normalize=True)
            np.testing.assert_allclose(found, expected, **CLOSE)


def test_djls_arguments_mean_the_same_on_both_runtimes(tmp_path):
    folder = hub.linked(tmp_path, (hub.EXPORTED, {}), (f"hf://{hub.EMBEDDER}", ON_TORCH))
    library = SentenceTransformer(str(folder), device="cpu")
    library.max_seq_length = 16
    expected = library.encode(hub.LONG, output_value="token_embeddings")[0]
    arguments = {"pooling": "cls", "normalize": "false", "maxLength": 16}
    for options in ({}, ON_TORCH):
        with hub.predictor(folder, "String", "float[]", arguments, **options) as predictor:
            np.testing.assert_allclose(predictor.predict(hub.LONG), expected, **CLOSE)


def test_reranking(java):
    expected = CrossEncoder(hub.RERANKER, device="cpu").predict(PAIRS)
    pairs = [java("ai.djl.util.StringPair")(*pair) for pair in PAIRS]
    with hub.predictor(f"hf://{hub.RERANKER}", "StringPair", "float[]") as predictor:
        for at, scores in hub.alone_and_batched(predictor, pairs):
            np.testing.assert_allclose(scores, [expected[at]], **CLOSE)
    with ndbridge.load_model(f"hf://{hub.RERANKER}") as model:
        np.testing.assert_allclose(model.predict(*PAIRS[0]), expected[:1], **CLOSE)
        np.testing.assert_allclose(model.batch_predict(PAIRS[:2]), expected[:2, None], **CLOSE)
        shares = model.predict(PAIRS[0][0], hub.TEXTS[:4], sigmoid=True)
        np.testing.assert_allclose(shares, 1 / (1 + np.exp(-expected[:4, None])), **CLOSE)


def test_a_program_may_keep_djls_factory(java):
    factory = f"{FACTORIES}.TextEmbeddingTranslatorFactory"
    expected = CrossEncoder(hub.RERANKER, device="cpu").predict(PAIRS[:1])
    criteria = hub.criteria(f"hf://{hub.RERANKER}", "StringPair", "float[]")
    with criteria.optTranslatorFactory(java(factory)()).build().loadModel() as model:
        scores = model.newPredictor().predict(java("ai.djl.util.StringPair")(*PAIRS[0]))
        np.testing.assert_allclose(scores, expected, **CLOSE)
    url, types = f"hf://{hub.RERANKER}", ("StringPair", "float[]")
    with ndbridge.load_model(url, translator=factory, types=types) as model:
        np.testing.assert_allclose(model.predict(*PAIRS[0]), expected, **CLOSE)
    with pytest.raises(ValueError, match=r"types are .*\('StringPair', 'float\[\]'\)"):
        ndbridge.load_model(url, translator=factory, types=("String", "String"))


def test_a_translator_that_the_program_built_gets_the_network(java):
    expected = SentenceTransformer(hub.EMBEDDER, device="cpu").encode(hub.TEXTS[0])
    folder = Path(fetching.fetch(f"hf://{hub.EMBEDDER}", ON_TORCH))
    tokenizer = java("ai.djl.huggingface.tokenizers.HuggingFaceTokenizer").newInstance(folder)
    builder = java(f"{FACTORIES}.TextEmbeddingTranslator").builder(tokenizer).optNormalize(False)
    criteria = hub.criteria(folder, "String", "float[]", **ON_TORCH).optTranslator(builder.build())
    with tokenizer, criteria.build().loadModel() as model:
        vector = np.array(model.newPredictor().predict(hub.TEXTS[0]))
    assert np.linalg.norm(vector) > 2
    np.testing.assert_allclose(vector / np.linalg.norm(vector), expected, **CLOSE)


def test_an_open_model_outlives_its_files(tmp_path):
    folder = shutil.copytree(fetching.fetch(f"hf://{hub.EMBEDDER}", ON_TORCH), tmp_path / "model")
    with ndbridge.load_model(folder, options=ON_TORCH) as model:
        before, weights = model.predict("a"), folder / "model.safetensors"
        with weights.open("r+b") as file:
            file.write(bytes(weights.stat().st_size))
        np.testing.assert_array_equal(model.predict("a"), before)
