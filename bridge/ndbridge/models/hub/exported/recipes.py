"""The steps that sentence-transformers takes around a network, as far as they are known here."""

from typing import Any, NamedTuple

from ndbridge.models.hub.repository import Repository

STATES = ("last_hidden_state", "token_embeddings")
"""What exporters call the vectors of the tokens."""

_OLD_POOLINGS = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "pooling_mode_weightedmean_tokens": "weightedmean",
    "pooling_mode_lasttoken": "lasttoken",
}
_POOLING_KEYS = {
    *_OLD_POOLINGS,
    *("pooling_mode", "include_prompt", "word_embedding_dimension", "embedding_dimension"),
}
_MODEL_KEYS = {
    *("__version__", "model_type", "requirements", "similarity_fn_name"),
    *("prompts", "default_prompt_name", "truncate_dim", "activation_fn"),
}
_NETWORK_KEYS = {"max_seq_length", "transformer_task", "modality_config", "module_output_name"}
_ON_SENTENCES = {
    "module_input_name": "sentence_embedding",
    "module_output_name": "sentence_embedding",
}
_DENSE_KEYS = {"in_features", "out_features", "bias", "activation_function", *_ON_SENTENCES}
_TANH, _IDENTITY = "torch.nn.modules.activation.Tanh", "torch.nn.modules.linear.Identity"
_USUAL_PROMPTS: dict[str, str | None] = {"query": None, "document": None}
"""sentence-transformers gives every model these."""


class Dense(NamedTuple):
    """A layer after the pooling."""

    file: str
    has_tanh: bool


class Recipe(NamedTuple):
    """How the vectors of a text's tokens become one."""

    poolings: tuple[str, ...] = ("mean",)
    pools_prompt: bool = True
    layers: tuple[Dense, ...] = ()
    normalizes: bool = False
    prompts: dict[str, str | None] = _USUAL_PROMPTS
    default_prompt: str | None = None
    truncate_dim: int | None = None


def of(repository: Repository) -> Recipe | None:
    """Returns None if the model has a step or a setting that only its library knows."""
    if not repository.modules:
        return None if repository.architecture.endswith("ForCausalLM") else Recipe()
    kinds = [_own_class(kind) for kind, _ in repository.modules]
    normalizes = kinds[-1] == "Normalize"
    steps = repository.modules[2 : len(kinds) - normalizes]
    model = _model_config(repository)
    if model is None or kinds != [
        "Transformer",
        "Pooling",
        *["Dense"] * len(steps),
        *["Normalize"] * normalizes,
    ]:
        return None
    pooling = repository.read(repository.modules[1][1] + "config.json")
    modes = pooling.get("pooling_mode") or [y for x, y in _OLD_POOLINGS.items() if pooling.get(x)]
    modes = (modes,) if isinstance(modes, str) else tuple(modes or ["mean"])
    layers = tuple(filter(None, (_dense(repository, prefix) for _, prefix in steps)))
    last = repository.read(repository.modules[-1][1] + "config.json") if normalizes else {}
    if (
        not pooling
        or not _has_only(pooling, _POOLING_KEYS)
        or not set(modes) <= set(_OLD_POOLINGS.values())
        or len(layers) < len(steps)
        or not last.items() <= _ON_SENTENCES.items()
    ):
        return None
    prompts = {**_USUAL_PROMPTS, **model.get("prompts", {})}
    return Recipe(
        *(modes, pooling.get("include_prompt", True), layers, normalizes, prompts),
        *(model.get("default_prompt_name"), model.get("truncate_dim")),
    )


def config_of_classifier(repository: Repository) -> dict[str, Any] | None:
    """Returns the network's config with a cross-encoder's activation, or None as `of` does."""
    if not repository.modules:
        return repository.config
    model = _model_config(repository)
    kinds = [_own_class(kind) for kind, _ in repository.modules]
    is_plain = kinds == ["Transformer"] and repository.architecture.endswith("Classification")
    if model is None or not is_plain or model.get("default_prompt_name"):
        return None
    own = {"sentence_transformers": model} if model.get("activation_fn") else {}
    return {**repository.config, **own}


def longest_text(repository: Repository) -> int | None:
    """Returns the number of tokens at which sentence-transformers cuts a text, if it has one."""
    limit: int | None = _network_config(repository).get("max_seq_length")
    return limit if repository.modules else None


def _own_class(kind: str) -> str:
    return kind.rpartition(".")[2] if kind.startswith("sentence_transformers.") else kind


def _network_config(repository: Repository) -> dict[str, Any]:
    names = (
        x
        for x in sorted(repository.names)
        if x.startswith("sentence_") and x.endswith("_config.json")
    )
    return dict(repository.read(next(names, "")))


def _model_config(repository: Repository) -> dict[str, Any] | None:
    model, network = (
        repository.read("config_sentence_transformers.json"),
        _network_config(repository),
    )
    takes_text = set(network.get("modality_config", ["text"])) == {"text"}
    is_plain = _has_only(model, _MODEL_KEYS) and _has_only(network, _NETWORK_KEYS)
    return dict(model) if is_plain and takes_text and not repository.modules[0][1] else None


def _dense(repository: Repository, prefix: str) -> Dense | None:
    config, file = repository.read(f"{prefix}config.json"), f"{prefix}model.safetensors"
    activation = config.get("activation_function", _TANH)
    is_on_sentences = all(config.get(key) in (None, name) for key, name in _ON_SENTENCES.items())
    is_plain = (
        _has_only(config, _DENSE_KEYS) and is_on_sentences and activation in (_TANH, _IDENTITY)
    )
    return Dense(file, activation == _TANH) if is_plain and file in repository.names else None


def _has_only(config: dict[str, Any], known: set[str]) -> bool:
    """A setting that is turned off does no harm."""
    return all(key in known or not value for key, value in config.items())
