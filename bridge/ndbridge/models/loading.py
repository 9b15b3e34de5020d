"""Loads a model with its runtime, in this process or in workers."""

import logging

from ndbridge.models import runtimes
from ndbridge.models.interface import Model, Request

_log = logging.getLogger("ndbridge")

_TIMEOUT_NEEDS_WORKERS = "the option timeout needs workers, because only a process can be stopped"


def load(request: Request) -> Model:
    """Loads a model. Python code in its folder runs only with the option `runtime=python`."""
    runtime, file = runtimes.choose(request)
    python = runtime.prepare(file)
    if request.workers or python:
        from ndbridge.models.workers.pool import WorkerPool

        return WorkerPool(request, request.workers or 1, python=python)
    if request.timeout is not None:
        if not runtime.runs_code:
            raise ValueError(_TIMEOUT_NEEDS_WORKERS)
        _log.warning("%s has no time limit: %s.", request.path, _TIMEOUT_NEEDS_WORKERS)
    if "threads" in request.options and not runtime.runs_code:
        _log.warning("The model option threads has no effect: this model takes calls at once.")
    return runtime.load(file, request)


def load_in_worker(request: Request) -> Model:
    """Loads a model into this process, whose parent has prepared its packages."""
    runtime, file = runtimes.choose(request)
    return runtime.load(file, request)
