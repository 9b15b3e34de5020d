"""Turns a growing list of tokens into pieces of text, none of which must be taken back."""

from collections.abc import Sequence
from typing import Any

# A tokenizer that cleans up drops a space once what follows has become, at the longest, " n't".
_CLEANED_CHARACTERS = 4


class Writer:
    """The pieces join to what all the tokens decode to, up to the first of the `stops`."""

    def __init__(self, tokenizer: Any, stops: Sequence[str]) -> None:
        self.text, self.is_stopped = "", False
        self._tokenizer, self._stops = tokenizer, stops
        self._unsure = _CLEANED_CHARACTERS if tokenizer.clean_up_tokenization_spaces else 0

    def advance(self, tokens: list[int], is_last: bool = False) -> str:
        """Takes all the tokens so far, and returns the text that has become sure."""
        text: str = self._tokenizer.decode(tokens, skip_special_tokens=True)
        if ends := [at for stop in self._stops if (at := text.find(stop)) >= 0]:
            text, self.is_stopped = text[: min(ends)], True
        elif not is_last:
            text = text.rstrip("\ufffd")  # A character may be several tokens.
            if (space := text.find(" ", max(len(text) - self._unsure, 0))) >= 0:
                text = text[:space]
            text = text[: len(text) - max((_begun(text, x) for x in self._stops), default=0)]
        piece = text[len(self.text) :]
        self.text += piece
        return piece


def _begun(text: str, stop: str) -> int:
    """Returns how much of `stop` the text ends with."""
    return next((size for size in range(len(stop) - 1, 0, -1) if text.endswith(stop[:size])), 0)
