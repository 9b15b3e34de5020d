"""The table of what can run a model. A runtime's own code is imported only when it is used."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from ndbridge.environment import requirements
from ndbridge.models import files
from ndbridge.models.hub import plans
from ndbridge.models.interface import Home, Model, Request
from ndbridge.models.ocr import files as ocr_files
from ndbridge.models.paddle import files as paddle_files
from ndbridge.models.python import scripts
from ndbridge.models.runners import RunnerModel

_MOST_LISTED = 12


class Runtime(NamedTuple):
    """One row of the table."""

    name: str
    """The value of the option `runtime` that picks it."""
    takes: str
    find: Callable[[Request], Path | None]
    """Returns the model's main file, if the request's path has one."""
    prepare: Callable[[Path, Request], str | None]
    """Makes its packages importable, or returns another Python that has them."""
    load: Callable[[Path, Request], Model]
    runs_code: bool = False
    """Whether the model is code, which runs only if the caller asks for this runtime."""
    home: Callable[[Request], Home | None] = lambda request: None
    """Says so if the model expects a process of its own, which it then gets by default."""
    tune: Callable[[Path, Request], Model] | None = None
    """Loads a model that learns, for the option `trainParam`."""


def _need_compiler(file: Path, request: Request) -> str | None:
    """On a GPU, it is Paddle that runs its programs."""
    return requirements.need("onnx", f"{file} needs")


def _need_onnx(file: Path, request: Request) -> str | None:
    return requirements.need("onnx", f"{file} needs", gpu=request.gpu is not None)


def _need_hub(folder: Path, request: Request) -> str | None:
    extra = plans.of(folder, request).extra
    return requirements.need(extra, f"{folder} needs", gpu=request.gpu is not None)


def _load_hub(folder: Path, request: Request) -> Model:
    from ndbridge.models.hub import model

    return model.load(folder, request)


def _load_paddle(file: Path, request: Request) -> Model:
    from ndbridge.models.onnx.session import runs_at_once
    from ndbridge.models.paddle.model import PaddleModel

    runner = PaddleModel(paddle_files.ModelFiles.of(file), request)
    return RunnerModel(runner, runs_at_once(request), runner.pools)


def _load_onnx(file: Path, request: Request) -> Model:
    from ndbridge.models.onnx.model import OnnxModel
    from ndbridge.models.onnx.session import runs_at_once

    return RunnerModel(OnnxModel(file, request), runs_at_once(request))


def _need_ocr(folder: Path, request: Request) -> str | None:
    return requirements.need("ocr", f"OCR with {folder} needs", gpu=request.gpu is not None)


def _load_ocr(folder: Path, request: Request) -> Model:
    from ndbridge.models.ocr.model import OcrModel

    return OcrModel(folder, request, load_here)


def _tune_paddle(file: Path, request: Request) -> Model:
    from ndbridge.models.tuning import model, paddle

    return model.load(paddle.read(file), request)


def _tune_onnx(file: Path, request: Request) -> Model:
    from ndbridge.models.tuning import model, onnx

    return model.load(onnx.read(file), request)


def _find_script(request: Request) -> Path:
    """For a script in a package, returns that package, which lies beside the requirements."""
    folder, script = scripts.find_script(request)
    return folder / Path(script).parts[0]


def _satisfy_script(file: Path, request: Request) -> str | None:
    return requirements.satisfy(file.parent, gpu=request.gpu is not None)


def _load_python(file: Path, request: Request) -> Model:
    from ndbridge.models.python.model import PythonModel

    return PythonModel(request)


RUNTIMES = (
    Runtime("ocr", "OCR's models det and rec", ocr_files.find_folder, _need_ocr, _load_ocr),
    Runtime(
        "paddle",
        "a Paddle program, such as inference.json, inference.pdmodel or __model__",
        paddle_files.find_program,
        _need_compiler,
        _load_paddle,
        tune=_tune_paddle,
    ),
    Runtime("hub", "a Hugging Face model, with its config.json", plans.find, _need_hub, _load_hub),
    Runtime("onnx", "an .onnx file", files.find_onnx, _need_onnx, _load_onnx, tune=_tune_onnx),
    Runtime("torch", "", plans.find, _need_hub, _load_hub),  # Which passes over its ONNX file.
    Runtime(
        "python",
        "a model.py, which runs only with the option runtime=python",
        _find_script,
        _satisfy_script,
        _load_python,
        runs_code=True,
        home=scripts.home_of,
    ),
)


def choose(request: Request) -> tuple[Runtime, Path]:
    """Returns the named runtime, or else the first that finds a model, and the model's file."""
    asked = request.options.get("runtime", "").strip()
    offered = [runtime for runtime in RUNTIMES if asked in ("", runtime.name)]
    if not offered:
        names = ", ".join(runtime.name for runtime in RUNTIMES)
        raise ValueError(f"the option runtime must be one of {names}, not {asked!r}")
    if request.learns and not (offered := [runtime for runtime in offered if runtime.tune]):
        raise ValueError(f"trainParam is only for Paddle and ONNX models, not for runtime={asked}")
    for runtime in offered:
        if (asked or not runtime.runs_code) and (file := runtime.find(request)):
            return runtime, file
    named = f" named {request.prefix}" if request.prefix else ""
    raise FileNotFoundError(
        f"{request.path} has no model{named}: {_contents(request.path)}. What would load is "
        + "; or ".join(runtime.takes for runtime in RUNTIMES if runtime.takes)
    )


def load_here(request: Request) -> tuple[Model, Path]:
    """Loads a part of another model, whose packages are there. Returns it and its file."""
    runtime, file = choose(request)
    return runtime.load(file, request), file


def _contents(path: Path) -> str:
    if not path.is_dir():
        return "it is a file of another kind"
    folders = files.search_folders(path)
    found = [x for folder in folders for x in files.visible(folder) if x not in folders]
    names = [x.relative_to(path).as_posix() + "/" * x.is_dir() for x in found]
    more = f" and {len(names) - _MOST_LISTED} more" if len(names) > _MOST_LISTED else ""
    return f"it holds {', '.join(names[:_MOST_LISTED]) or 'no files'}{more}"
