"""Chooses how a model is run."""

import dataclasses
import logging

from ndbridge.environment import requirements
from ndbridge.models.interface import Model, Request

_log = logging.getLogger("ndbridge")

_MAX_WORKERS = _MAX_THREADS = 256
_TIMEOUTS = ("timeout", "predict_timeout")  # The second is djl-serving's name.
_OWN_OPTIONS = ("runtime", "workers", "threads", "trainParam", *_TIMEOUTS)
_TIMEOUT_NEEDS_WORKERS = "the option timeout needs workers, because only a process can be stopped"


def load(request: Request) -> Model:
    """Loads a model. Python code in its folder runs only with the option `runtime=python`."""
    workers, python = request.count("workers", 0, _MAX_WORKERS), None
    if _is_python(request):
        from ndbridge.models.python.model import find_script

        python = requirements.satisfy(find_script(request)[0])
    if workers or python:
        from ndbridge.models.workers.pool import WorkerPool

        return WorkerPool(request, max(workers, 1), _threads(request), _timeout(request), python)
    if not request.options.keys().isdisjoint(_TIMEOUTS):
        if not _is_python(request):
            raise ValueError(_TIMEOUT_NEEDS_WORKERS)
        _log.warning("%s has no time limit: %s.", request.path, _TIMEOUT_NEEDS_WORKERS)
    if "threads" in request.options and not _is_python(request):
        _log.warning("The model option threads has no effect: Paddle takes calls at once anyway.")
    return load_in_process(request)


def load_in_process(request: Request) -> Model:
    """Loads a model into this process, whatever its options say of workers."""
    if _is_python(request):
        from ndbridge.models.python.model import PythonModel

        return PythonModel(request, _threads(request))
    from ndbridge.models.paddle import files
    from ndbridge.models.paddle.model import PaddleModel
    from ndbridge.models.runners import RunnerModel

    options = {key: value for key, value in request.options.items() if key not in _OWN_OPTIONS}
    request = dataclasses.replace(request, options=options)
    return RunnerModel(PaddleModel(files.find(request), request))


def _is_python(request: Request) -> bool:
    runtime = request.options.get("runtime", "paddle").strip()
    if runtime not in ("paddle", "python"):
        raise ValueError(f"the option runtime must be 'paddle' or 'python', not {runtime!r}")
    return runtime == "python"


def _threads(request: Request) -> int:
    return request.count("threads", 1, _MAX_THREADS) or 1


def _timeout(request: Request) -> float | None:
    text = next((request.options[key] for key in _TIMEOUTS if key in request.options), None)
    if text is None:
        return None
    if not text.strip().replace(".", "", 1).isdecimal() or not 0 < float(text) <= 1e6:
        raise ValueError(f"the option timeout must be a positive number of seconds, not {text!r}")
    return float(text)
