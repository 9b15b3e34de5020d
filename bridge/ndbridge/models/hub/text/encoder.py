"""A tokenizer and its network, which runs the rows of many inputs together."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np

from ndbridge.memory.dtypes import INT64, Array
from ndbridge.models import lanes
from ndbridge.models.hub.text import batches
from ndbridge.models.hub.text.tokens import FastTokens, Row, Tokens

Network: TypeAlias = Callable[[Mapping[str, Array]], dict[str, Array]]
"""Takes those of the inputs that it knows, and returns float32 arrays that the caller owns."""

_Result = TypeVar("_Result")
# Others, such as XLNet and ConvBERT, let the padding reach the answer. They get none.
_MASKING = frozenset(
    """
    albert bart bert camembert deberta deberta-v2 distilbert electra modernbert mpnet nomic_bert
    roberta xlm-roberta
    """.split()
)


class Encoder:
    """Several threads may use it, if they may use its network."""

    def __init__(
        self, tokens: Tokens, network: Network, config: Mapping[str, Any], costs: batches.Costs
    ) -> None:
        self.tokens, self.config = tokens, dict(config)
        self._network, self._padding = network, config.get("pad_token_id")
        self._costs = costs if ignores_padding(config) else costs._replace(call_tokens=0)

    def located_tokens(self) -> FastTokens:
        if not isinstance(self.tokens, FastTokens):
            raise NotImplementedError("the model's tokenizer does not say where its tokens lie")
        return self.tokens

    def run(
        self,
        rows: Sequence[Row],
        read: Callable[[dict[str, Array]], _Result],
        most_tokens: int | None = None,
    ) -> list[_Result]:
        """Returns what `read` makes of each row's outputs and `input_ids`, without the padding."""
        ids = [row.ids for row in rows]
        if not all(ids):
            raise ValueError("the model's tokenizer makes no token of an empty text")
        # A decoder's classifier refuses a batch unless it has a padding token.
        most = 1 if self._padding is None else most_tokens or self._costs.most_tokens
        results: dict[int, _Result] = {}
        for batch in batches.group(list(map(len, ids)), self._costs._replace(most_tokens=most)):
            lanes.current().check()
            feeds = self._feeds([(ids[at], rows[at]) for at in batch])
            outputs = {**self._network(feeds), "input_ids": feeds["input_ids"]}
            for line, at in enumerate(batch):
                own = {
                    name: array[line, : len(ids[at])] if _is_by_token(name, array) else array[line]
                    for name, array in outputs.items()
                }
                results[at] = read(own)
        return [results[at] for at in range(len(rows))]

    def _feeds(self, batch: list[tuple[Sequence[int], Row]]) -> dict[str, Array]:
        """The first row is the longest."""
        shape = len(batch), len(batch[0][0])
        ids = np.full(shape, self._padding or 0, INT64)
        mask, types = np.zeros(shape, INT64), np.zeros(shape, INT64)
        for line, (numbers, row) in enumerate(batch):
            ids[line, : len(numbers)], mask[line, : len(numbers)] = numbers, 1
            if self.tokens.has_types:
                types[line, : len(numbers)] = row.type_ids
        return {"input_ids": ids, "attention_mask": mask, "token_type_ids": types}


def ignores_padding(config: Mapping[str, Any]) -> bool:
    return config.get("model_type") in _MASKING


def _is_by_token(name: str, array: Array) -> bool:
    return array.ndim == 3 or name in ("input_ids", "start_logits", "end_logits")


def softmax(logits: Array) -> Array:
    powers = np.exp(logits - logits.max(-1, keepdims=True))
    shares: Array = powers / powers.sum(-1, keepdims=True)
    return shares


def sigmoid(logits: Array) -> Array:
    shares: Array = np.exp(-np.logaddexp(0, -logits))
    return shares
