"""Finds a Python model's main file, and reads from it what can be told without running it."""

import ast
import symtable
from pathlib import Path

from ndbridge.models.files import search_folders
from ndbridge.models.interface import Home, Request
from ndbridge.models.python import serving_settings


def find_script(request: Request) -> tuple[Path, str]:
    """Returns the model's folder, and the name of its main file there."""
    path = request.path
    scripts = serving_settings.scripts(request.options.get("entryPoint", "model.py"))
    folders = [path.parent] if path.is_file() else search_folders(path)
    found = [(x.absolute(), name) for x in folders for name in scripts if (x / name).is_file()]
    if not found or (path.is_file() and path.suffix == ".py" and path.name not in scripts):
        raise FileNotFoundError(f"runtime=python needs a {scripts[-1]}, and {path} has none")
    return found[0]


def home_of(request: Request) -> Home | None:
    """Returns what djl-serving would give the process of a handler, or None for another model."""
    folder, script = find_script(request)
    settings = {**request.arguments, **request.options}
    if not _is_handler(folder / script, settings.get("handler", "handle")):
        return None
    variables = {}
    for entry in filter(str.strip, settings.get("env", "").split(",")):
        name, equals, value = entry.partition("=")
        if not equals or not name.strip():
            raise ValueError(f"the option env must be like A=b,C=d, and has {entry!r}")
        variables[name.strip()] = value.strip()
    return Home(folder, variables)


def _is_handler(script: Path, handler: str) -> bool:
    """Foresees `_find_handler`. Beside a `load`, a handler is one only if it uses `djl_python`."""
    try:
        tree = ast.parse(script.read_bytes())
        symbols = symtable.symtable(ast.unparse(tree), script.name, "exec").get_symbols()
    except (SyntaxError, ValueError, RecursionError):
        return False  # Loading it will say what is wrong.
    defined = {each.get_name() for each in symbols if each.is_assigned() or each.is_imported()}
    sources = [node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)]
    uses_api = "djl_python" in defined or any(
        (node.module or "").partition(".")[0] == "djl_python" for node in sources
    )
    if handler in defined:
        return uses_api or "load" not in defined
    # Then `from x import *` brings the handler, or else `load`.
    return "load" not in defined and (uses_api or (script.parent / "serving.properties").is_file())
