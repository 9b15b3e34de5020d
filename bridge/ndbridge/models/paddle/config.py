"""Turns a model's options and its plan into Paddle's configuration."""

import logging
import math
from dataclasses import dataclass
from typing import Any

from ndbridge.kernels.paddle.loader import check_gpu, import_paddle
from ndbridge.models.interface import Request
from ndbridge.models.paddle.files import ModelFiles
from ndbridge.models.paddle.plan import Plan
from ndbridge.models.paddle.program import Program
from ndbridge.system.files import narrow_path

_log = logging.getLogger("ndbridge")

_KNOWN = frozenset(
    "removePass enableMKLDNN DisableGlog CMLNumThreads SwitchIrOptim predictors "
    "runtime workers modelName".split()
)
_IGNORED = {"enableONNXRuntime", "enableOrtOptimization"}
_MAX_THREADS = 1024
# oneDNN keeps a copy of the weights for each input shape that it has cached.
_MAX_CACHED_SHAPES = 16
_CACHED_WEIGHTS = 64_000_000
# Paddle runs these on every .json. The first mislabels the layout of a max pooling's result, and
# the others rely on declared sizes. None gains anything measurable on a CPU.
_NEEDLESS_JSON_PASSES = (
    "transfer_layout_pass",
    "inplace_pass",
    "common_subexpression_elimination_pass",
)


@dataclass(frozen=True)
class Options:
    """What the user asked for."""

    onednn: bool | None
    """None leaves the choice to the table of what was swept."""
    optimize: bool
    removed_passes: frozenset[str]
    math_threads: int
    predictors: int
    """The most runs at once, or 0 for as many as the cores allow."""
    quiet: bool

    @classmethod
    def of(cls, request: Request) -> "Options":
        """Reads the options, and warns of those that have no effect."""
        for key in sorted(request.options.keys() - _KNOWN):
            reason = "Paddle has no ONNX Runtime built in" if key in _IGNORED else "it is unknown"
            _log.warning("The model option %s has no effect: %s.", key, reason)
        return cls(
            request.flag("enableMKLDNN", True) if "enableMKLDNN" in request.options else None,
            request.flag("SwitchIrOptim", True),
            frozenset(request.options.get("removePass", "").replace(",", " ").split()),
            request.count("CMLNumThreads", 1, _MAX_THREADS) or 1,
            request.count("predictors", 0, _MAX_THREADS),
            request.flag("DisableGlog", True),
        )


def configure(
    files: ModelFiles, program: Program, options: Options, plan: Plan, gpu: int | None
) -> Any:
    """Returns a `paddle.inference.Config`, which makes one predictor."""
    config = import_paddle("A Paddle model needs").inference.Config()
    if files.parameters.is_file() or files.is_json:
        # Not `set_model`, which on Windows reads as UTF-8 a path that is opened in the code page.
        config.set_prog_file(narrow_path(files.program))
        config.set_params_file(narrow_path(files.parameters))
    else:
        # Paddle 3 no longer reads loose parameter files. Joined by name, they are one file.
        loose = [files.program.parent / name for name in sorted(program.parameters)]
        joined = b"".join(file.read_bytes() for file in loose)
        content = files.program.read_bytes()
        config.set_model_buffer(content, len(content), joined, len(joined))
    if gpu is not None:
        check_gpu(gpu)
        config.enable_use_gpu(256, gpu)
    elif plan.uses_onednn:
        config.enable_onednn()
        weights = sum(math.prod(shape) for shape in program.parameters.values())
        shapes = min(_MAX_CACHED_SHAPES, _CACHED_WEIGHTS // max(weights, 1))
        config.set_onednn_cache_capacity(max(shapes, 2))
    else:
        config.disable_onednn()
    if options.quiet:
        config.disable_glog_info()
    config.set_cpu_math_library_num_threads(options.math_threads)
    config.switch_ir_optim(options.optimize)
    if plan.passes is not None:
        passes = [name for name in plan.passes if name not in options.removed_passes]
        _choose_passes(config, files.is_json, plan, passes)
    for name in options.removed_passes:
        config.delete_pass(name)
    return config


def _choose_passes(config: Any, is_json: bool, plan: Plan, passes: list[str]) -> None:
    if is_json:
        # Without this one, Paddle loses a parameter that no op reads.
        config.enable_custom_passes(["add_shadow_output_after_dead_parameter_pass", *passes], True)
        for name in _NEEDLESS_JSON_PASSES:
            config.delete_pass(name)
        if not plan.uses_onednn:
            config.delete_pass("constant_folding_pass")  # Which takes most of the time to load.
        return
    if plan.uses_onednn:
        config.set_onednn_op(set(plan.onednn_ops))
        # Else every intermediate tensor is kept: 120 MB for a line of text. This is safe because
        # none of the swept ops gives its operand's memory as its result.
        config.enable_memory_optim()
    # Without oneDNN, Paddle puts its own passes back, all but those that were deleted by name.
    passes = ["is_test_pass", *passes]
    for name in set(config.pass_builder().all_passes()) - set(passes):
        config.delete_pass(name)
    config.pass_builder().set_passes(passes)
