"""A model whose time goes to reading its weights, so that a batch costs hardly more than one."""

import numpy as np


class Scorer:
    def __init__(self) -> None:
        self.weights = np.random.default_rng(0).random((2048, 2048), np.float32)

    def __call__(self, text: str) -> str:
        return self.batch([text])[0]

    def batch(self, texts: list[str]) -> list[str]:
        scores = self.weights.sum(axis=0)
        return [f"{scores[len(text)]:.1f}" for text in texts]


def load(model_dir: str, options: dict[str, str]) -> Scorer:
    return Scorer()
