"""Downloads by the hub's real client, from a stand-in on loopback."""

import json
import logging
import os
from pathlib import Path

import jpype
import pytest
from huggingface_hub import constants, hf_hub_download

import ndbridge
from ndbridge.models.hub import fetching
from support import hub, hub_server

BERT = {"model_type": "bert", "architectures": ["BertForMaskedLM"]}


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content if isinstance(content, str) else json.dumps(content))
    return folder


@pytest.fixture(scope="module")
def endpoint(tmp_path_factory):
    def folder(**files):
        return write(tmp_path_factory.mktemp("repository"), {**plain, **files})

    plain = {"config.json": BERT, "vocab.txt": "a"}
    weights = {"model.safetensors": "w" * (2 << 20)}
    others = dict.fromkeys(
        ["pytorch_model.bin", "tf_model.h5", "model.py", "evil.jar", "serving.properties"], ""
    )
    exported = hub.linked(tmp_path_factory.mktemp("exported"), (hub.EXPORTED, {}), files=others)
    folders = {
        "a/many": folder(**weights, **others, **{"checkpoint-1/vocab.txt": ""}),
        "a/many@refs/pr/2": folder(**weights, **{"vocab.txt": "b"}),
        "a/gated": folder(**weights),
        "a/pickled": folder(**{"pytorch_model.bin": "p"}),
        "a/clip": folder(**weights, **{"config.json": {"architectures": ["CLIPForPoems"]}}),
        "a/data": write(tmp_path_factory.mktemp("data"), {"rows.csv": ""}),
        "a/graph": write(tmp_path_factory.mktemp("graph"), {"net.onnx": "", "README.md": ""}),
        "a_b/exported": hub.linked(exported, files=hub.SENTENCES),
    }
    with hub_server.serve(folders, gated=["a/gated"]) as served:
        yield served


@pytest.fixture
def downloads(endpoint, monkeypatch, tmp_path):
    """Points the client at the stand-in and an empty cache, and gives what it then downloads."""
    template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, endpoint)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(constants, "ENDPOINT", str(endpoint))
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("HF_TOKEN", "hf_of_nobody")
    endpoint.downloads.clear()
    return endpoint.downloads


@pytest.mark.slow
def test_only_the_files_that_are_needed_are_downloaded_and_only_once(downloads, caplog):
    caplog.set_level(logging.INFO, "ndbridge")
    assert fetching.fetch("hf://a/many", {}) == fetching.fetch("hf://a/many/@main", {})
    assert sorted(downloads) == ["config.json", "model.safetensors", "vocab.txt"]
    assert "Downloading model.safetensors of a/many: 2 of 2 MB" in caplog.messages


@pytest.mark.slow
def test_a_model_that_ships_onnx_needs_no_other_weights(downloads):
    fetching.fetch("hf://a_b/exported", {})
    assert [x for x in downloads if not x.endswith((".json", ".txt"))] == ["onnx/model.onnx"]
    fetching.fetch("hf://a_b/exported", {"runtime": "torch"})
    assert downloads[-1] == "model.safetensors"


def test_a_revision_is_a_branch_or_a_commit(downloads):
    branch = Path(fetching.fetch("hf://a/many@refs/pr/2", {}))
    assert (branch / "vocab.txt").read_text() == "b"
    assert Path(fetching.fetch(f"hf://a/many@{branch.name}", {})) == branch
    assert Path(fetching.fetch("hf://a/many", {}), "vocab.txt").read_text() == "a"


def test_a_repository_of_another_kind_gives_its_programs(downloads):
    assert os.listdir(fetching.fetch("hf://a/graph", {})) == ["net.onnx"]


@pytest.mark.parametrize(
    ("url", "error", "message"),
    [
        ("hf://a/nothing", FileNotFoundError, "hf://a/nothing is missing: .* has no such model"),
        ("hf://a/many@v9", FileNotFoundError, "no such revision"),
        ("hf://a/gated", PermissionError, "hf://a/gated is gated: accept its terms .* HF_TOKEN"),
        ("hf://a/clip", NotImplementedError, "not supported: its CLIPForPoems is for none of"),
        ("hf://a/data", NotImplementedError, "not supported.* It holds rows.csv"),
        ("hf://a/pickled", ValueError, "only as a pickle.* allow_pickle=true"),
        ("hf://a/b/c", ValueError, "not of the form hf://owner/name"),
    ],
)
def test_an_error_says_which_it_is_before_any_weights_come(java, downloads, url, error, message):
    with pytest.raises(error, match=message):
        ndbridge.load_model(url)
    assert set(downloads) <= {"config.json"}


def test_java_gets_the_checked_exceptions_of_files(java, downloads):
    for name, kind in {"nothing": "io.FileNotFound", "gated": "nio.file.AccessDenied"}.items():
        with pytest.raises(java(f"java.{kind}Exception"), match=f"hf://a/{name} is"):
            hub.criteria(f"hf://a/{name}", "String", "float[]").build().loadModel()


def test_the_clients_token_opens_a_gated_model(downloads, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", hub_server.TOKEN)
    assert Path(fetching.fetch("hf://a/gated", {}), "model.safetensors").is_file()


def test_offline_the_cache_answers_and_what_it_lacks_is_an_error(downloads, monkeypatch):
    folder = fetching.fetch("hf://a/many", {})
    with pytest.raises(ValueError, match="pickle"):
        fetching.fetch("hf://a/pickled", {})
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    downloads.clear()
    assert fetching.fetch("hf://a/many", {}) == folder
    for url in ("hf://a/pickled", "hf://a/clip"):
        with pytest.raises(FileNotFoundError, match="does not have all of it, and downloads are"):
            fetching.fetch(url, {"allow_pickle": "true"})
    assert downloads == []


def test_offline_a_cache_that_the_library_filled_does_without_onnx(downloads, monkeypatch):
    folder = Path(fetching.fetch("hf://a_b/exported", {"runtime": "torch"}))
    single = Path(hf_hub_download("a/many", "config.json")).parent
    hf_hub_download("a/many", "model.safetensors")
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert Path(fetching.fetch("hf://a_b/exported", {})) == folder
    assert Path(fetching.fetch("hf://a/many", {})) == single
    (folder / "tokenizer_config.json").unlink()
    with pytest.raises(FileNotFoundError):
        fetching.fetch("hf://a_b/exported", {})


@pytest.mark.slow
def test_a_url_alone_is_enough_and_djl_can_download_ahead(java, downloads):
    made = java("ai.djl.repository.zoo.Criteria").builder()
    made = made.setTypes(java("java.lang.String"), jpype.JArray(jpype.JFloat))
    criteria = made.optModelUrls("hf://a_b/exported@main?truncateDim=8").build()
    criteria.downloadModel()
    assert "onnx/model.onnx" in downloads
    # DJL must not see what else another client has put in the cache.
    Path(fetching.fetch("hf://a_b/exported", {}), "serving.properties").write_text("option.task=x")
    with criteria.loadModel() as model, model.newPredictor() as predictor:
        assert (model.getName(), len(predictor.predict("a"))) == ("exported", 8)
