"""Continues a text or a conversation, by transformers' `generate`."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

import torch
from jinja2 import TemplateError

from ndbridge.models import lanes
from ndbridge.models.hub import tasks
from ndbridge.models.hub.library import turns
from ndbridge.models.hub.library.source import Source
from ndbridge.models.hub.library.writing import Writer
from ndbridge.models.hub.questions import mended
from ndbridge.models.hub.settings import Settings

_NEW_TOKENS = 256
_OUR_SETTINGS = ("stop", "chat", "detail", "stream")
_SAMPLING = ("temperature", "top_k", "top_p", "min_p")
_NO_LIMIT = 1 << 30


def load(source: Source) -> tuple[tasks.Solver, Any]:
    has_encoder = source.part("AutoConfig").is_encoder_decoder
    kind = "AutoModelForSeq2SeqLM" if has_encoder else "AutoModelForCausalLM"
    model = source.place(source.network(kind))
    return _Generator(model, source.tokenizer()), model


class _Generator:
    """A `Solver`. With the setting `stream`, a result is a generator of pieces of text."""

    def __init__(self, model: Any, tokenizer: Any) -> None:
        self._model, self._tokenizer = model, tokenizer
        self._has_encoder = model.config.is_encoder_decoder
        config = model.config.get_text_config()
        self._limit = getattr(config, "max_position_embeddings", None) or _NO_LIMIT
        ends = model.generation_config.eos_token_id
        self._ends = ends if isinstance(ends, list) else [ends]

    def __call__(self, items: list[tasks.Item], settings: Settings) -> list[Any]:
        results: list[Any] = []
        for (prompt,) in items:
            ids = self._encode(prompt, settings)
            how = self._settings(len(ids), settings)
            write = functools.partial(self._write, ids, how, settings, lanes.current())
            results.append(turns.items_of(write) if settings.get("stream") else write(None))
        return results

    def _write(
        self,
        ids: list[int],
        how: dict[str, Any],
        settings: Settings,
        lane: lanes.Lane,
        give: Callable[[Any], None] | None,
    ) -> Any:
        """Returns the result, after it has handed each piece to `give`."""
        writer = Writer(self._tokenizer, settings.get("stop", ()))
        start = 1 if self._has_encoder else len(ids)
        has_beams = (how.get("num_beams") or self._model.generation_config.num_beams or 1) > 1
        is_watched = not has_beams and bool(give or settings.get("stop"))

        def after_token(tokens: Any, scores: Any, **others: Any) -> Any:
            lane.check()
            if is_watched and (piece := writer.advance(tokens[0, start:].tolist())) and give:
                give(piece)
            return torch.full((len(tokens),), writer.is_stopped, device=tokens.device)

        with torch.inference_mode():
            prompt = torch.tensor([ids], device=self._model.device)
            mask = torch.ones_like(prompt)
            tokens = self._model.generate(
                prompt, attention_mask=mask, stopping_criteria=[after_token], **how
            )[0, start:].tolist()
        if (piece := writer.advance(tokens, is_last=True)) and give:
            give(piece)
        if not settings.get("detail"):
            return writer.text
        has_ended = writer.is_stopped or tokens[-1] in self._ends
        counts = {"promptTokens": len(ids), "newTokens": len(tokens)}
        detail = {"text": writer.text, **counts, "finishReason": "stop" if has_ended else "length"}
        return give(detail) if give else detail

    def _encode(self, prompt: Any, settings: Settings) -> list[int]:
        if isinstance(prompt, str) and not settings.get("chat"):
            ids = self._tokenizer(mended(prompt), verbose=False)["input_ids"]
        else:
            ids = self._tokenizer(self._render(prompt), add_special_tokens=False, verbose=False)[
                "input_ids"
            ]
        if len(ids) + (not self._has_encoder) > self._limit:
            raise ValueError(
                f"the prompt has {len(ids)} tokens, and the model has room for {self._limit} in all"
            )
        if not ids and (first := self._model.generation_config.bos_token_id) is None:
            raise ValueError("this model cannot continue an empty text")
        return list(ids or [first])

    def _render(self, prompt: Any) -> str:
        """Returns a conversation as the model has learnt to read one."""
        if isinstance(prompt, str):
            prompt = {"role": "user", "content": prompt}
        messages = list(map(_message, prompt if isinstance(prompt, list) else [prompt]))
        if not messages:
            raise ValueError("a conversation needs at least one message")
        if self._tokenizer.chat_template is None:
            raise ValueError("this model has no chat template, so it takes text and no messages")
        goes_on = messages[-1]["role"] == "assistant"
        try:
            text = self._tokenizer.apply_chat_template(
                messages,
                tokenize=False,
                add_generation_prompt=not goes_on,
                continue_final_message=goes_on,
            )
        except TemplateError as error:
            raise ValueError(f"the model's chat template refuses the messages: {error}") from None
        return mended(text)

    def _settings(self, prompt_tokens: int, settings: Settings) -> dict[str, Any]:
        """Returns the keywords of `generate`, which has the model's own defaults for the rest."""
        how = {key: value for key, value in settings.items() if key not in _OUR_SETTINGS}
        if how.get("temperature") == 0 or how.get("do_sample") is False:
            how = {key: value for key, value in how.items() if key not in _SAMPLING}
            how["do_sample"] = False
        elif not how.keys().isdisjoint(_SAMPLING):
            how["do_sample"] = True
        own, used = self._model.generation_config, 1 if self._has_encoder else prompt_tokens
        usual = own.max_length - used if self._has_encoder and own.max_length else _NEW_TOKENS
        wanted = how.get("max_new_tokens") or own.max_new_tokens or usual
        how.update(max_new_tokens=min(wanted, self._limit - used), max_length=None)
        return {**how, "num_return_sequences": 1, "return_dict_in_generate": False}


def _message(message: Any) -> dict[str, Any]:
    """A role may be the name of an enum's constant, in capitals."""
    fields = message if isinstance(message, Mapping) else {}
    if not all(isinstance(fields.get(key), str) for key in ("role", "content")):
        given = f"one with {list(fields)}" if fields else f"a {type(message).__name__}"
        raise TypeError(f"a message has a role and a content, both text, and is not {given}")
    return {**{x: y for x, y in fields.items() if y is not None}, "role": fields["role"].lower()}
