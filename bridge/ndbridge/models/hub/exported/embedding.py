"""Embeds texts with an ONNX network, by the recipe of sentence-transformers."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ndbridge.array import files
from ndbridge.memory.dtypes import FLOAT32, Array
from ndbridge.models.hub.exported.recipes import STATES, Recipe
from ndbridge.models.hub.repository import Repository
from ndbridge.models.hub.settings import Settings
from ndbridge.models.hub.tasks import Item
from ndbridge.models.hub.text.encoder import Encoder

_POOLINGS: dict[str, Callable[[Array, int], Any]] = {
    "cls": lambda states, start: states[start],
    "lasttoken": lambda states, start: states[-1],
    "max": lambda states, start: states[start:].max(0),
    "mean": lambda states, start: states[start:].sum(0) / (len(states) - start),
    "mean_sqrt_len_tokens": lambda states, start: (
        states[start:].sum(0) / (len(states) - start) ** 0.5
    ),
    "weightedmean": lambda states, start: np.average(
        states[start:], 0, np.arange(start + 1, len(states) + 1, dtype=FLOAT32)
    ),
}
_LEAST_NORM = 1e-12


class Embedder:
    """A `Solver`."""

    def __init__(self, encoder: Encoder, repository: Repository, recipe: Recipe) -> None:
        self._encoder, self._recipe = encoder, recipe
        self._layers = [files.read(repository.folder / layer.file) for layer in recipe.layers]

    def __call__(self, items: list[Item], settings: Settings) -> list[Any]:
        recipe, prompt = self._recipe, self._prompt(settings)
        start = 0 if recipe.pools_prompt or not prompt else self._length_of(prompt)

        def pool(outputs: dict[str, Array]) -> Array:
            states = next(outputs[name] for name in STATES if name in outputs)
            first = min(start, len(states) - 1)
            return np.concatenate([_POOLINGS[mode](states, first) for mode in recipe.poolings])

        rows = self._encoder.tokens.cut([(prompt + text,) for (text,) in items])
        vectors = np.stack(self._encoder.run(rows, pool))
        for layer, weights in zip(recipe.layers, self._layers, strict=True):
            vectors = vectors @ weights["linear.weight"].T + weights.get("linear.bias", 0)
            vectors = np.tanh(vectors) if layer.has_tanh else vectors
        if recipe.normalizes and settings.get("normalize", True):
            vectors = _normalized(vectors)
        vectors = vectors[:, : settings.get("truncate_dim", recipe.truncate_dim)]
        if settings.get("normalize"):
            vectors = _normalized(vectors)
        return [vector.astype(FLOAT32) for vector in vectors]

    def _prompt(self, settings: Settings) -> str:
        prompts, name = self._recipe.prompts, settings.get("prompt_name")
        if name is not None and name not in prompts:
            raise ValueError(f"the model has no prompt named {name!r}, only {list(prompts)}")
        return str(
            settings.get("prompt", prompts.get(name or self._recipe.default_prompt or "")) or ""
        )

    def _length_of(self, prompt: str) -> int:
        """Returns how many tokens come before the text."""
        (row,) = self._encoder.tokens.cut([(prompt,)])
        return len(row.ids) - int(row.special_tokens_mask[-1])


def _normalized(vectors: Array) -> Array:
    unit: Array = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), _LEAST_NORM)
    return unit
