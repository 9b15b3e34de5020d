"""Classifies pictures, and finds the objects in them."""

import itertools
from typing import Any

import torch

from ndbridge.array.pictures import to_rgb
from ndbridge.models import lanes
from ndbridge.models.hub import tasks
from ndbridge.models.hub.library.encoders import to_numpy
from ndbridge.models.hub.library.source import Source
from ndbridge.models.hub.repository import labels_of
from ndbridge.models.hub.settings import Settings
from ndbridge.models.hub.text.classifying import probabilities, ranked

_MOST_AT_ONCE = 8
_THRESHOLD = 0.5


class _Seeing:
    """A network for pictures, with what prepares them for it."""

    def __init__(self, source: Source, kind: str) -> None:
        self.model = source.place(source.network(kind))
        self.processor = source.part("AutoImageProcessor")
        config = self.model.config
        self.config = {"id2label": config.id2label, "problem_type": config.problem_type}
        self.labels = labels_of(self.config)

    def inputs(self, image: Any) -> Any:
        lanes.current().check()
        inputs = self.processor(images=[image], return_tensors="pt")
        return inputs.to(self.model.dtype).to(self.model.device)


def load_classifier(source: Source) -> tuple[tasks.Solver, Any]:
    seeing = _Seeing(source, "AutoModelForImageClassification")

    def solve(items: list[tasks.Item], settings: Settings) -> list[Any]:
        results: list[Any] = []
        prepared = (seeing.inputs(_read(picture)) for (picture,) in items)
        for _, alike in itertools.groupby(prepared, lambda inputs: inputs["pixel_values"].shape):
            while batch := list(itertools.islice(alike, _MOST_AT_ONCE)):
                joined = {name: torch.cat([each[name] for each in batch]) for name in batch[0]}
                for logits in to_numpy(seeing.model(**joined).logits):
                    results.append(
                        ranked(seeing.labels, probabilities(logits, seeing.config), settings)
                    )
        return results

    return solve, seeing.model


def load_detector(source: Source) -> tuple[tasks.Solver, Any]:
    seeing = _Seeing(source, "AutoModelForObjectDetection")

    def detect(picture: Any, threshold: float) -> dict[str, Any]:
        """A box is x, y, width and height, as shares of the picture's own sizes."""
        image = _read(picture)
        outputs = seeing.model(**seeing.inputs(image))
        sizes = torch.tensor([[image.height, image.width]])
        (found,) = seeing.processor.post_process_object_detection(outputs, threshold, sizes)
        order = found["scores"].argsort(descending=True, stable=True)
        boxes = to_numpy(found["boxes"][order]) / (image.size * 2)
        boxes[:, 2:] -= boxes[:, :2]
        return {
            "className": [seeing.labels[number] for number in found["labels"][order].tolist()],
            "probability": to_numpy(found["scores"][order]),
            "box": boxes.tolist(),
        }

    def solve(items: list[tasks.Item], settings: Settings) -> list[Any]:
        return [detect(picture, settings.get("threshold", _THRESHOLD)) for (picture,) in items]

    return solve, seeing.model


def _read(picture: Any) -> Any:
    """Pillow's own errors have no number, and are for a file that is damaged or is no picture."""
    try:
        return to_rgb(picture)
    except OSError as error:
        if error.errno is not None:
            raise
        raise ValueError(f"the picture cannot be read: {error}") from None
