"""The optional model that tells whether a line is upside down."""

import numpy as np

from ndbridge.errors import MalformedModelError
from ndbridge.memory.dtypes import Array
from ndbridge.ocr.steps import Network
from ndbridge.ocr.strips import resized


class AngleModel:
    """Several threads may use it."""

    def __init__(self, network: Network) -> None:
        self._run, self._steps = network.run, network.steps
        if (shape := self._scores(np.zeros((8, 8, 3), np.uint8)).shape) != (1, 2):
            raise MalformedModelError(f"{network.file} is no angle model: it gives {shape}")

    def upside_down(self, line: Array) -> float:
        """Returns the probability that it is. A long line is judged by its middle."""
        kept = min(line.shape[1], 2 * len(line) * self._steps.width // self._steps.height)
        start = (line.shape[1] - kept) // 2
        return float(self._scores(line[:, start : start + kept])[0, self._steps.upside_down])

    def _scores(self, line: Array) -> Array:
        height, most = self._steps.height, self._steps.width
        natural = max(1, round(line.shape[1] * height / len(line)))
        width = most if self._steps.is_stretched else min(most, natural)
        return self._run(self._steps.batch(resized(line, width, height), most))
