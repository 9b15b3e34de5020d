"""Has the libraries read a model's files, with no more trust than the caller gave."""

import contextlib
import itertools
import os
from collections.abc import Iterator
from typing import Any

import torch
import transformers

from ndbridge.errors import MalformedModelError
from ndbridge.models.hub import plans
from ndbridge.models.hub.repository import Repository
from ndbridge.models.hub.text import batches
from ndbridge.models.interface import Request
from ndbridge.system.processes import usable_cores

_MOST_LISTED = 3


class Source:
    """The files of one model, and the device that it is for."""

    def __init__(self, plan: plans.Plan, request: Request) -> None:
        self.plan, self.folder = plan, str(plan.repository.folder)
        self.device = _device(request.gpu)
        self.costs = batches.ON_CPU if request.gpu is None else batches.ON_GPU
        self.consent = {"trust_remote_code": plan.trusts_code}
        self.weights = {} if plan.reads_pickles else {"use_safetensors": True, "weights_only": True}
        # torch counts the machine's cores, though a container or other workers may leave it fewer.
        cores = max(usable_cores() // (request.workers or 1), 1)
        if cores < torch.get_num_threads():
            torch.set_num_threads(cores)

    def part(self, name: str) -> Any:
        """Returns what a class such as AutoTokenizer makes of the files."""
        return getattr(transformers, name).from_pretrained(self.folder, **self.consent)

    def tokenizer(self) -> Any:
        return self.checked(self.part("AutoTokenizer"))

    def checked(self, tokenizer: Any) -> Any:
        """Without its files, the library makes a tokenizer that knows no word, and says nothing."""
        if len(tokenizer) <= len(tokenizer.all_special_ids) + 1:
            raise FileNotFoundError("it has no tokenizer.json, and no other vocabulary")
        return tokenizer

    def network(self, kind: Any, config: Any = None, optional: str | None = None) -> Any:
        """Refuses weights that the library would make up, unless their names have `optional`."""
        modules = self.plan.repository.modules
        network, report = (
            getattr(transformers, kind) if isinstance(kind, str) else kind
        ).from_pretrained(
            os.path.join(self.folder, modules[0][1] if modules else ""),
            config=config,
            output_loading_info=True,
            **self.consent,
            **self.weights,
        )
        missing = sorted(x for x in report["missing_keys"] if not optional or optional not in x)
        repository = self.plan.repository
        if missing and "auto_map" in repository.config and not self.plan.trusts_code:
            raise plans.needs_trust(repository, "its weights fit none of transformers' classes")
        if missing:
            raise NotImplementedError(
                f"{repository.label} has no weights for {self.plan.task.name}: it lacks "
                f"{', '.join(missing[:_MOST_LISTED])}{' and more' * (len(missing) > _MOST_LISTED)}"
            )
        return network

    def place(self, network: Any) -> Any:
        """Gives the weights memory of their own. Over a file that is replaced they would crash."""
        if self.device.type == "cpu":
            for tensor in itertools.chain(network.parameters(), network.buffers()):
                tensor.data = tensor.data.clone()
        return network.to(self.device).eval()

    @contextlib.contextmanager
    def reading(self) -> Iterator[None]:
        """Surrounds the loading, which then draws no bars, and fails with the reason first."""
        repository, logging = self.plan.repository, transformers.utils.logging
        had_bars = logging.is_progress_bar_enabled()
        logging.disable_progress_bar()
        try:
            yield
        except (NotImplementedError, MemoryError):
            raise
        except Exception as error:
            raise _explained(error, repository) from error
        finally:
            if had_bars:
                logging.enable_progress_bar()


def _explained(error: Exception, repository: Repository) -> Exception:
    reason = " ".join(str(error).split())
    if reason.startswith((repository.label + " needs code", "the setting")):
        return ValueError(reason)
    if "trust_remote_code=True" in reason:
        return plans.needs_trust(repository, "transformers does not have its classes")
    if isinstance(error, ImportError) or "does not recognize" in reason or "Unrecognized" in reason:
        version = f"transformers {transformers.__version__}"
        return NotImplementedError(
            f"{repository.label} is not supported by {version}: {reason[:400]}"
        )
    return MalformedModelError(
        f"{repository.label} failed to load: {type(error).__name__}: {reason}"
    )


def _device(gpu: int | None) -> Any:
    if gpu is not None and gpu >= torch.cuda.device_count():
        build = "" if torch.version.cuda or torch.version.hip else ", which is a CPU build,"
        raise ValueError(
            f"gpu({gpu}) was asked for, but torch {torch.__version__}{build} finds "
            f"{torch.cuda.device_count()} GPUs"
        )
    return torch.device("cpu" if gpu is None else f"cuda:{gpu}")
