"""Decides what a model does, what runs it, and which of its files that takes."""

import fnmatch
import glob
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from ndbridge.errors import MalformedModelError
from ndbridge.models import files
from ndbridge.models.hub import settings, tasks
from ndbridge.models.hub.exported import fitness
from ndbridge.models.hub.repository import Repository
from ndbridge.models.hub.tasks import Task
from ndbridge.models.interface import Request

CODE, PICKLES = "trust_remote_code", "allow_pickle"
"""The options that only the caller can give. `Consent.java` has them too."""

_SMALL_FILES = ("*.json", "*.txt", "*.model", "*.spm", "*.codes", "*.jinja", "*.tiktoken")
_WEIGHTS = {False: "model.safetensors", True: "pytorch_model.bin"}
_OWN_MODULES = "sentence_transformers."


class Plan(NamedTuple):
    """How to load one model."""

    repository: Repository
    task: Task
    settings: settings.Settings
    graph: str | None
    """The ONNX file that runs it, or None for its own library."""
    files: list[str]
    trusts_code: bool = False
    reads_pickles: bool = False

    @property
    def extra(self) -> str:
        return "hub" if self.graph else "torch"


def find(request: Request) -> Path | None:
    """Returns the folder of the model that `request` means, if it is one of the hub's kind."""
    for folder in files.search_folders(request.path) if request.path.is_dir() else ():
        if (folder / "config.json").is_file() or (folder / "modules.json").is_file():
            has_graphs = any(folder.glob("*.onnx"))
            try:
                if Repository(folder).is_model:
                    return None if has_graphs and _is_for_arrays(folder, request) else folder
            except (NotImplementedError, MalformedModelError):
                if not has_graphs:
                    raise
    return None


def _is_for_arrays(folder: Path, request: Request) -> bool:
    """Tells whether the caller means an .onnx file as it is. Raises if it can mean nothing else."""
    if request.options.get("runtime"):
        return False
    stem = str(request.prefix or request.name).removesuffix(".onnx")
    is_named = stem != "model" and (folder / f"{stem}.onnx").is_file()
    if is_named or (folder / "serving.properties").is_file():  # As DJL's converter writes.
        return True
    of(folder, request)
    return False


def of(folder: Path, request: Request) -> Plan:
    return make(Repository(folder), request.options, request.arguments)


def make(repository: Repository, options: Mapping[str, str], arguments: Mapping[str, str]) -> Plan:
    """Raises for a model that cannot run, before its weights are downloaded."""
    given = {**arguments, **options}
    task = _task(repository, given.get("task", ""))
    chosen = settings.parse(task.settings, given)
    if settings.letters(given.get("task", "")) == "chat":
        chosen.setdefault("chat", True)
    trusts_code, may_unpickle = _trust(options)
    prefixes = ["", *(prefix for _, prefix in repository.modules)]
    small = _small_files(repository, set(prefixes), trusts_code)
    weights = [name for prefix in prefixes for name in _weights(repository, prefix)]
    unsafe = (prefix for prefix in prefixes if not _weights(repository, prefix))
    pickles = [name for prefix in unsafe for name in _weights(repository, prefix, as_pickle=True)]
    network = prefixes[1] if repository.modules else ""
    has_library = network in map(_prefix, weights + pickles * may_unpickle)

    is_on_torch = options.get("runtime", "").strip() == "torch"
    if not is_on_torch and (graph := fitness.graph_for(repository, task, has_library)):
        data = fnmatch.filter(repository.names, f"{glob.escape(graph)}*data*")
        layers = filter(_prefix, weights)
        needed = {*small, *layers, fitness.tokenizer_of(repository, graph), graph, *data}
        return Plan(repository, task, chosen, graph, sorted(needed))

    if pickles and not may_unpickle:
        raise ValueError(
            f"{repository.label} has its weights only as a pickle, {min(pickles)}, which can run "
            f"code as it loads. If you trust it, set the option {PICKLES}=true"
        )
    if not has_library:
        raise NotImplementedError(_without_weights(repository, task))
    if not trusts_code and (code := _foreign_code(repository, set(prefixes))):
        raise needs_trust(repository, code)
    all_files = sorted({*small, *weights, *pickles})
    return Plan(repository, task, chosen, None, all_files, trusts_code, may_unpickle)


def needs_trust(repository: Repository, what: str) -> ValueError:
    return ValueError(
        f"{repository.label} needs code of its own ({what}), which does not run unless you ask. "
        f"If you trust it, set the option {CODE}=true"
    )


def _trust(options: Mapping[str, str]) -> tuple[bool, bool]:
    """Java has seen to it that these two spellings come from the caller, and no others."""
    given = {key: options[key] for key in (CODE, PICKLES) if key in options}
    allowed = settings.parse(dict.fromkeys(given, settings.flag), given)
    return allowed.get(CODE, False), allowed.get(PICKLES, allowed.get(CODE, False))


def _task(repository: Repository, name: str) -> Task:
    task = tasks.named(name) if name else repository.task()
    if task is None:
        kind = repository.architecture or repository.config.get("model_type") or "model"
        raise NotImplementedError(
            f"{repository.label} is not supported: its {kind} is for none of the tasks "
            f"{tasks.NAMES}. If it can do one, name that in the option task"
        )
    can_rank = repository.architecture.endswith(("ForSequenceClassification", "ForCausalLM"))
    if task is tasks.RERANKING and not can_rank and repository.task() is not task:
        raise NotImplementedError(f"{repository.label} has no weights for reranking")
    return task


def _small_files(repository: Repository, prefixes: set[str], with_code: bool) -> list[str]:
    """Returns the tokenizer's and the other files beside the weights."""
    patterns = (*_SMALL_FILES, *["*.py"] * with_code)
    return [
        name
        for name in repository.names
        if _prefix(name) in {*prefixes, "additional_chat_templates/"}
        and any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns)
    ]


def _prefix(name: str) -> str:
    return name[: name.rfind("/") + 1]


def _weights(repository: Repository, prefix: str, as_pickle: bool = False) -> list[str]:
    """Returns the files that the library would read from one folder."""
    whole = prefix + _WEIGHTS[as_pickle]
    if whole in repository.names:
        return [whole]
    if as_pickle:
        return fnmatch.filter(repository.names, f"{prefix}pytorch_model-*.bin")
    shards = set(repository.read(f"{whole}.index.json").get("weight_map", {}).values())
    for shard in shards:
        if not str(shard).endswith(".safetensors") or "/" in shard:
            raise MalformedModelError(f"{whole}.index.json of {repository.label} lists {shard}")
    return [prefix + shard for shard in shards]


def _without_weights(repository: Repository, task: Task) -> str:
    kinds = {".gguf": "GGUF", ".onnx": "ONNX", ".h5": "TensorFlow", ".msgpack": "Flax"}
    found = [kind for end, kind in kinds.items() if any(x.endswith(end) for x in repository.names)]
    found += ["a PEFT adapter"] * ("adapter_config.json" in repository.names)
    has = f"it has weights only as {' and '.join(found)}" if found else "it has no weights"
    return f"{repository.label} is not supported: {has}, and {task.name} needs model.safetensors"


def _foreign_code(repository: Repository, prefixes: set[str]) -> str | None:
    """Returns what would make the library run code, or read a pickle, without being asked."""
    for kind, _ in repository.modules:
        if not kind.startswith(_OWN_MODULES):
            return f"the module {kind}"
    for name in repository.names:
        if _prefix(name) in prefixes and fnmatch.fnmatchcase(
            name.rpartition("/")[2], "*config.json"
        ):
            if name.endswith("adapter_config.json"):
                return "an adapter for another repository"
            if found := _foreign_entry(repository.read(name)):
                return found
    return None


def _foreign_entry(config: dict[str, object]) -> str | None:
    """A kernel that is named like a repository is downloaded and imported."""
    for key, value in config.items():
        is_kernel = key.endswith("_implementation") and "/" in str(value)
        is_pickle = key == "transformers_weights" and ".safetensors" not in str(value)
        if is_kernel or is_pickle or (key in ("use_kernels", "kernel_config") and value):
            return f"{key} is {value}"
        if isinstance(value, dict) and (found := _foreign_entry(value)):
            return found
    return None
