"""Finds the tokens that are likeliest in place of a mask."""

from typing import Any

import numpy as np

from ndbridge.memory.dtypes import Array
from ndbridge.models.hub.settings import Settings
from ndbridge.models.hub.tasks import Item
from ndbridge.models.hub.text.encoder import Encoder, softmax

_TOP_K = 5
_MOST_TOKENS = 256  # Each has a score for the whole vocabulary.


class MaskFiller:
    """A `Solver`."""

    def __init__(self, encoder: Encoder) -> None:
        self._encoder, self._mask = encoder, encoder.tokens.mask or ""
        self._mask_id = encoder.tokens.id_of(self._mask)
        if self._mask_id is None:
            raise NotImplementedError("the model's tokenizer has no mask token")

    def __call__(self, items: list[Item], settings: Settings) -> list[Any]:
        tokens, mask = self._encoder.tokens, settings.get("mask_token") or self._mask
        texts = [text.replace(mask, self._mask) for (text,) in items]
        for text in texts:
            if (count := text.count(self._mask)) != 1:
                raise ValueError(f"the text must have {mask} once, not {count} times")
        rows = tokens.cut([(text,) for text in texts])
        if any(self._mask_id not in row.ids for row in rows):
            raise ValueError(f"{mask} lies beyond the {tokens.limit} tokens that the model reads")

        def best(outputs: dict[str, Array]) -> dict[str, Any]:
            scores = softmax(outputs["logits"][outputs["input_ids"].tolist().index(self._mask_id)])
            count = min(settings.get("top_k", _TOP_K), len(scores))
            top = np.argpartition(-scores, count - 1)[:count]
            top = top[np.argsort(-scores[top], kind="stable")]
            return {
                "className": list(map(tokens.text_of, top.tolist())),
                "probability": scores[top],
            }

        return self._encoder.run(rows, best, _MOST_TOKENS)
