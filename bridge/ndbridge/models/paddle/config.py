"""Turns a model's options into Paddle's configuration."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ndbridge.kernels.paddle.loader import check_gpu, import_paddle
from ndbridge.models.interface import Request
from ndbridge.models.paddle import embeddings
from ndbridge.models.paddle.files import ModelFiles
from ndbridge.programs.paddle.program import PaddleProgram
from ndbridge.system.files import narrow_path

OPTIONS = frozenset(
    "removePass enableMKLDNN DisableGlog CMLNumThreads SwitchIrOptim predictors".split()
)

_MAX_THREADS = 1024
# oneDNN keeps a copy of the weights for each input shape that it has cached.
_MAX_CACHED_SHAPES = 16
_CACHED_WEIGHTS = 64_000_000
# Paddle runs these on every .json. The first mislabels the layout of a max pooling's result, the
# next two rely on declared sizes, and the last takes most of the time to load.
_NEEDLESS_JSON_PASSES = (
    "transfer_layout_pass",
    "inplace_pass",
    "common_subexpression_elimination_pass",
    "constant_folding_pass",
)


@dataclass(frozen=True)
class Options:
    """What the user asked of Paddle."""

    onednn: bool
    optimize: bool
    removed_passes: frozenset[str]
    math_threads: int
    predictors: int
    """The most runs at once, or 0 for as many as the cores allow."""
    quiet: bool

    @classmethod
    def of(cls, request: Request) -> "Options":
        """Reads the options."""
        return cls(
            request.flag("enableMKLDNN", False),
            request.flag("SwitchIrOptim", True),
            frozenset(request.options.get("removePass", "").replace(",", " ").split()),
            request.count("CMLNumThreads", 1, _MAX_THREADS) or 1,
            request.count("predictors", 0, _MAX_THREADS),
            request.flag("DisableGlog", True),
        )


def configure(
    files: ModelFiles, program: PaddleProgram, options: Options, gpu: int | None, scratch: Path
) -> Any:
    """Returns a `paddle.inference.Config`. It may name a file in the folder `scratch`."""
    config = import_paddle("A Paddle model needs").inference.Config()
    content = embeddings.with_checked_ids(files.program.read_bytes(), files.is_json)
    if files.parameters.is_file() or files.is_json:
        (scratch / files.program.name).write_bytes(content)
        # Not `set_model`, which on Windows reads as UTF-8 a path that is opened in the code page.
        config.set_prog_file(narrow_path(scratch / files.program.name))
        config.set_params_file(narrow_path(files.parameters))
    else:
        # Paddle 3 no longer reads loose parameter files. Joined by name, they are one file.
        loose = [files.program.parent / name for name in sorted(program.parameters)]
        joined = b"".join(file.read_bytes() for file in loose)
        config.set_model_buffer(content, len(content), joined, len(joined))
    if gpu is not None:
        check_gpu(gpu)
        config.enable_use_gpu(256, gpu)
    elif options.onednn:
        config.enable_onednn()
        weights = sum(math.prod(value.shape) for value in program.parameters.values())
        shapes = min(_MAX_CACHED_SHAPES, _CACHED_WEIGHTS // max(weights, 1))
        config.set_onednn_cache_capacity(max(shapes, 2))
    else:
        config.disable_onednn()
        _leave_out_fusions(config, files.is_json)
    if options.quiet:
        config.disable_glog_info()
    config.set_cpu_math_library_num_threads(options.math_threads)
    config.switch_ir_optim(options.optimize)
    for name in (*options.removed_passes, embeddings.REMOVING_PASS):
        config.delete_pass(name)
    return config


def _leave_out_fusions(config: Any, is_json: bool) -> None:
    """Some of Paddle's passes give wrong answers in silence, and some crash."""
    if is_json:
        # Without this one, Paddle loses a parameter that no op reads.
        config.enable_custom_passes(["add_shadow_output_after_dead_parameter_pass"], True)
        unwanted = set(_NEEDLESS_JSON_PASSES)
    else:
        # Paddle puts its own passes back, all but those that were deleted by name.
        unwanted = set(config.pass_builder().all_passes()) - {"is_test_pass"}
    for name in unwanted:
        config.delete_pass(name)
    if not is_json:
        config.pass_builder().set_passes(["is_test_pass"])
