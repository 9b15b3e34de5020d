"""A model's own code and pickles run only when asked, and no weight is ever made up."""

import pytest
import torch
import transformers

import ndbridge
from ndbridge.errors import MalformedModelError
from support import hub

CODE = """
import pathlib, transformers
pathlib.Path({mark!r}).touch()
class Config(transformers.BertConfig):
    model_type = "own"
class Network(transformers.BertForMaskedLM):
    config_class = Config
"""


@pytest.fixture
def folder(tmp_path):
    tokenizer = transformers.AutoTokenizer.from_pretrained(hub.ENTITIES)
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 1}
    config = transformers.BertConfig(vocab_size=len(tokenizer), num_hidden_layers=1, **sizes)
    for part in (transformers.BertForMaskedLM(config), tokenizer):
        part.save_pretrained(tmp_path / "model")
    return tmp_path / "model"


def edit(folder, **changes):
    config = {**transformers.BertConfig.from_pretrained(folder).to_dict(), **changes}
    hub.linked(folder, files={"config.json": config})


def test_code_runs_only_when_asked(folder, tmp_path, monkeypatch):
    monkeypatch.setattr(transformers.dynamic_module_utils, "HF_MODULES_CACHE", str(tmp_path))
    mark = tmp_path / "ran"
    (folder / "own.py").write_text(CODE.format(mark=str(mark)))
    classes = {"AutoConfig": "own.Config", "AutoModelForMaskedLM": "own.Network"}
    edit(folder, model_type="own", auto_map=classes)
    (folder / "serving.properties").write_text("option.trust_remote_code=true")
    with pytest.raises(ValueError, match=r"needs code of its own .* trust_remote_code=true"):
        ndbridge.load_model(folder)
    assert not mark.exists()
    with ndbridge.load_model(folder, options={"trust_remote_code": True}) as model:
        assert len(model.predict("[MASK]")) == 5
    assert mark.exists()


def test_a_pickle_loads_when_asked(folder):
    weights = transformers.BertForMaskedLM.from_pretrained(folder).state_dict()
    with ndbridge.load_model(folder) as model:
        expected = model.predict("[MASK]")
    torch.save(weights, folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()
    with ndbridge.load_model(folder, options={"allow_pickle": True}) as model:
        assert model.predict("[MASK]") == expected


def test_weights_that_the_files_lack_are_not_made_up(folder):
    with pytest.raises(
        NotImplementedError, match=r"no weights for token-cl.* lacks classifier\.bias"
    ):
        ndbridge.load_model(folder, options={"task": "ner"})
    edit(folder, num_hidden_layers=2)
    with pytest.raises(NotImplementedError, match="no weights for embedding"):
        ndbridge.load_model(folder, options={"task": "embedding"})
    edit(folder, auto_map={"AutoModel": "own.Network"})
    with pytest.raises(ValueError, match="its weights fit none of transformers' classes"):
        ndbridge.load_model(folder, options={"task": "embedding"})


def test_an_incomplete_folder_says_what_is_wrong(folder):
    (folder / "tokenizer.json").unlink()
    for task in ("fill-mask", "embedding"):
        with pytest.raises(MalformedModelError, match=r"no tokenizer\.json"):
            ndbridge.load_model(folder, options={"task": task})
    (folder / "model.safetensors").write_text("version https://git-lfs.github.com/spec/v1")
    with pytest.raises(MalformedModelError, match="failed to load: SafetensorError"):
        ndbridge.load_model(folder)
    edit(folder, model_type="of-next-year")
    with pytest.raises(NotImplementedError, match="is not supported by transformers"):
        ndbridge.load_model(folder)


def test_a_gpu_that_is_not_there_reaches_torch(folder, monkeypatch):
    monkeypatch.setattr("ndbridge.system.gpus.count", lambda: 100)
    with pytest.raises(ValueError, match=r"gpu\(99\) was asked for, but torch"):
        ndbridge.load_model(folder, device="gpu99")
