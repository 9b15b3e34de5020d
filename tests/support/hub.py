"""The models of the hub that tests use, and a Java program's way of loading them."""

import contextlib
import json
import shutil
from pathlib import Path

import jpype

from ndbridge.models.hub import fetching
from support import ROOT

TORCH_PYTHON = ROOT / "build" / "torch" / "bin" / "python"
WITH_TORCH = {"NDBRIDGE_PYTHON": TORCH_PYTHON, "PYTHONDONTWRITEBYTECODE": None}
"""The variables of a Java program that is to use it."""

EXPORTED = "hf://Xenova/all-MiniLM-L6-v2"
EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
SENTIMENT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
ENTITIES = "dslim/bert-base-NER"
CHAT = "HuggingFaceTB/SmolLM2-135M-Instruct"

LONG = "Angela Merkel met Tim Cook in Paris, and both were glad. " * 50
TEXTS = [
    "A cat sits on the mat.",
    "",
    " \t\n",
    "Москва — столица России. 北京是中国的首都。 مرحبا",
    "  Crème brûlée 😀 in Zürich\r\n",
    LONG,
]

_STEPS = {"Transformer": "", "Pooling": "1_Pooling", "Normalize": "2_Normalize"}
SENTENCES = {
    "modules.json": [
        {"type": f"sentence_transformers.models.{x}", "path": y} for x, y in _STEPS.items()
    ],
    "1_Pooling/config.json": {"pooling_mode_mean_tokens": True},
    "sentence_bert_config.json": {"max_seq_length": 256, "do_lower_case": False},
    "model.safetensors": "",
}
"""The files that make a network one of sentence-transformers, with weights that are never read."""

_PACKAGES = """
    java.lang java.util java.util.stream java.io java.nio.file ai.djl.util ai.djl.ndarray
    ai.djl.modality ai.djl.modality.audio ai.djl.modality.cv ai.djl.modality.cv.output
    ai.djl.modality.nlp.qa ai.djl.modality.nlp.translator
"""


def java_class(name):
    """Finds one of the JDK's or DJL's classes by its simple name."""
    if name.endswith("[]"):
        primitives = {"float[]": jpype.JFloat, "byte[]": jpype.JByte}
        return jpype.JArray(primitives.get(name) or java_class(name[:-2]))
    for package in _PACKAGES.split():
        with contextlib.suppress(TypeError):
            return jpype.JClass(f"{package}.{name}")
    raise LookupError(name)


def criteria(source, takes, gives, arguments=(), **options):
    """Returns a builder for a URL, or for a folder."""
    made = jpype.JClass("ai.djl.repository.zoo.Criteria").builder()
    made = made.setTypes(java_class(takes), java_class(gives)).optEngine("NDBridge")
    made.optModelPath(source) if isinstance(source, Path) else made.optModelUrls(source)
    for key, value in options.items():
        made.optOption(key, str(value))
    for key, value in dict(arguments).items():
        made.optArgument(key, str(value))
    return made


@contextlib.contextmanager
def predictor(source, takes, gives, arguments=(), **options):
    built = criteria(source, takes, gives, arguments, **options).build()
    with built.loadModel() as model, model.newPredictor() as made:
        yield made


def alone_and_batched(predictor, inputs):
    """Yields the position of each input and its result, from a call of its own and from a batch."""
    yield from enumerate(map(predictor.predict, inputs))
    yield from enumerate(predictor.batchPredict(java_class("ArrayList")(inputs)))


def linked(folder, *sources, files=()):
    """Makes a folder of links to those of several models, with `files` in place of their own.

    A file is its content as JSON, or None to leave it out.
    """
    for source in sources:
        origin = source if isinstance(source, Path) else Path(fetching.fetch(*source))
        for file in (x for x in origin.rglob("*") if x.is_file()):
            link = folder / file.relative_to(origin)
            link.parent.mkdir(parents=True, exist_ok=True)
            link.unlink(missing_ok=True)
            link.symlink_to(file.resolve())
    for name, content in dict(files).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).unlink(missing_ok=True)
        if content is not None:
            (folder / name).write_text(json.dumps(content))
    return folder


def flat_copy(source, folder):
    """Returns a folder with the ONNX file beside the tokenizer, as DJL's own engine wants it."""
    folder.mkdir(parents=True, exist_ok=True)
    for name in ("config.json", "tokenizer.json", "tokenizer_config.json", "onnx/model.onnx"):
        shutil.copy(Path(source, name), folder)
    return folder
