"""The exceptions that have no counterpart among Python's own."""

import queue


class ClosedError(RuntimeError):
    """An array, manager or model was used after it was closed."""


class GradientError(RuntimeError):
    """A gradient is missing, or could not be computed correctly."""


class MalformedModelError(ValueError):
    """A model's files are empty, truncated or not what their names say."""


class ModelError(RuntimeError):
    """A model or a registered op failed while it ran, or its worker process died."""


class ModelTimeoutError(ModelError, TimeoutError):
    """A call, or loading, passed the model's time limit."""


class ModelInterruptedError(ModelError, InterruptedError):
    """Java interrupted the thread that was waiting for a model."""


class ModelBusyError(ModelError, queue.Full):
    """A model's queue had no room for a call."""
