"""Loads a text model whose network is an ONNX file."""

import dataclasses
import logging
from collections.abc import Mapping

from ndbridge.memory.dtypes import FLOAT32, Array, cast
from ndbridge.models.hub import tasks
from ndbridge.models.hub.exported import fitness, recipes, vocabularies
from ndbridge.models.hub.exported.embedding import Embedder
from ndbridge.models.hub.loaded import Loaded
from ndbridge.models.hub.plans import Plan
from ndbridge.models.hub.text import solvers
from ndbridge.models.hub.text.encoder import Encoder
from ndbridge.models.hub.text.tokens import FastTokens, limit_of
from ndbridge.models.interface import Request
from ndbridge.models.onnx import session
from ndbridge.models.onnx.model import OnnxModel
from ndbridge.models.runners import RunnerModel

_log = logging.getLogger("ndbridge")


def load(plan: Plan, graph: str, request: Request) -> Loaded:
    repository = plan.repository
    options = {x: y for x, y in request.options.items() if x in {*session.OPTIONS, "workers"}}
    model = OnnxModel(repository.folder / graph, dataclasses.replace(request, options=options))
    run = model.open_session(request.gpu)

    def network(feeds: Mapping[str, Array]) -> dict[str, Array]:
        arrays = [cast(feeds[spec.name], spec.dtype or FLOAT32) for spec in model.inputs]
        return {str(name): cast(array, FLOAT32) for name, array, _ in run(arrays, ())}

    config = repository.config
    if plan.task is not tasks.EMBEDDING:
        config = recipes.config_of_classifier(repository) or config
    encoder = Encoder(_tokens(plan, graph), network, config, request.gpu is not None)
    if plan.task is tasks.EMBEDDING:
        solver: tasks.Solver = Embedder(encoder, repository, _recipe(plan))
    else:
        solver = solvers.of(plan.task, encoder)
    arrays = RunnerModel(model, session.runs_at_once(request))
    return Loaded(solver, arrays.new_predictor(request.gpu).predict, arrays.description)


def _tokens(plan: Plan, graph: str) -> FastTokens:
    repository = plan.repository
    config = repository.read("tokenizer_config.json")
    own_limit = recipes.longest_text(repository) or config.get("model_max_length")
    return FastTokens(
        vocabularies.load(repository, fitness.tokenizer_of(repository, graph)),
        limit_of(repository.config, own_limit, plan.settings),
        config.get("truncation_side"),
        vocabularies.has_token_types(repository),
        vocabularies.special_token(repository, "mask_token"),
    )


def _recipe(plan: Plan) -> recipes.Recipe:
    repository = plan.repository
    recipe = recipes.of(repository) or recipes.Recipe()
    if not repository.modules and not repository.has_weights:
        recipe = recipe._replace(normalizes=True)  # As DJL's translator does.
        if "pooling" not in plan.settings:
            _log.warning(
                "%s does not say how to pool its tokens, so their mean is taken. If its model card "
                "says otherwise, set the option pooling.",
                repository.label,
            )
    if "pooling" in plan.settings:
        recipe = recipe._replace(poolings=(tasks.pooling_mode(plan.settings["pooling"]),))
    return recipe
