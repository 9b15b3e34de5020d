"""Picks what turns an encoder's outputs into the results of a task."""

from ndbridge.models.hub import tasks
from ndbridge.models.hub.text.answers import Answerer
from ndbridge.models.hub.text.classifying import Classifier
from ndbridge.models.hub.text.encoder import Encoder
from ndbridge.models.hub.text.entities import EntityFinder
from ndbridge.models.hub.text.masks import MaskFiller


def of(task: tasks.Task, encoder: Encoder) -> tasks.Solver:
    if task is tasks.FILL_MASK:
        return MaskFiller(encoder)
    if task is tasks.ENTITIES:
        return EntityFinder(encoder)
    if task is tasks.ANSWERS:
        return Answerer(encoder)
    return Classifier(encoder, needs_labels=task is tasks.ZERO_SHOT)
