"""Loading models, and running them. A service that takes a lane is called on that lane's thread."""

from pathlib import Path
from typing import Annotated, Any, NamedTuple

from ndbridge.jvm.calls import remotes
from ndbridge.jvm.calls.registry import JavaShape, service
from ndbridge.jvm.calls.remotes import Remote
from ndbridge.models.hub import fetching, tasks
from ndbridge.models.hub.repository import Repository
from ndbridge.models.interface import Form, Request, WorkerCounts
from ndbridge.models.ocr import defaults
from ndbridge.models.serving import Reply, ServedLane, ServedModel

JavaForm = Annotated[Form, "String"]


class Fetched(NamedTuple):
    """A model of the hub, in the cache."""

    folder: str
    reranks: bool


class Prepared(NamedTuple):
    """A model that is yet to be loaded, and the limits of its queue. A time of 0 is no limit."""

    model: Remote
    number: int
    """What no other model of this process has."""
    timeout_nanos: int
    load_timeout_nanos: int
    queue: int


class Declared(NamedTuple):
    """An input or output of a model, with its shape and dtype where those are known."""

    name: str
    shape: JavaShape | None
    dtype: str | None


class Loaded(NamedTuple):
    """A model's description."""

    folder: str
    inputs: list[Declared]
    outputs: list[Declared]
    kind: str
    streams: bool
    has_sessions: bool
    batch_size: int
    """How many waiting calls may be merged."""
    calls_at_once: int
    task: str


def _begin(model: Remote, lane: int, ticket: int) -> tuple[ServedModel, ServedLane]:
    served: ServedModel = remotes.find(model, "model")
    own = served.lanes[lane]
    own.begin(ticket)
    return served, own


@service
def fetch_model(url: str, options: dict[str, str], arguments: dict[str, str]) -> Fetched:
    """Downloads what is needed of a model of the hub."""
    if url.startswith(defaults.SCHEME):
        return Fetched(defaults.fetch(url), False)
    folder = fetching.provide(url, options, arguments)
    return Fetched(folder, Repository(Path(folder)).task() is tasks.RERANKING)


@service
def prepare_model(
    path: str,
    prefix: str | None,
    name: str | None,
    options: dict[str, str],
    gpu: int | None,
    arguments: dict[str, str],
) -> Prepared:
    """Checks the options, and installs the packages that the model needs."""
    request = Request(Path(path), prefix, name, options, gpu, arguments)
    timeouts = [round((seconds or 0) * 1e9) for seconds in (request.timeout, request.load_timeout)]
    queue = request.queue
    model = remotes.hold(ServedModel(request))
    return Prepared(model, model, timeouts[0], timeouts[1], queue)


@service
def load_model(model: Remote, ticket: int) -> Loaded:
    """Runs on the first lane."""
    served = _begin(model, 0, ticket)[0]
    about = served.load()
    inputs, outputs = ([Declared(*each) for each in side] for side in (about.inputs, about.outputs))
    traits = about.streams, about.has_sessions, served.request.batch_size if about.merges else 1
    return Loaded(
        about.folder, inputs, outputs, about.kind, *traits, about.calls_at_once, about.task
    )


@service
def predict(
    model: Remote, lane: int, ticket: int, session: int, gpu: int | None, call: Any, form: JavaForm
) -> Reply:
    served, own = _begin(model, lane, ticket)
    return served.predict(own, served.predictor(own, session, gpu), call, form)


@service
def predict_batch(
    model: Remote,
    lane: int,
    ticket: int,
    session: int,
    gpu: int | None,
    calls: list[Any],
    form: JavaForm,
    is_merged: bool,
) -> list[Reply]:
    served, own = _begin(model, lane, ticket)
    return served.predict_batch(own, served.predictor(own, session, gpu), calls, form, is_merged)


@service
def take_item(model: Remote, lane: int, ticket: int, stream: int) -> list[Any]:
    return _begin(model, lane, ticket)[1].take(stream)


@service
def release(model: Remote, lane: int, resident: int) -> None:
    _begin(model, lane, 0)[1].release(resident)


@service
def idle(model: Remote, lane: int, ticket: int) -> None:
    """Runs what the model does between calls, if anything, until the ticket is given up."""
    _begin(model, lane, ticket)[0].model.idle()


@service(shallow=True)
def give_up(model: Remote, lane: int, ticket: int) -> None:
    """Any thread may call this."""
    remotes.find(model, "model").lanes[lane].give_up(ticket)


@service
def leave(model: Remote, lane: int) -> bool:
    """Closes what lives on a lane, and tells whether its thread may end."""
    served, own = _begin(model, lane, 0)
    own.release_all()
    return served.may_end_threads


@service
def close_model(model: Remote) -> None:
    """Runs on the first lane, after all have left."""
    _begin(model, 0, 0)[0].close()


@service
def worker_counts(model: Remote) -> WorkerCounts:
    counts: WorkerCounts = remotes.find(model, "model").worker_counts()
    return counts


@service(shallow=True)
def run_signal_handlers() -> None:
    """Does nothing. On its main thread, Python runs the handlers that are due as this begins."""
