"""Tells whether a model's ONNX file gives the answers of its library. If in doubt, it does not."""

import fnmatch

from ndbridge.errors import MalformedModelError
from ndbridge.models.hub import tasks
from ndbridge.models.hub.exported import ends, recipes, vocabularies
from ndbridge.models.hub.repository import Repository
from ndbridge.models.hub.tasks import Task
from ndbridge.models.hub.text import classifying

_GRAPHS = ("onnx/model.onnx", "model.onnx")
_INPUTS = {"input_ids", "attention_mask", "token_type_ids"}


def graph_for(repository: Repository, task: Task, has_library: bool) -> str | None:
    """Returns the file's name. A quantised one counts only where there are no other weights."""
    graphs = [name for name in _GRAPHS if name in repository.names]
    if not graphs and not has_library:
        graphs = fnmatch.filter(repository.names, "*.onnx")
        graphs = graphs if len(graphs) == 1 else []
    if not task.is_encoding or not graphs or not tokenizer_of(repository, graphs[0]):
        return None
    # A bare network is normalised here, as in DJL, and not by its library.
    is_bare = task is tasks.EMBEDDING and not repository.modules
    if has_library and (is_bare or not vocabularies.is_known(repository)):
        return None
    if not _knows_steps(repository, task):
        return None
    path = repository.path(graphs[0])
    try:
        inputs, outputs = ends.read(path)
    except ValueError as error:
        raise MalformedModelError(f"{graphs[0]} of {repository.label}: {error}") from None
    if task is tasks.EMBEDDING:
        has_outputs = not outputs.isdisjoint(recipes.STATES)
    else:
        has_outputs = outputs >= (
            {"start_logits", "end_logits"} if task is tasks.ANSWERS else {"logits"}
        )
    return (
        graphs[0] if has_outputs and {"input_ids", "attention_mask"} <= inputs <= _INPUTS else None
    )


def tokenizer_of(repository: Repository, graph: str) -> str:
    """Returns the name of its tokenizer.json, or an empty text."""
    beside = graph[: graph.rfind("/") + 1] + "tokenizer.json"
    return next((name for name in ("tokenizer.json", beside) if name in repository.names), "")


def _knows_steps(repository: Repository, task: Task) -> bool:
    """Tells whether all that comes before and after the network can be done here."""
    if task is tasks.EMBEDDING:
        return recipes.of(repository) is not None
    own = repository.task()
    classifiers = (tasks.CLASSIFICATION, tasks.ZERO_SHOT, tasks.RERANKING)
    if task in classifiers and own in classifiers:
        config = recipes.config_of_classifier(repository)
        return config is not None and classifying.pair_activation(config) is not None
    return task is own
