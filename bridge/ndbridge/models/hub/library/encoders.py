"""A network of transformers and its tokenizer, as an `Encoder`."""

import inspect
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch

from ndbridge.memory.dtypes import Array
from ndbridge.models import exiting
from ndbridge.models.hub import tasks
from ndbridge.models.hub.library.source import Source
from ndbridge.models.hub.text import solvers
from ndbridge.models.hub.text.encoder import Encoder
from ndbridge.models.hub.text.tokens import FastTokens, Row, Tokens, limit_of
from ndbridge.models.interface import Call, Form, Output
from ndbridge.models.python import values

_CLASSES = {
    tasks.CLASSIFICATION.name: "AutoModelForSequenceClassification",
    tasks.ZERO_SHOT.name: "AutoModelForSequenceClassification",
    tasks.FILL_MASK.name: "AutoModelForMaskedLM",
    tasks.ENTITIES.name: "AutoModelForTokenClassification",
    tasks.ANSWERS.name: "AutoModelForQuestionAnswering",
}
_LOGITS = ("logits", "start_logits", "end_logits")


class _PythonTokens:
    """A tokenizer that is written in Python."""

    def __init__(self, tokenizer: Any, limit: int, has_types: bool) -> None:
        self._tokenizer, self.limit, self.has_types = tokenizer, limit, has_types
        self.mask: str | None = tokenizer.mask_token

    def cut(self, items: Sequence[tasks.Item], strategy: str = "longest_first") -> list[Any]:
        how = {"truncation": strategy, "max_length": self.limit, "return_token_type_ids": True}
        found = (self._tokenizer(*item, **how) for item in items)
        return [Row(each["input_ids"], each["token_type_ids"]) for each in found]

    def id_of(self, token: str) -> int | None:
        return self._tokenizer.get_vocab().get(token)  # type: ignore[no-any-return]

    def text_of(self, number: int) -> str:
        return str(self._tokenizer.decode([number]))


def load(source: Source) -> tuple[tasks.Solver, Any]:
    task = source.plan.task
    model = source.place(source.network(_CLASSES[task.name]))
    config = model.config.to_dict()
    tokens = _tokens(source, config)

    def network(feeds: Mapping[str, Array]) -> dict[str, Array]:
        names = ["input_ids", "attention_mask", *["token_type_ids"] * tokens.has_types]
        outputs = model(**{name: torch.from_numpy(feeds[name]).to(source.device) for name in names})
        return {name: to_numpy(outputs[name]) for name in _LOGITS if name in outputs}

    return solvers.of(task, Encoder(tokens, network, config, source.costs)), model


def to_numpy(tensor: Any) -> Array:
    """Returns float32, which may share the tensor's memory."""
    array: Array = tensor.float().cpu().numpy()
    return array


def run_on_arrays(model: Any, call: Call, form: Form) -> list[Output]:
    """Arrays without names are in the order of DJL's translators. The caller owns the results."""
    if model is None:
        raise TypeError("this model takes text, and no arrays")
    known = inspect.signature(model.forward).parameters
    names: Sequence[Any] = call.names
    if not names or not all(name in known for name in names):
        names = [model.main_input_name, "attention_mask", "token_type_ids"]
    if not 0 < len(call.values) <= len(names):
        raise ValueError(f"the model takes the arrays {names}, not {len(call.values)} of them")
    with exiting.held_off(), torch.inference_mode():
        arrays = (torch.from_numpy(np.array(x)).to(model.device) for x in call.values)
        outputs = model(**dict(zip(names, arrays, strict=False)))
        found = {x: to_numpy(y) for x, y in outputs.items() if isinstance(y, torch.Tensor)}
    return values.to_outputs([found])


def _tokens(source: Source, config: Mapping[str, Any]) -> Tokens:
    tokenizer = source.tokenizer()
    limit = limit_of(config, tokenizer.model_max_length, source.plan.settings)
    has_types = "token_type_ids" in tokenizer.model_input_names
    if not tokenizer.is_fast:
        return _PythonTokens(tokenizer, limit, has_types)
    side, mask = tokenizer.truncation_side, tokenizer.mask_token
    return FastTokens(tokenizer.backend_tokenizer, limit, side, has_types, mask)
