"""The tasks of a text encoder give what transformers gives.

Each is tried with a real model on torch, and with a small random one that is exported to ONNX.
"""

import json
import warnings
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from huggingface_hub import snapshot_download
from sentence_transformers import CrossEncoder

import ndbridge
from ndbridge.models.hub import plans
from ndbridge.models.hub.exported import network, vocabularies
from ndbridge.models.hub.repository import Repository
from ndbridge.models.interface import Request
from support import hub

MASKS = "distilbert/distilbert-base-uncased"
ANSWERS = "distilbert/distilbert-base-cased-distilled-squad"
JUDGE = "facebook/bart-large-mnli"
LABELS = ["politics", "animals", "еда"]
SHORT = hub.TEXTS[:-1]
ROUTES = pytest.mark.parametrize("route", ["torch", "onnx"])


@pytest.fixture
def source(route, tmp_path):
    """Gives a function from a real model's name and kind to our source and the library's."""

    def source(name, kind, labels=("contradiction", "neutral", "entailment")):
        if route == "torch":
            return f"hf://{name}", name
        tokenizer = transformers.AutoTokenizer.from_pretrained(hub.ENTITIES)
        sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
        config = transformers.BertConfig(
            vocab_size=len(tokenizer), num_hidden_layers=1, initializer_range=0.5, **sizes
        )
        config.id2label = dict(enumerate(labels))
        config.label2id = {label: at for at, label in enumerate(labels)}
        torch.manual_seed(0)
        export(getattr(transformers, f"BertFor{kind}")(config).eval(), tokenizer, tmp_path)
        graph = tmp_path / plans.make(Repository(tmp_path), {}, {}).graph
        assert network.load(graph, Request(graph, None, None, {}, None), True).skips_padding
        return tmp_path, str(tmp_path)

    return source


def export(model, tokenizer, folder):
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    example = dict(tokenizer(["a", "a b c"], padding=True, return_tensors="pt"))
    names = ["input_ids", "attention_mask", "token_type_ids"]
    (folder / "onnx").mkdir()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            model,
            f=folder / "onnx" / "model.onnx",
            kwargs=example,
            input_names=names,
            output_names=list(model(**example)),
            dynamic_axes={name: {0: "rows", 1: "tokens"} for name in names},
            dynamo=False,
        )


def assert_classes(found, names, scores):
    assert list(map(str, found.getClassNames())) == list(names)
    np.testing.assert_allclose(list(map(float, found.getProbabilities())), scores, atol=2e-5)


@ROUTES
def test_text_classification_and_pairs(source, java):
    ours, theirs = source(hub.SENTIMENT, "SequenceClassification")
    pipeline = transformers.pipeline("text-classification", theirs, device="cpu")
    expected = [pipeline(text, top_k=None, truncation=True) for text in hub.TEXTS]
    factory = java("ai.djl.huggingface.translator.TextClassificationTranslatorFactory")()
    criteria = hub.criteria(ours, "String", "Classifications").optTranslatorFactory(factory)
    with criteria.build().loadModel() as model:
        for at, found in hub.alone_and_batched(model.newPredictor(), hub.TEXTS):
            assert_classes(found, *zip(*(x.values() for x in expected[at]), strict=True))
    with ndbridge.load_model(ours) as model:
        (best,), label = model.predict(SHORT[0], top_k=1), expected[0][0]
        assert best == ndbridge.Classification(label["label"], pytest.approx(label["score"], 1e-4))
        scores = CrossEncoder(theirs, device="cpu").predict(("a b", hub.LONG))
        np.testing.assert_allclose(model.predict("a b", hub.LONG), scores, atol=1e-4)


@ROUTES
def test_reranking_by_a_network_with_one_class(source, route):
    ours, theirs = source(hub.RERANKER, "SequenceClassification", ["LABEL_0"])
    with ndbridge.load_model(ours) as model:
        scores = CrossEncoder(theirs, device="cpu").predict([("Who?", x) for x in SHORT])
        np.testing.assert_allclose(model.predict("Who?", SHORT)[:, 0], scores, atol=1e-4)


@pytest.mark.parametrize(
    ("route", "name"), [("torch", hub.SENTIMENT), ("onnx", None), ("torch", JUDGE)]
)
def test_zero_shot_classification(source, name, request):
    if name is not None:
        request.getfixturevalue("large")
    ours, theirs = source(name, "SequenceClassification")
    pipeline = transformers.pipeline("zero-shot-classification", theirs, device="cpu")
    cases = [(text, LABELS, False, None) for text in hub.TEXTS[2:]]
    cases += [(SHORT[0], LABELS, True, "It is about {}."), (SHORT[0], LABELS[:1], False, None)]
    expected = [
        pipeline(
            x, labels, multi_label=multi, hypothesis_template=template or "This example is {}."
        )
        for x, labels, multi, template in cases
    ]
    types = "ZeroShotClassificationInput", "ZeroShotClassificationOutput"
    options = {"task": "zero-shot-classification"} if name == hub.SENTIMENT else {}
    with hub.predictor(ours, *types, **options) as predictor:
        inputs = [hub.java_class(types[0])(*case) for case in cases]
        for at, found in hub.alone_and_batched(predictor, inputs):
            assert found.getSequence() == expected[at]["sequence"]
            assert list(found.getLabels()) == expected[at]["labels"]
            np.testing.assert_allclose(found.getScores(), expected[at]["scores"], atol=2e-5)
    with ndbridge.load_model(ours, options=options) as model:
        assert model.predict(*cases[-2])["labels"] == expected[-2]["labels"]
        assert sum(model.predict("", LABELS)["scores"]) == pytest.approx(1)


@ROUTES
def test_fill_mask(source):
    ours, theirs = source(MASKS, "MaskedLM")
    pipeline = transformers.pipeline("fill-mask", theirs, device="cpu")
    texts = [f"[MASK] {text}" for text in hub.TEXTS]
    expected = [pipeline(x, top_k=7, tokenizer_kwargs={"truncation": True}) for x in texts]
    with hub.predictor(ours, "String", "Classifications", {"topK": 7}) as predictor:
        for at, found in hub.alone_and_batched(predictor, texts):
            assert_classes(
                found, *([x[key] for x in expected[at]] for key in ("token_str", "score"))
            )
        assert found.topK().size() == 7
        for text, message in {"": "not 0 times", hub.LONG + "[MASK]": "lies beyond"}.items():
            with pytest.raises(Exception, match=message):
                predictor.predict(text)


@ROUTES
def test_named_entities(source):
    ours, theirs = source(hub.ENTITIES, "TokenClassification", ["O", "B-PER", "I-PER", "I-LOC"])
    pipeline = transformers.pipeline("ner", theirs, device="cpu")
    texts = [*SHORT, "Wolfgang Zeppelinowski flew to New York."]
    with ndbridge.load_model(ours) as model:
        for strategy in ("none", "simple", "first", "average", "max"):
            batch = model.predict(texts, aggregation_strategy=strategy)
            for text, found in zip(texts, batch, strict=True):
                expected = pipeline(text, aggregation_strategy=strategy)
                assert [entity[:5] for entity in found] == list(map(as_tuple, expected))
        cut, whole = model.predict(hub.LONG, truncation=True), model.predict(hub.LONG)
        assert [entity[:5] for entity in cut] == list(map(as_tuple, pipeline(hub.LONG)))
        assert whole[:50] == [pytest.approx(entity, abs=1e-4) for entity in cut[:50]]
        assert cut[-1].end < whole[-1].end > len(hub.LONG) - 50
        assert len({entity.start for entity in whole}) == len(whole)


def as_tuple(entity):
    score = pytest.approx(entity["score"], abs=2e-5)
    kind = entity.get("entity", entity.get("entity_group"))
    return kind, score, entity["word"], entity["start"], entity["end"]


def test_java_finds_an_entity_by_its_own_places(java):
    text, grouped = (
        "😀😀 We heard that Tim Cook, 😀 as ever, has left Paris.",
        {"aggregation_strategy": "simple"},
    )
    with hub.predictor(f"hf://{hub.ENTITIES}", "String", "NamedEntity[]", grouped) as predictor:
        for _, found in hub.alone_and_batched(predictor, [text, text]):
            words = [
                java("java.lang.String")(text).substring(x.getStart(), x.getEnd()) for x in found
            ]
            assert words == [x.getWord() for x in found] == ["Tim Cook", "Paris"]
            assert [x.getEntity() for x in found] == ["PER", "LOC"]


@ROUTES
def test_question_answering(source, route, java):
    ours, theirs = source(ANSWERS, "QuestionAnswering", ["start", "end"])
    tokenizer = transformers.AutoTokenizer.from_pretrained(theirs)
    library = transformers.AutoModelForQuestionAnswering.from_pretrained(theirs)

    def best_span(question, paragraph):
        encoding = tokenizer(question, paragraph, return_tensors="pt")
        outputs = library(**encoding)
        inside = [at for at, owner in enumerate(encoding.sequence_ids()) if owner == 1]
        starts, ends = outputs.start_logits[0].tolist(), outputs.end_logits[0].tolist()
        spans = [(starts[x] + ends[y], x, y) for x in inside for y in inside if x <= y]
        if not spans:
            return ""
        _, first, last = max(spans)
        return paragraph[encoding.token_to_chars(first).start : encoding.token_to_chars(last).end]

    cases = [("Where is it?", text) for text in SHORT] + [("", SHORT[0])]
    with hub.predictor(ours, "QAInput", "String", {"detail": False}) as predictor:
        inputs = [hub.java_class("QAInput")(*case) for case in cases]
        for at, found in hub.alone_and_batched(predictor, inputs):
            assert found == best_span(*cases[at])
        with pytest.raises(Exception, match="leaves too few"):
            predictor.predict(hub.java_class("QAInput")(hub.LONG, SHORT[0]))
    if route == "torch":
        late = hub.java_class("QAInput")(
            "What is the password?", f"{hub.LONG}The password is tulip."
        )
        with hub.predictor(ours, "QAInput", "String", {"detail": True}) as predictor:
            detail = json.loads(str(predictor.predict(late)))
        assert detail["answer"] == late.getParagraph()[detail["start"] : detail["end"]] == "tulip"


@pytest.mark.parametrize(
    "name",
    [
        hub.RERANKER,
        ANSWERS,
        "sentence-transformers/all-mpnet-base-v2",
        "FacebookAI/roberta-base",
        "FacebookAI/xlm-roberta-base",
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    ],
)
def test_each_family_of_tokenizers_is_built_as_the_library_does(name, request):
    if "xlm" in name or "multilingual" in name:
        request.getfixturevalue("large")
    folder = snapshot_download(name, allow_patterns=["*.json", "*.txt"], ignore_patterns="*/*")
    repository, theirs = (
        Repository(Path(folder)),
        transformers.AutoTokenizer.from_pretrained(folder),
    )
    assert vocabularies.is_known(repository)
    ours = vocabularies.load(repository, "tokenizer.json")
    ours.no_padding(), ours.no_truncation()
    for pair in [(x, f"A  {theirs.mask_token} ﬁ\u00a0b ") for x in hub.TEXTS]:
        found, expected = ours.encode(*pair), theirs(*pair, return_offsets_mapping=True)
        assert (found.ids, found.offsets) == (expected["input_ids"], expected["offset_mapping"])
        types = found.type_ids if vocabularies.has_token_types(repository) else None
        assert types == expected.get("token_type_ids") or "type_vocab_size" not in repository.config


@pytest.mark.parametrize(
    ("factory", "name", "value", "expected"),
    [
        ("FillMask", MASKS, ["Paris is the [MASK] of France."], "capital"),
        ("TokenClassification", hub.ENTITIES, ["I am in Rome."], "B-LOC"),
        ("QuestionAnswering", ANSWERS, ["Where?", "I am in Rome."], "Rome"),
    ],
)
def test_djls_other_factories_from_python(factory, name, value, expected):
    factory = f"ai.djl.huggingface.translator.{factory}TranslatorFactory"
    with ndbridge.load_model(f"hf://{name}", translator=factory) as model:
        found = model.predict(*value)
    assert (found if isinstance(found, str) else found[0][0]) == expected


def test_a_tokenizer_that_is_written_in_python(tmp_path):
    config = {"tokenizer_class": "BertJapaneseTokenizer", "do_lower_case": True}
    sources = (f"hf://{hub.SENTIMENT}", {"runtime": "torch"})
    folder = hub.linked(tmp_path, sources, files={"tokenizer_config.json": config})
    pipeline = transformers.pipeline("text-classification", str(folder), device="cpu")
    assert not pipeline.tokenizer.is_fast
    with ndbridge.load_model(folder) as model:
        for text, (best, _) in zip(SHORT, model.predict(SHORT), strict=True):
            assert best == pytest.approx(tuple(pipeline(text)[0].values()), abs=2e-5)
