"""A model that learns, driven without Java."""

import numpy as np

from ndbridge.gradients import tape
from ndbridge.memory import context
from ndbridge.models.interface import Call, Request
from ndbridge.models.tuning.model import TunedModel
from ndbridge.ops.table import Tensor
from ndbridge.ops.values import Tracked, dense
from sweep.slopes import fingerprint, seed


class Tuned:
    def __init__(self, source):
        self.model = TunedModel(source, Request(source.file, None, None, {}, None))
        self.weights = self.model.take_weights()

    def run(self, arrays):
        return list(map(dense, self._forward([*map(_own, arrays), *self.weights.values()])))

    def gradients(self, arrays, frozen=()):
        """Returns an input's gradient under its number, and a weight's under name and value."""
        sources = {**dict(enumerate(map(_own, arrays))), **self.weights}
        learning = {
            key: tape.require_gradient(x, True)
            for key, x in sources.items()
            if x.dtype.kind == "f" and key not in frozen
        }
        recording = tape.Recording()
        try:
            outputs = self._forward(list((sources | learning).values()))
            parts = [Tensor(y).to_type("f8") * seed(y.shape) for y in outputs if type(y) is Tracked]
            if parts:
                recording.backward(sum(part.sum() for part in parts)._get())
        finally:
            recording.close()
        found = {key: tape.get_gradient(x) for key, x in learning.items()}
        return found | {
            fingerprint(x): found[key] for key, x in self.weights.items() if key in found
        }

    def _forward(self, values):
        return [output.array for output in self.model.predict(Call(values), "arrays")]


def _own(array):
    return context.copy_of(np.asarray(array))
