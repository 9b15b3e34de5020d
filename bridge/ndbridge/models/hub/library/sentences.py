"""Embedding and reranking, by sentence-transformers."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from ndbridge.memory.dtypes import FLOAT32
from ndbridge.models import lanes
from ndbridge.models.hub import tasks
from ndbridge.models.hub.library.source import Source
from ndbridge.models.hub.settings import Settings
from ndbridge.models.hub.text import batches
from ndbridge.models.hub.text.tokens import limit_of

_BYTES_PER_TOKEN = 4
# The library spends longer on each call than the bare network does.
_CALL_FACTOR = 2


def load_embedder(source: Source) -> tuple[tasks.Solver, Any]:
    from sentence_transformers.sentence_transformer import SentenceTransformer, modules

    model = _load(SentenceTransformer, source)
    if pooling := source.plan.settings.get("pooling"):
        steps = [step for step in model if isinstance(step, modules.Pooling)]
        if not steps:
            raise NotImplementedError("the setting pooling has no step of this model to change")
        steps[0].pooling_mode = tasks.pooling_mode(pooling)
    last = model[-1] if isinstance(model[-1], modules.Normalize) else None

    def solve(items: list[tasks.Item], settings: Settings) -> list[Any]:
        how = {key: settings.get(key) for key in ("prompt", "prompt_name", "truncate_dim")}
        how["normalize_embeddings"] = settings.get("normalize", False)
        is_left_out = last is not None and settings.get("normalize") is False
        if is_left_out:
            model[-1] = torch.nn.Identity()
        try:
            return _in_groups(
                source,
                model,
                items,
                lambda group, **common: model.encode([text for (text,) in group], **how, **common),
            )
        finally:
            if is_left_out:
                model[-1] = last

    return solve, model.transformers_model


def load_reranker(source: Source) -> tuple[tasks.Solver, Any]:
    from sentence_transformers import CrossEncoder

    model = _load(CrossEncoder, source)
    activations = {True: torch.nn.Sigmoid(), False: torch.nn.Identity(), None: None}

    def solve(items: list[tasks.Item], settings: Settings) -> list[Any]:
        activation = activations[settings.get("sigmoid")]
        return _in_groups(
            source,
            model,
            items,
            lambda group, **common: model.predict(group, activation_fn=activation, **common),
        )

    return solve, model.transformers_model


def _load(kind: Any, source: Source) -> Any:
    model = kind(
        source.folder,
        device=str(source.device),
        local_files_only=not source.plan.trusts_code,  # Trusted code may lie in another repository.
        model_kwargs=dict(source.weights),
        **source.consent,
    )
    if (network := getattr(model[0], "auto_model", None)) is not None:
        # This library keeps to itself which weights it made up. They are mapped, and load fast.
        unused = "pooler" if source.plan.task is tasks.EMBEDDING else None
        source.network(type(network), network.config, unused)
        declared = source.checked(model.tokenizer).model_max_length
        config, settings = network.config.to_dict(), source.plan.settings
        model.max_seq_length = limit_of(config, None, settings, declared)
    source.place(model)
    model.eval = lambda: model  # Or each call would visit every layer, to set what is set.
    return model


def _in_groups(
    source: Source, model: Any, items: list[tasks.Item], run: Callable[..., Any]
) -> list[Any]:
    """Returns a vector for each item. Those of like length run together, which saves padding."""
    groups = [[0]]
    if len(items) > 1:
        limit = model.max_seq_length or np.inf
        sizes = (sum(len(text.encode()) for text in item) for item in items)
        lengths = [int(min(2 + size // _BYTES_PER_TOKEN, limit)) for size in sizes]
        groups = batches.group(lengths, batches.Costs(*(_CALL_FACTOR * x for x in source.costs)))
    results: dict[int, Any] = {}
    for group in groups:
        lanes.current().check()
        rows = run([items[at] for at in group], batch_size=len(group), show_progress_bar=False)
        results.update(zip(group, rows, strict=True))
    return [np.array(results[at], FLOAT32, ndmin=1) for at in range(len(items))]
