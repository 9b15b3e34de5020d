"""Loads a model with its runtime, in this process or in workers."""

import functools
import logging
from collections.abc import Callable

from ndbridge.environment import libtorch
from ndbridge.models import runtimes
from ndbridge.models.interface import Model, Request, untrainable
from ndbridge.models.workers.pool import WorkerPool

_log = logging.getLogger("ndbridge")


def prepare(request: Request) -> Callable[[], Model]:
    """Finds a model and provides its packages. Returns the function that loads it."""
    runtime, file = runtimes.choose(request)
    home = runtime.home(request)
    workers = request.workers if "workers" in request.options else int(home is not None)
    python = runtime.prepare(file, request)
    if request.learns and runtime.tune:
        if workers or python or request.gpu is not None:
            raise untrainable(file, "it would run in another process, or on a GPU")
        return functools.partial(runtime.tune, file, request)
    if workers or python:
        return functools.partial(WorkerPool, request, workers or 1, python=python, home=home)
    if home is not None and home.variables:
        raise ValueError("the option env needs a process of its own: leave out workers=0")
    if "threads" in request.options and not runtime.runs_code:
        _log.warning("The model option threads has no effect: this model takes calls at once.")

    def load_here() -> Model:
        with libtorch.kept_out() as guard:
            model = runtime.load(file, request)
            if not guard.has_refused:
                return model
            model.close()  # Its code has caught the refusal, and gone on without torch.
        return WorkerPool(request, 1, home=home)

    return load_here


def load(request: Request) -> Model:
    """Loads a model. Python code in its folder runs only with the option `runtime=python`."""
    return prepare(request)()
