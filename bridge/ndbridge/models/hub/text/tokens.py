"""Turns texts into the numbers of their tokens."""

import threading
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from ndbridge.models.hub.settings import Settings
from ndbridge.models.hub.tasks import Item

_NO_LIMIT = 1 << 30
# These number the positions from after the padding token's own number.
_SHIFTED = ("roberta", "xlm-roberta", "camembert", "mpnet", "longformer", "data2vec-text")


class Row(NamedTuple):
    """What a network gets of one input. An `Encoding` of tokenizers has the same fields."""

    ids: Sequence[int]
    type_ids: Sequence[int]


class Tokens(Protocol):
    """A model's tokenizer. Several threads may use it."""

    limit: int
    has_types: bool
    mask: str | None

    def cut(self, items: Sequence[Item], strategy: str = "longest_first") -> list[Any]:
        """Returns a `Row` for each text or pair of texts, of at most `limit` tokens."""

    def id_of(self, token: str) -> int | None: ...

    def text_of(self, number: int) -> str: ...


class FastTokens:
    """A tokenizer of the library tokenizers, which also knows where each token lies in its text."""

    def __init__(
        self, tokenizer: Any, limit: int, side: str | None, has_types: bool, mask: str | None
    ) -> None:
        """Takes over the tokenizer. `side` is where a long text is cut."""
        self.tokenizer, self.limit, self.has_types = tokenizer, limit, has_types
        self.mask = mask or next(filter(tokenizer.token_to_id, ("[MASK]", "<mask>")), None)
        self._side = side or (tokenizer.truncation or {}).get("direction", "right")
        self._lock = threading.Lock()
        tokenizer.no_padding()

    def cut(self, items: Sequence[Item], strategy: str = "longest_first") -> list[Any]:
        with self._lock:
            self.tokenizer.enable_truncation(self.limit, strategy=strategy, direction=self._side)
            return self._encode(items)

    def whole(self, items: Sequence[Item]) -> list[Any]:
        """Returns an `Encoding` for each item, however long."""
        with self._lock:
            self.tokenizer.no_truncation()
            return self._encode(items)

    def id_of(self, token: str) -> int | None:
        number: int | None = self.tokenizer.token_to_id(token)
        return number

    def text_of(self, number: int) -> str:
        return str(self.tokenizer.decode([number], skip_special_tokens=False))

    def _encode(self, items: Sequence[Item]) -> list[Any]:
        """A batch would start the library's own threads, to save a hundredth of the time."""
        try:
            return [self.tokenizer.encode(*item) for item in items]
        except Exception as error:  # It raises nothing more exact.
            raise ValueError(f"the model's tokenizer refuses the text: {error}") from None


def limit_of(
    config: Mapping[str, Any], own: float | None, settings: Settings, declared: int | None = None
) -> int:
    """Returns the most tokens of one input.

    `own` is what the tokenizer says, and `declared` what sentence-transformers does. That may pass
    the network's positions, where those are not a table.
    """
    positions = config.get("max_position_embeddings") or config.get("n_positions") or -1
    if config.get("model_type") in _SHIFTED:
        positions -= 1 + (config.get("pad_token_id") or 1)
    elif declared and positions > 0:
        positions = max(positions, declared)
    most = positions if positions > 0 else _NO_LIMIT
    if (asked := settings.get("max_length")) is not None and asked > most:
        raise ValueError(f"the setting maxLength is {asked}, and the model takes {most} tokens")
    return int(asked or min(declared or own or most, most))
