"""What a network that scores a whole input can do: classify, rerank, and judge new labels."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ndbridge.memory.dtypes import Array
from ndbridge.models.hub.repository import labels_of
from ndbridge.models.hub.settings import Settings
from ndbridge.models.hub.tasks import Item
from ndbridge.models.hub.text.encoder import Encoder, sigmoid, softmax

_TEMPLATE = "This example is {}."
_IS_SIGMOID = {
    **dict.fromkeys(("torch.nn.modules.activation.Sigmoid", "torch.nn.Sigmoid"), True),
    **dict.fromkeys(("torch.nn.modules.linear.Identity", "torch.nn.Identity"), False),
}


class Classifier:
    """A `Solver`. A text gets its classes or the caller's labels, and a pair gets its scores."""

    def __init__(self, encoder: Encoder, needs_labels: bool) -> None:
        self._encoder, self._needs_labels = encoder, needs_labels
        self._labels = labels_of(encoder.config)
        found = [at for at, x in enumerate(self._labels) if x.lower().startswith("entail")]
        self._entailment = found[0] if found else -1 if needs_labels else None

    def __call__(self, items: list[Item], settings: Settings) -> list[Any]:
        if self._needs_labels or "candidate_labels" in settings:
            return self._judge(items, settings)
        config = self._encoder.config
        results: list[Any] = []
        for item, logits in zip(items, self._logits(items), strict=True):
            if len(item) == 1:
                results.append(ranked(self._labels, probabilities(logits, config), settings))
            elif (is_sigmoid := settings.get("sigmoid", pair_activation(config))) is None:
                raise NotImplementedError("for a pair, load this model with the task reranking")
            else:
                results.append(sigmoid(logits) if is_sigmoid else logits.copy())
        return results

    def _logits(self, items: Sequence[Item], strategy: str = "longest_first") -> list[Array]:
        rows = self._encoder.tokens.cut(items, strategy)
        return self._encoder.run(rows, lambda outputs: outputs["logits"])

    def _judge(self, items: list[Item], settings: Settings) -> list[Any]:
        """Asks for each label whether the text entails a sentence that names it."""
        labels = settings.get("candidate_labels")
        template = settings.get("hypothesis_template", _TEMPLATE)
        if self._entailment is None:
            raise ValueError(
                f"the model cannot judge new labels: none of its classes {self._labels[:8]} is "
                "entailment. To take the last for that, set the task zero-shot-classification"
            )
        if not labels or any(len(item) > 1 for item in items):
            raise ValueError("zero-shot classification takes one text, and at least one label")
        claims = [
            template.replace("{}", x, 1) if "{}" in template else template + x for x in labels
        ]
        pairs = [(text, claim) for (text,) in items for claim in claims]
        logits = np.stack(self._logits(pairs, "only_first")).reshape(len(items), len(labels), -1)
        if settings.get("multi_label") or len(labels) == 1:
            opposite = -1 if self._entailment == 0 else 0
            scores = softmax(logits[..., [opposite, self._entailment]])[..., 1]
        else:
            scores = softmax(logits[..., self._entailment])
        results = []
        for (text,), row in zip(items, scores, strict=True):
            names, shares = ranked(labels, row, settings).values()
            results.append({"sequence": text, "labels": names, "scores": shares.tolist()})
        return results


def pair_activation(config: Mapping[str, Any]) -> bool | None:
    """Tells whether a cross-encoder's scores pass through a sigmoid. None is another function."""
    name = (config.get("sentence_transformers") or {}).get("activation_fn")
    name = name or config.get("sbert_ce_default_activation_function")
    return _IS_SIGMOID.get(name) if name else len(labels_of(dict(config))) == 1


def probabilities(logits: Array, config: Mapping[str, Any]) -> Array:
    if config.get("problem_type") == "regression":
        return logits
    is_each_alone = config.get("problem_type") == "multi_label_classification" or len(logits) == 1
    return sigmoid(logits) if is_each_alone else softmax(logits)


def ranked(labels: Sequence[str], scores: Array, settings: Settings) -> dict[str, Any]:
    """Returns two columns, with the likeliest class first."""
    order = np.argsort(-scores, kind="stable")[: settings.get("top_k")]
    return {"className": [labels[at] for at in order.tolist()], "probability": scores[order]}
