"""A language model of the Llama family, in NumPy."""

import json
from pathlib import Path

import numpy as np
import safetensors

Cache = dict[int, tuple[np.ndarray, np.ndarray]]
"""The keys and the values of the tokens so far, by layer. Each is (heads, tokens, width)."""


class Llama:
    """The weights, which every conversation shares."""

    def __init__(self, config: str, weights: str) -> None:
        self.config = json.loads(Path(config).read_bytes())
        self._weights = {
            name: _from_bfloat16(tensor["data"]).reshape(tensor["shape"])
            for name, tensor in safetensors.deserialize(Path(weights).read_bytes())
        }

    def read(self, tokens: list[int], cache: Cache) -> np.ndarray:
        """Adds `tokens` to the cache, and returns a score for each token that might follow."""
        embeddings = self._weights["model.embed_tokens.weight"]
        x = embeddings[tokens]
        for layer in range(self.config["num_hidden_layers"]):
            at = f"model.layers.{layer}"
            x = x + self._attend(self._norm(x, f"{at}.input_layernorm"), layer, cache)
            x = x + self._mix(self._norm(x, f"{at}.post_attention_layernorm"), f"{at}.mlp")
        return embeddings @ self._norm(x[-1], "model.norm")

    def _attend(self, x: np.ndarray, layer: int, cache: Cache) -> np.ndarray:
        at = f"model.layers.{layer}.self_attn"
        width = x.shape[1] // self.config["num_attention_heads"]
        queries, keys, values = (
            self._linear(x, f"{at}.{kind}_proj").reshape(len(x), -1, width).swapaxes(0, 1)
            for kind in "qkv"
        )
        old_keys, old_values = cache.get(layer, (keys[:, :0], values[:, :0]))
        positions = old_keys.shape[1] + np.arange(len(x))
        keys = np.concatenate([old_keys, self._rotate(keys, positions)], axis=1)
        values = np.concatenate([old_values, values], axis=1)
        cache[layer] = keys, values

        # Several heads of queries share one head of keys and values.
        queries = self._rotate(queries, positions).reshape(len(keys), -1, len(x), width)
        scores = queries @ keys[:, None].swapaxes(-1, -2) / width**0.5
        scores[..., np.arange(keys.shape[1]) > positions[:, None]] = -np.inf
        shares = np.exp(scores - scores.max(-1, keepdims=True))
        heads = (shares / shares.sum(-1, keepdims=True)) @ values[:, None]
        return self._linear(heads.transpose(2, 0, 1, 3).reshape(x.shape), f"{at}.o_proj")

    def _rotate(self, x: np.ndarray, positions: np.ndarray) -> np.ndarray:
        first, second = np.split(x, 2, axis=-1)
        pairs = first.shape[-1]
        angles = positions[:, None] / self.config["rope_theta"] ** (np.arange(pairs) / pairs)
        cos, sin = np.cos(angles).astype(x.dtype), np.sin(angles).astype(x.dtype)
        return np.concatenate([first * cos - second * sin, second * cos + first * sin], axis=-1)

    def _mix(self, x: np.ndarray, at: str) -> np.ndarray:
        gate = self._linear(x, f"{at}.gate_proj")
        silu = gate * (1 + np.tanh(gate / 2)) / 2
        return self._linear(silu * self._linear(x, f"{at}.up_proj"), f"{at}.down_proj")

    def _norm(self, x: np.ndarray, at: str) -> np.ndarray:
        mean_square = (x * x).mean(-1, keepdims=True) + self.config["rms_norm_eps"]
        return x / np.sqrt(mean_square) * self._weights[f"{at}.weight"]

    def _linear(self, x: np.ndarray, at: str) -> np.ndarray:
        return x @ self._weights[f"{at}.weight"].T


def _from_bfloat16(data: bytes) -> np.ndarray:
    return np.left_shift(np.frombuffer(data, "<u2"), 16, dtype=np.uint32).view(np.float32)
