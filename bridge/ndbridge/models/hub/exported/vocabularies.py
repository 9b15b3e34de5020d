"""Builds the tokenizer that transformers would.

For most families that library takes only the vocabulary from tokenizer.json, and makes the other
parts anew from tokenizer_config.json. Many models' two files disagree.
"""

import json
from collections.abc import Callable
from typing import Any

from ndbridge.errors import MalformedModelError
from ndbridge.models.hub.repository import Repository

_Json = dict[str, Any]
_TOKEN_FLAGS = ("single_word", "lstrip", "rstrip", "normalized", "special")


def _word_pieces(file: _Json, config: _Json) -> None:
    file["pre_tokenizer"] = {"type": "BertPreTokenizer"}
    file["normalizer"] = {
        "type": "BertNormalizer",
        "clean_text": True,
        "handle_chinese_chars": config.get("tokenize_chinese_chars", True),
        "strip_accents": config.get("strip_accents"),
        "lowercase": config.get("do_lower_case", True),
    }


def _bytes(file: _Json, config: _Json) -> None:
    space = config.get("add_prefix_space", False)
    file["normalizer"] = None
    file["pre_tokenizer"] = {"type": "ByteLevel", "add_prefix_space": space, "trim_offsets": True}
    if (file.get("post_processor") or {}).get("type") == "RobertaProcessing":
        trims = config.get("trim_offsets", True)
        file["post_processor"].update(add_prefix_space=space, trim_offsets=trims)


def _sentence_pieces(file: _Json, config: _Json) -> None:
    normalizer = file.get("normalizer") or {}
    steps = normalizer.get("normalizers", [normalizer])
    file["normalizer"] = next((step for step in steps if step.get("type") == "Precompiled"), None)
    scheme = "always" if config.get("add_prefix_space", True) else "never"
    spaces = {"type": "Metaspace", "replacement": "\u2581", "prepend_scheme": scheme, "split": True}
    parts = [{"type": "WhitespaceSplit"}, spaces]
    file["pre_tokenizer"] = {"type": "Sequence", "pretokenizers": parts}


def _as_it_is(file: _Json, config: _Json) -> None:
    """These classes read the whole file."""


_FAMILIES: dict[str, Callable[[_Json, _Json], None]] = {
    **dict.fromkeys(("bert", "distilbert", "electra", "mpnet"), _word_pieces),
    **dict.fromkeys(("roberta", "bart"), _bytes),
    "xlmroberta": _sentence_pieces,
    **dict.fromkeys(("pretrained", "tokenizersbackend"), _as_it_is),
}
_WITH_TOKEN_TYPES = ("bert", "electra")


def is_known(repository: Repository) -> bool:
    config = repository.read("tokenizer_config.json")
    is_unusual = config.get("auto_map") or config.get("split_special_tokens")
    return _family(repository) in _FAMILIES and not is_unusual


def has_token_types(repository: Repository) -> bool:
    """Tells whether the network is told which text of a pair each token belongs to."""
    if names := repository.read("tokenizer_config.json").get("model_input_names"):
        return "token_type_ids" in names
    return _family(repository) in _WITH_TOKEN_TYPES or _family(repository) not in _FAMILIES


def special_token(repository: Repository, role: str) -> str | None:
    """Returns a token such as the `mask_token`, if the files name it."""
    for name in ("tokenizer_config.json", "special_tokens_map.json"):
        if token := repository.read(name).get(role):
            return str(token["content"] if isinstance(token, dict) else token)
    return None


def load(repository: Repository, name: str) -> Any:
    """Returns a `tokenizers.Tokenizer`."""
    import tokenizers

    if not hasattr(tokenizers.Tokenizer, "enable_truncation"):
        raise NotImplementedError(
            f"tokenizers {tokenizers.__version__} does not tell where a token lies in its text: "
            "install ndbridge with its extra 'hub', which brings a version that does"
        )
    file, config = repository.read(name), repository.read("tokenizer_config.json")
    _FAMILIES.get(_family(repository), _as_it_is)(file, config)
    added = {token["id"]: token for token in file.get("added_tokens", [])}
    for number, token in config.get("added_tokens_decoder", {}).items():
        flags = {flag: token.get(flag, False) for flag in _TOKEN_FLAGS}
        added[int(number)] = {"id": int(number), "content": token["content"], **flags}
    file["added_tokens"] = [added[number] for number in sorted(added)]
    try:
        return tokenizers.Tokenizer.from_str(json.dumps(file))
    except Exception as error:  # It raises nothing more exact.
        raise MalformedModelError(f"{name} of {repository.label} is damaged: {error}") from None


def _family(repository: Repository) -> str:
    name = (
        repository.read("tokenizer_config.json").get("tokenizer_class")
        or repository.config.get("tokenizer_class")
        or repository.config.get("model_type", "")
    )
    return str(name).lower().removesuffix("fast").removesuffix("tokenizer").replace("-", "")
