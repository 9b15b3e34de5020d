"""The table of what a model can do, with the inputs and the settings of each task."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeAlias

from ndbridge.models.hub.settings import (
    Parser,
    Settings,
    flag,
    letters,
    number,
    one_of,
    text,
    texts,
    whole,
)

Item: TypeAlias = tuple[Any, ...]
"""One input, with a value for each of its task's fields that was given."""

Solver: TypeAlias = Callable[[list[Item], Settings], list[Any]]
"""Returns a result for each item. The caller owns them."""


class Task(NamedTuple):
    """One row of the table."""

    name: str
    aliases: str
    fields: tuple[str, ...]
    """The parts of an input, each with all its names. Those of DJL's classes are among them."""
    settings: Mapping[str, Parser]
    required: int = 1
    is_encoding: bool = True
    """Whether its fields are texts for an encoder."""
    merges: bool = True
    """Whether a batch is faster than its inputs one by one, and has the same answers."""


_TEXT, _SECOND = "text query key", "passage text_pair value texts"
_CUT = {"max_length": whole(8)}
_POOLINGS = ("mean", "cls", "max", "mean_sqrt_len", "weightedmean", "lasttoken")
_LABELS = {
    "candidate_labels": texts(","),
    "multi_label": flag,
    "hypothesis_template": text,
}

EMBEDDING = Task(
    "embedding",
    "text-embedding feature-extraction sentence-similarity",
    (_TEXT,),
    {
        **_CUT,
        "pooling": one_of(*_POOLINGS),
        "normalize": flag,
        "prompt": text,
        "prompt_name": text,
        "truncate_dim": whole(1),
    },
)
RERANKING = Task("reranking", "text-ranking", (_TEXT, _SECOND), {**_CUT, "sigmoid": flag}, 2)
CLASSIFICATION = Task(
    "text-classification",
    "sentiment-analysis",
    (_TEXT, _SECOND),
    {**_CUT, **_LABELS, "sigmoid": flag, "top_k": whole(1)},
)
ZERO_SHOT = CLASSIFICATION._replace(name="zero-shot-classification", aliases="zero-shot")
FILL_MASK = Task("fill-mask", "", (_TEXT,), {**_CUT, "top_k": whole(1), "mask_token": text})
ENTITIES = Task(
    "token-classification",
    "ner named-entities",
    (_TEXT,),
    {
        **_CUT,
        "aggregation_strategy": one_of("none", "simple", "first", "average", "max"),
        "softmax": flag,
        "truncation": flag,
        "utf16": flag,
    },
)
ANSWERS = Task(
    "question-answering",
    "",
    ("question key", "paragraph context value"),
    {**_CUT, "max_answer_length": whole(1), "detail": flag, "utf16": flag},
    2,
)
GENERATION = Task(
    "text-generation",
    "generation chat text2text-generation summarization translation",
    ("messages text prompt",),
    {
        "max_new_tokens": whole(1),
        "min_new_tokens": whole(0),
        "do_sample": flag,
        "temperature": number(0),
        "top_k": whole(0),
        "top_p": number(0, 1),
        "min_p": number(0, 1),
        "repetition_penalty": number(0.01),
        "no_repeat_ngram_size": whole(0),
        "num_beams": whole(1),
        "stop": texts(None),
        "chat": flag,
        "detail": flag,
        "stream": flag,
    },
    is_encoding=False,
    merges=False,
)
PICTURES = Task("image-classification", "", ("image",), {"top_k": whole(1)}, is_encoding=False)
DETECTION = Task(
    "object-detection",
    "detection",
    ("image",),
    {"threshold": number(0, 1)},
    is_encoding=False,
    merges=False,
)
SPEECH = Task(
    "automatic-speech-recognition",
    "speech-to-text",
    ("audio data array raw", "sample_rate sampling_rate", "channels"),
    {"language": text, "num_beams": whole(1)},
    is_encoding=False,
    merges=False,
)

TASKS = (
    *(EMBEDDING, RERANKING, CLASSIFICATION, ZERO_SHOT, FILL_MASK, ENTITIES, ANSWERS),
    *(GENERATION, PICTURES, DETECTION, SPEECH),
)
NAMES = ", ".join(task.name for task in TASKS)

AT_LOADING = ("max_length", "pooling")
"""The settings that no call can change."""


def named(name: str) -> Task:
    for task in TASKS:
        if letters(name.strip()) in map(letters, (task.name, *task.aliases.split())):
            return task
    raise ValueError(f"the option task must be one of {NAMES}, not {name!r}")


def pooling_mode(pooling: str) -> str:
    """Returns what sentence-transformers calls one of DJL's poolings."""
    return f"{pooling}_tokens" if pooling == "mean_sqrt_len" else pooling
