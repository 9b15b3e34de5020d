"""What the settings of a folder for djl-serving ask for, and which of that we cannot do."""

from collections.abc import Mapping
from pathlib import Path

_OFF = ("", "false", "disable")
_UNSUPPORTED = {
    "rolling_batch": "rolling batch",
    "async_mode": "async mode",
    "mpi_mode": "MPI mode",
    "sessions_s3url": "backup of sessions to S3",
}


def scripts(entry_point: str) -> list[str]:
    """Returns the files that `option.entryPoint` may mean: it names a file, or a module."""
    name = entry_point.strip()
    if name.startswith("djl_python."):
        raise NotImplementedError(f"djl-serving's own handler {name} is not supported")
    if "://" in name:
        raise NotImplementedError(f"an entryPoint from a URL is not supported: {name}")
    if Path(name).is_absolute():
        raise NotImplementedError(f"entryPoint must be relative to the model's folder: {name}")
    path = Path(name).as_posix().removesuffix(".py").replace(".", "/")
    return [f"{path}.py"] if name.endswith(".py") else [f"{path}/__init__.py", f"{path}.py"]


def module_of(script: str) -> str:
    """Returns the name under which one of those files is imported."""
    return script.removesuffix(".py").removesuffix("/__init__").replace("/", ".")


def refuse_unsupported(settings: Mapping[str, str]) -> None:
    """Raises NotImplementedError for a setting under which a handler would answer wrongly."""
    for key, feature in _UNSUPPORTED.items():
        if settings.get(key, "").strip().lower() not in _OFF:
            raise NotImplementedError(f"djl-serving's {feature} is not supported: remove {key}")
    if (engine := settings.get("engine", "").strip()) in ("MPI", "DeepSpeed"):
        raise NotImplementedError(f"djl-serving's engine {engine} is not supported")
