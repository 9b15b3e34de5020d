"""Loads a text model whose network is an ONNX file."""

import logging

from ndbridge.models.hub import tasks
from ndbridge.models.hub.exported import fitness, network, recipes, vocabularies
from ndbridge.models.hub.exported.embedding import Embedder
from ndbridge.models.hub.loaded import Loaded
from ndbridge.models.hub.plans import Plan
from ndbridge.models.hub.text import batches, solvers
from ndbridge.models.hub.text.encoder import Encoder, ignores_padding
from ndbridge.models.hub.text.tokens import FastTokens, limit_of
from ndbridge.models.interface import Request
from ndbridge.models.onnx import session
from ndbridge.models.runners import RunnerModel

_log = logging.getLogger("ndbridge")


def load(plan: Plan, graph: str, request: Request) -> Loaded:
    repository, config = plan.repository, plan.repository.config
    if plan.task is not tasks.EMBEDDING:
        config = recipes.config_of_classifier(repository) or config
    model = network.load(repository.folder / graph, request, ignores_padding(config))
    costs = batches.ON_CPU if request.gpu is None else batches.ON_GPU
    costs = batches.WITHOUT_PADDING if model.skips_padding else costs
    encoder = Encoder(_tokens(plan, graph), model, config, costs)
    if plan.task is tasks.EMBEDDING:
        solver: tasks.Solver = Embedder(encoder, repository, _recipe(plan))
    else:
        solver = solvers.of(plan.task, encoder)
    arrays = RunnerModel(model, session.runs_at_once(request))
    return Loaded(solver, arrays.new_predictor(request.gpu).predict, arrays.description)


def _tokens(plan: Plan, graph: str) -> FastTokens:
    repository = plan.repository
    config = repository.read("tokenizer_config.json")
    declared = recipes.longest_text(repository)
    return FastTokens(
        vocabularies.load(repository, fitness.tokenizer_of(repository, graph)),
        limit_of(repository.config, config.get("model_max_length"), plan.settings, declared),
        config.get("truncation_side"),
        vocabularies.has_token_types(repository),
        vocabularies.special_token(repository, "mask_token"),
    )


def _recipe(plan: Plan) -> recipes.Recipe:
    repository = plan.repository
    recipe = recipes.of(repository) or recipes.Recipe()
    if not repository.modules:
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
