"""What a model's small files say of it. It is read before the weights are downloaded."""

import contextlib
import functools
import json
import os
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from ndbridge.errors import MalformedModelError
from ndbridge.models.hub import tasks
from ndbridge.models.hub.tasks import Task

_TASKS_BY_ENDING = {
    "ForSequenceClassification": tasks.CLASSIFICATION,
    "ForTokenClassification": tasks.ENTITIES,
    "ForQuestionAnswering": tasks.ANSWERS,
    "ForMaskedLM": tasks.FILL_MASK,
    "ForImageClassification": tasks.PICTURES,
    "ForImageClassificationWithTeacher": tasks.PICTURES,
    "ForObjectDetection": tasks.DETECTION,
    "ForCTC": tasks.SPEECH,
    "ForCausalLM": tasks.GENERATION,
    "LMHeadModel": tasks.GENERATION,
    "MTModel": tasks.GENERATION,
    "ForConditionalGeneration": tasks.GENERATION,
}
_SPEECH_TO_SEQUENCE = ("whisper", "moonshine", "speech_to_text", "speech-encoder-decoder")
_SENTENCE_TASKS = {"SentenceTransformer": tasks.EMBEDDING, "CrossEncoder": tasks.RERANKING}
_VOCABULARIES = ("tokenizer.json", "tokenizer_config.json", "vocab.txt", "vocab.json")
_DEEPEST_FILE = 2


class Repository:
    """A folder, and the names of the model's files, which need not all be there yet."""

    def __init__(
        self,
        folder: Path,
        names: Collection[str] | None = None,
        label: str = "",
        download: Callable[[str], object] = lambda name: None,
    ) -> None:
        self.folder, self.label, self._download = folder, label or str(folder), download
        self.names = frozenset(_names_in(folder) if names is None else names)

    def path(self, name: str) -> Path:
        """Returns a file, which is downloaded first if need be."""
        if not (self.folder / name).is_file():
            self._download(name)
        return self.folder / name

    def read(self, name: str, kind: type = dict) -> Any:
        """Returns what a JSON file holds, or an empty `kind` if there is no such file."""
        if name not in self.names:
            return kind()
        content = self.path(name).read_bytes()
        try:
            content = json.loads(content)
        except ValueError as error:
            raise MalformedModelError(f"{name} of {self.label} is not JSON: {error}") from None
        if not isinstance(content, kind):
            raise MalformedModelError(f"{name} of {self.label} does not hold a {kind.__name__}")
        return content

    @functools.cached_property
    def config(self) -> dict[str, Any]:
        return dict(self.read("config.json"))

    @functools.cached_property
    def modules(self) -> list[tuple[str, str]]:
        """The class of each step of a sentence-transformers model, and its files' prefix."""
        try:
            steps = [
                (str(x["type"]), x["path"].strip("/")) for x in self.read("modules.json", list)
            ]
        except (LookupError, TypeError, AttributeError):
            raise MalformedModelError(f"modules.json of {self.label} lists no modules") from None
        return [(kind, f"{path}/" if path else "") for kind, path in steps]

    @property
    def architecture(self) -> str:
        return str((self.config.get("architectures") or [""])[0])

    @property
    def labels(self) -> list[str]:
        return labels_of(self.config)

    @property
    def is_model(self) -> bool:
        """Whether transformers, sentence-transformers or timm saved it."""
        marks = {"model_type", "architectures", "pretrained_cfg"}
        return "modules.json" in self.names or not marks.isdisjoint(self.config)

    def task(self) -> Task | None:
        """Returns what the model was made for, if that is one of the tasks."""
        if self.modules:
            kind = self.read("config_sentence_transformers.json").get("model_type")
            return _SENTENCE_TASKS.get(kind or "SentenceTransformer")
        if "pretrained_cfg" in self.config:
            return tasks.PICTURES if self.config.get("num_classes", 1) else None
        if (
            self.config.get("model_type") in _SPEECH_TO_SEQUENCE
            and "Class" not in self.architecture
        ):
            return tasks.SPEECH
        for ending, task in _TASKS_BY_ENDING.items():
            if self.architecture.endswith(ending):
                return self._kind_of_classifier() if task is tasks.CLASSIFICATION else task
        is_text = not self.names.isdisjoint(_VOCABULARIES) and not self._takes_more_than_text()
        is_bare = self.architecture.endswith(("Model", "ForPreTraining")) or not self.architecture
        return tasks.EMBEDDING if is_text and is_bare else None

    def _takes_more_than_text(self) -> bool:
        return not self.names.isdisjoint(("preprocessor_config.json", "processor_config.json"))

    def _kind_of_classifier(self) -> Task | None:
        if self._takes_more_than_text():
            return None
        if {"sbert_ce_default_activation_function", "sentence_transformers"} & self.config.keys():
            is_reranker = len(self.labels) == 1
        else:
            is_reranker = self.labels == ["LABEL_0"] and not self.config.get("problem_type")
        return tasks.RERANKING if is_reranker else tasks.CLASSIFICATION


def labels_of(config: dict[str, Any]) -> list[str]:
    """Returns the name of each class, by its number."""
    names = {int(number): str(name) for number, name in (config.get("id2label") or {}).items()}
    count = len(names) or config.get("num_labels", 2)
    return [names.get(number, f"LABEL_{number}") for number in range(count)]


def _names_in(folder: Path, depth: int = 0) -> list[str]:
    """Leaves out the links of a download that has not ended."""
    names = []
    for entry in os.scandir(folder):
        if entry.is_file():
            names.append(entry.name)
        elif entry.is_dir() and depth < _DEEPEST_FILE and not entry.name.startswith("."):
            with contextlib.suppress(PermissionError):  # Such as a volume's lost+found.
                names += (f"{entry.name}/{name}" for name in _names_in(Path(entry), depth + 1))
    return names
