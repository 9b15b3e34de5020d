"""Downloads a model with the hub's own client, and only the files that it takes to run it."""

import contextlib
import fnmatch
import functools
import io
import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from ndbridge.environment import requirements
from ndbridge.models.hub import plans
from ndbridge.models.hub.repository import Repository

_log = logging.getLogger("ndbridge")

_URL = re.compile(r"hf://((?:[\w.-]+/)?[\w.-]+)/?(?:@([\w./+-]+))?", re.ASCII)
_PROGRAMS = ("*.onnx", "*.onnx?data", "*.pdmodel", "*.pdiparams", "inference.*")
_FILES_BY_RUNTIME = {"onnx": _PROGRAMS, "paddle": (*_PROGRAMS, "*.json"), "python": ("*",)}
_SECONDS_BETWEEN_LOGS = 5
_LEAST_BYTES_LOGGED = 1 << 20


def provide(url: str, options: Mapping[str, str], arguments: Mapping[str, str]) -> str:
    """Like `fetch`, in a Python that may lack the hub's client."""
    _parse(url)
    return requirements.fetch(f"{url} needs", fetch, url, options, arguments)


def fetch(url: str, options: Mapping[str, str], arguments: Mapping[str, str] | None = None) -> str:
    """Returns the folder of `hf://owner/name@revision`, with what these options need of it."""
    with _explained(url):
        repository = _open(url, "config.json")
        patterns = _FILES_BY_RUNTIME.get(options.get("runtime", "").strip())
        if patterns is None and repository.is_model:
            _obtain_planned(repository, options, arguments or {})
        elif not _obtain_matching(repository, patterns or _PROGRAMS):
            raise NotImplementedError(
                f"{url} is not supported: it is no model of transformers, sentence-transformers or "
                f"timm, and has no ONNX or Paddle file. It holds {_listed(repository)}"
            )
        return str(repository.folder)


def download(url: str, patterns: Sequence[str]) -> str:
    """Returns the folder of any repository, with the files whose names match."""
    with _explained(url):
        repository = _open(url, patterns[-1])
        if not _obtain_matching(repository, patterns):
            raise FileNotFoundError(f"{url} has no {' or '.join(patterns)}")
        return str(repository.folder)


def _obtain_matching(repository: Repository, patterns: Sequence[str]) -> list[Path]:
    names = {name for pattern in patterns for name in fnmatch.filter(repository.names, pattern)}
    return list(map(repository.path, sorted(names)))


def _obtain_planned(
    repository: Repository, options: Mapping[str, str], arguments: Mapping[str, str]
) -> None:
    from huggingface_hub.errors import LocalEntryNotFoundError

    try:
        for name in plans.make(repository, options, arguments).files:
            repository.path(name)
    except LocalEntryNotFoundError as unreachable:
        # A cache that the library itself has filled lacks the ONNX file, and does as it is.
        try:
            cached = plans.make(Repository(repository.folder), options, arguments)
            wanted = plans.make(repository, {**options, "runtime": "torch"}, arguments)
        except (ValueError, NotImplementedError):
            raise unreachable from None
        if cached.graph or not set(filter(_is_vital, wanted.files)) <= set(cached.files):
            raise


def _is_vital(file: str) -> bool:
    return bool(re.search(r"(config\.json|tokenizer\.json|\.jinja|\.safetensors|\.bin)$", file))


def _parse(url: str) -> tuple[str, str | None]:
    if not (parts := _URL.fullmatch(url)):
        raise ValueError(f"{url} is not of the form hf://owner/name, or hf://owner/name@revision")
    return parts[1], parts[2]


def _open(url: str, first: str) -> Repository:
    """Finds the commit, and fetches the `first` file. Without the hub, the cache answers."""
    import huggingface_hub as hub

    name, revision = _parse(url)
    quiet, logged = _progress(name, is_silent=True), _progress(name)
    folder = Path(
        hub.snapshot_download(name, revision=revision, allow_patterns=first, tqdm_class=quiet)
    )
    try:
        names = [file.path for file in hub.get_cached_repo_tree(name, revision=folder.name)]
    except hub.errors.CachedRepoTreeNotFoundError:  # Only single files were ever downloaded.
        return Repository(folder, label=url)
    get = functools.partial(hub.hf_hub_download, name, revision=folder.name, tqdm_class=logged)
    return Repository(folder, names, url, get)


@contextlib.contextmanager
def _explained(url: str) -> Iterator[None]:
    from huggingface_hub import constants, errors

    token = "the variable HF_TOKEN, or `hf auth login`"
    try:
        yield
    except errors.GatedRepoError:
        raise PermissionError(
            f"{url} is gated: accept its terms at {constants.ENDPOINT}/{_parse(url)[0]}, and give "
            f"that account's token with {token}"
        ) from None
    except errors.RevisionNotFoundError:
        raise FileNotFoundError(f"{url} is missing: the model has no such revision") from None
    except errors.RepositoryNotFoundError:
        raise FileNotFoundError(
            f"{url} is missing: {constants.ENDPOINT} has no such model. If it is private, give a "
            f"token with {token}"
        ) from None
    except errors.LocalEntryNotFoundError as error:
        reason = "downloads are turned off" if constants.HF_HUB_OFFLINE else _refusal(error)
        raise FileNotFoundError(
            f"{url} is missing: {constants.HF_HUB_CACHE} does not have all of it, and {reason}"
        ) from None
    except errors.HfHubHTTPError as error:
        raise ConnectionError(f"{url} cannot be downloaded: {_refusal(error)}") from None


def _refusal(error: BaseException) -> str:
    from huggingface_hub import constants

    cause = error if hasattr(error, "server_message") else error.__cause__ or error
    if (response := getattr(cause, "response", None)) is None:
        return f"{constants.ENDPOINT} cannot be reached ({type(cause).__name__}: {cause})"
    detail = getattr(cause, "server_message", None) or response.reason_phrase
    return f"{constants.ENDPOINT} answers {response.status_code} ({detail})"


def _listed(repository: Repository, most: int = 12) -> str:
    names = sorted(repository.names)
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if names[most:] else "")


def _progress(name: str, is_silent: bool = False) -> Any:
    """Returns a class of progress bars that write lines to the log."""
    from tqdm import tqdm

    class LoggedBar(tqdm):  # type: ignore[misc]
        monitor_interval = 0

        def __init__(self, *arguments: Any, **keywords: Any) -> None:
            self._shown = -1
            keywords.update(mininterval=_SECONDS_BETWEEN_LOGS, miniters=1, file=io.StringIO())
            super().__init__(*arguments, **keywords)

        def display(self, *arguments: Any, **keywords: Any) -> None:
            if not is_silent and (self.total or 0) >= _LEAST_BYTES_LOGGED and self.n != self._shown:
                self._shown, sizes = self.n, (self.n / 1e6, self.total / 1e6)
                _log.info(
                    "Downloading %s of %s: %.0f of %.0f MB",
                    self.desc.rpartition("/")[2],
                    name,
                    *sizes,
                )

    return LoggedBar
