"""Loads a model for any task with its own library."""

import functools
from collections.abc import Callable
from typing import Any

import torch

from ndbridge.models import exiting
from ndbridge.models.hub import tasks
from ndbridge.models.hub.library import encoders, generation, pictures, sentences, speech
from ndbridge.models.hub.library.source import Source
from ndbridge.models.hub.loaded import Loaded
from ndbridge.models.hub.plans import Plan
from ndbridge.models.hub.settings import Settings
from ndbridge.models.interface import Description, Request
from ndbridge.system.memory import trim_heap

exiting.wait_at_exit()

_LOADERS: dict[str, Callable[[Source], tuple[tasks.Solver, Any]]] = {
    tasks.EMBEDDING.name: sentences.load_embedder,
    tasks.RERANKING.name: sentences.load_reranker,
    tasks.GENERATION.name: generation.load,
    tasks.PICTURES.name: pictures.load_classifier,
    tasks.DETECTION.name: pictures.load_detector,
    tasks.SPEECH.name: speech.load,
}
"""Each returns a solver and its network. The other tasks are an encoder's."""


def load(plan: Plan, request: Request) -> Loaded:
    source = Source(plan, request)
    with exiting.held_off(), source.reading():
        solver, network = _LOADERS.get(plan.task.name, encoders.load)(source)

    def solve(items: list[tasks.Item], settings: Settings) -> list[Any]:
        with exiting.held_off(), torch.inference_mode():
            return solver(items, settings)

    run_network = functools.partial(encoders.run_on_arrays, network)
    return Loaded(solve, run_network, Description(source.folder, []), _free)


def _free() -> None:
    torch.cuda.empty_cache()
    trim_heap()
