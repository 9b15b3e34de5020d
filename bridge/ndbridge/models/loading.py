"""Chooses how a model is run."""

import dataclasses

from ndbridge.models.interface import Request, Runner
from ndbridge.models.paddle import files as paddle_files
from ndbridge.models.paddle.model import PaddleModel
from ndbridge.models.python.model import PythonModel

_MAX_WORKERS = 256


def load(request: Request) -> Runner:
    """Loads a model. Python code in its folder runs only with the option `runtime=python`."""
    runtime = request.options.get("runtime", "paddle").strip()
    if runtime not in ("paddle", "python"):
        raise ValueError(f"the option runtime must be 'paddle' or 'python', not {runtime!r}")
    count = request.count("workers", 0, _MAX_WORKERS)
    if count:
        from ndbridge.models.workers.pool import WorkerPool

        options = {k: v for k, v in request.options.items() if k not in ("workers", "timeout")}
        each = dataclasses.replace(request, options=options)
        return WorkerPool(each, count, _timeout(request))
    if runtime == "python":
        return PythonModel(request)
    if "timeout" in request.options:
        raise ValueError("the option timeout needs workers, because only a process can be stopped")
    return PaddleModel(paddle_files.find(request), request)


def _timeout(request: Request) -> float | None:
    text = request.options.get("timeout")
    if text is None:
        return None
    if not text.strip().replace(".", "", 1).isdecimal() or not 0 < float(text) <= 1e6:
        raise ValueError(f"the option timeout must be a positive number of seconds, not {text!r}")
    return float(text)
