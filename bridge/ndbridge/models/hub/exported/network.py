"""A text encoder's ONNX file in ONNX Runtime."""

import dataclasses
import logging
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from ndbridge.memory.dtypes import FLOAT32, INT64, Array, cast
from ndbridge.models import inputs
from ndbridge.models.hub.exported import unpadding
from ndbridge.models.interface import Lod, Output, Request, Session, Spec
from ndbridge.models.onnx import session
from ndbridge.models.onnx.model import OnnxModel

_log = logging.getLogger("ndbridge")

_TRIAL_LENGTHS = (7, 2, 4)
_TRIAL_TOLERANCE = 1e-3


class OnnxNetwork:
    """A `Network` for the tasks, and a `Runner` for a caller who brings the arrays."""

    def __init__(self, path: Path, request: Request, skips_padding: bool) -> None:
        options = {x: y for x, y in request.options.items() if x in {*session.OPTIONS, "workers"}}
        request, self.skips_padding = dataclasses.replace(request, options=options), skips_padding
        model = OnnxModel(path, request, unpadding.rewrite if skips_padding else None)
        self._specs, self._run = model.inputs, model.open_session(request.gpu)
        self.folder, self.version, self.outputs = model.folder, model.version, model.outputs
        self.inputs: Sequence[Spec] = [x for x in model.inputs if x.name not in unpadding.INPUTS]

    def __call__(self, feeds: Mapping[str, Array]) -> dict[str, Array]:
        if self.skips_padding:
            feeds = {**feeds, **unpadding.places(feeds["attention_mask"])}
        arrays = [cast(feeds[spec.name], spec.dtype or INT64) for spec in self._specs]
        return {str(name): cast(array, FLOAT32) for name, array, _ in self._run(arrays, ())}

    def open_session(self, gpu: int | None) -> Session:
        return self._run_as_it_is

    def _run_as_it_is(self, arrays: Sequence[Array], lods: Sequence[Lod]) -> list[Output]:
        """Such a caller may read what the network makes of the padding."""
        inputs.check_inputs(self.inputs, arrays)
        everywhere = unpadding.places(np.ones(arrays[0].shape, INT64)) if self.skips_padding else {}
        return self._run([*arrays, *everywhere.values()], lods)

    def passes_trial(self) -> bool:
        """Tells whether a batch with padding gives what its rows give alone."""
        mask = (np.arange(max(_TRIAL_LENGTHS)) < np.array(_TRIAL_LENGTHS)[:, None]).astype(INT64)
        ids = np.arange(mask.size, dtype=INT64).reshape(mask.shape) + 5
        feeds = {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * mask}
        together = self(feeds)
        for row, length in enumerate(_TRIAL_LENGTHS):
            for name, alone in self(
                {x: y[row : row + 1, :length] for x, y in feeds.items()}
            ).items():
                found = together[name][row][tuple(map(slice, alone.shape[1:]))]
                if not np.allclose(found, alone[0], _TRIAL_TOLERANCE, _TRIAL_TOLERANCE):
                    return False
        return True


def load(path: Path, request: Request, may_skip_padding: bool) -> OnnxNetwork:
    """A GPU keeps the graph as it is, since its runtime has kernels for whole layers."""
    if may_skip_padding and request.gpu is None:
        try:
            if (network := OnnxNetwork(path, request, skips_padding=True)).passes_trial():
                return network
        except (ValueError, LookupError) as error:
            _log.debug("%s must compute its padding: %s", path, error)
    return OnnxNetwork(path, request, skips_padding=False)
