"""What a model's files say of its task, of what can run it, and of what needs trust."""

import json

import pytest

from ndbridge.errors import MalformedModelError
from ndbridge.models import runtimes
from ndbridge.models.hub import plans
from ndbridge.models.hub.repository import Repository
from ndbridge.models.interface import Request
from support import hub
from support.hub import SENTENCES


@pytest.fixture
def plan_of(tmp_path):
    def plan_of(config, files=(), **options):
        files = {"config.json": config, "vocab.txt": "", "model.safetensors": "", **dict(files)}
        return plans.make(Repository(hub.linked(tmp_path, files=files)), options, {})

    return plan_of


def made_as(architecture, **others):
    return {"architectures": [architecture], **others}


@pytest.mark.parametrize(
    ("config", "task"),
    [
        (made_as("BertModel"), "embedding"),
        (made_as("XLMRobertaForSequenceClassification", id2label={"0": "LABEL_0"}), "reranking"),
        (made_as("BertForSequenceClassification", id2label={"0": "toxic"}), "text-classification"),
        (made_as("RobertaForMaskedLM"), "fill-mask"),
        (made_as("GPT2LMHeadModel"), "text-generation"),
        (made_as("MarianMTModel"), "text-generation"),
        (made_as("Wav2Vec2ForCTC"), "automatic-speech-recognition"),
        (
            made_as("WhisperForConditionalGeneration", model_type="whisper"),
            "automatic-speech-recognition",
        ),
        ({"pretrained_cfg": {}, "num_classes": 10}, "image-classification"),
    ],
)
def test_the_task_follows_from_the_files(plan_of, config, task):
    assert plan_of(config).task.name == task


@pytest.mark.parametrize(
    ("config", "files", "message"),
    [
        (made_as("CLIPModel"), {"preprocessor_config.json": {}}, "its CLIPModel is for none"),
        (made_as("Wav2Vec2ForSequenceClassification"), {"preprocessor_config.json": {}}, "none"),
        (made_as("LlamaForCausalLM"), {"model.safetensors": None, "q4.gguf": ""}, "only as GGUF"),
        (
            made_as("BertForMaskedLM"),
            {**SENTENCES, "config_sentence_transformers.json": {"model_type": "SparseEncoder"}},
            "not supported",
        ),
    ],
)
def test_an_unsupported_model_is_refused(plan_of, config, files, message):
    with pytest.raises(NotImplementedError, match=message):
        plan_of(config, files)


def test_the_option_task_and_the_settings_are_checked(plan_of):
    masked = made_as("BertForMaskedLM")
    assert plan_of(masked, task="feature-extraction").task.name == "embedding"
    assert plan_of(masked, topK=" 7").settings == {"top_k": 7}
    with pytest.raises(ValueError, match="must be one of embedding, reranking"):
        plan_of(masked, task="poetry")
    with pytest.raises(ValueError, match="topK must be a whole number from 1 up, not '0'"):
        plan_of(masked, topK="0")
    with pytest.raises(NotImplementedError, match="no weights for reranking"):
        plan_of(masked, task="reranking")


@pytest.mark.parametrize(
    ("files", "option"),
    [
        ({"model.safetensors": None, "pytorch_model.bin": ""}, "allow_pickle"),
        ({**SENTENCES, "1_Pooling/pytorch_model.bin": ""}, "allow_pickle"),
        ({"modules.json": [{"type": "own.Module", "path": ""}]}, "trust_remote_code"),
        (
            {"config.json": made_as("BertModel", _attn_implementation="a/kernel")},
            "trust_remote_code",
        ),
        ({"config.json": made_as("BertModel", transformers_weights="a.bin")}, "trust_remote_code"),
        ({"sentence_bert_config.json": {"model_args": {"use_kernels": True}}}, "trust_remote_code"),
    ],
)
def test_code_and_pickles_need_the_callers_word(plan_of, files, option):
    with pytest.raises(ValueError, match=f"set the option {option}=true"):
        plan_of(made_as("BertModel"), files, **{option.upper(): "true"})
    assert plan_of(made_as("BertModel"), files, **{option: "true"}).extra == "torch"


def test_an_index_cannot_pass_a_pickle_off_as_a_shard(plan_of):
    index = {
        "model.safetensors": None,
        "model.safetensors.index.json": {"weight_map": {"w": "a.bin"}},
    }
    with pytest.raises(MalformedModelError, match=r"lists a\.bin"):
        plan_of(made_as("BertModel"), index)


@pytest.mark.parametrize(
    ("changes", "extra"),
    [
        ({}, "hub"),
        ({"sentence_bert_config.json": {"do_lower_case": True}}, "torch"),
        ({"sentence_bert_config.json": {"query_length": 8}}, "torch"),
        ({"1_Pooling/config.json": {"pooling_mode": "attention"}}, "torch"),
        ({"config_sentence_transformers.json": {"a_setting_of_next_year": 1}}, "torch"),
        ({"modules.json": [*SENTENCES["modules.json"], SENTENCES["modules.json"][1]]}, "torch"),
        ({"tokenizer_config.json": {"tokenizer_class": "GemmaTokenizer"}}, "torch"),
        ({"tokenizer.json": None}, "torch"),
        ({"onnx/model.onnx": None, "onnx/model_qint8.onnx": ""}, "torch"),
        ({"modules.json": None}, "torch"),
        ({"modules.json": None, "config.json": made_as("BertForMaskedLM")}, "torch"),
    ],
)
def test_onnx_runs_a_model_only_where_it_gives_the_librarys_answers(tmp_path, changes, extra):
    folder = hub.linked(tmp_path, (hub.EXPORTED, {}), files={**SENTENCES, **changes})
    assert plans.make(Repository(folder), {}, {}).extra == extra


def test_a_damaged_file_is_named_and_a_byte_order_mark_is_no_damage(tmp_path):
    folder = hub.linked(tmp_path, (hub.EXPORTED, {}), files={"config.json": None})
    (folder / "config.json").write_text(json.dumps(made_as("BertModel")), "utf-8-sig")
    assert plans.make(Repository(folder), {}, {}).graph == "onnx/model.onnx"
    head = (folder / "onnx" / "model.onnx").read_bytes()[:100_000]
    hub.linked(folder, files={"onnx/model.onnx": None})
    (folder / "onnx" / "model.onnx").write_bytes(head)
    with pytest.raises(MalformedModelError, match=r"onnx/model\.onnx of .* is truncated"):
        plans.make(Repository(folder), {}, {})
    (folder / "config.json").write_text("{")
    with pytest.raises(MalformedModelError, match=r"config\.json of .* is not JSON"):
        plans.make(Repository(folder), {}, {})


def test_an_onnx_file_that_has_no_task_still_loads_as_arrays(tmp_path):
    hub.linked(tmp_path, files={"config.json": made_as("ViTModel"), "model.onnx": ""})
    assert runtimes.choose(Request(tmp_path, None, None, {}, None))[0].name == "onnx"
