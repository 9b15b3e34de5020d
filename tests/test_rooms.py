"""Each folder imports only from those before it."""

import ast
import graphlib
import re

import pytest

from support import ROOT

PYTHON = ROOT / "bridge" / "ndbridge"
PYTHON_ROOMS = (
    "system environment memory ops kernels gradients array programs ocr models jvm testing".split()
)
JVM_ROOMS = ["calls", "hosting", "driving"]
JAVA = ROOT / "java" / "engine" / "org" / "ndbridge" / "internal"
JAVA_ROOMS = ["host", "call", "array", "model", "frameworks"]


def python_imports(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level <= 1, f"{path} has a relative import that leaves its folder"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def java_imports(path):
    return re.findall(r"(?m)^import (?:static )?([\w.]+);", path.read_text("utf-8"))


@pytest.mark.parametrize(
    ("folder", "package", "rooms", "suffix", "imports"),
    [
        (PYTHON, "ndbridge", PYTHON_ROOMS, ".py", python_imports),
        (PYTHON / "jvm", "ndbridge.jvm", JVM_ROOMS, ".py", python_imports),
        (JAVA, "org.ndbridge.internal", JAVA_ROOMS, ".java", java_imports),
    ],
    ids=["python", "jvm", "java"],
)
def test_imports_go_one_way(folder, package, rooms, suffix, imports):
    assert {path.parent.name for path in folder.glob(f"*/*{suffix}")} == set(rooms)
    backwards = [
        f"{path.relative_to(folder)} imports {name}"
        for at, room in enumerate(rooms)
        for path in (folder / room).rglob(f"*{suffix}")
        for name in imports(path)
        if name == "org.ndbridge.internal.BridgeEngine"
        or any(f"{name}.".startswith(f"{package}.{later}.") for later in rooms[at + 1 :])
    ]
    assert backwards == []


def test_no_modules_of_the_models_import_each_other_in_a_circle():
    modules = {
        ".".join(path.relative_to(PYTHON.parent).with_suffix("").parts): path
        for path in (PYTHON / "models").rglob("*.py")
    }
    graph = {
        module: {x for name in python_imports(path) for x in (name, name.rpartition(".")[0])}
        for module, path in modules.items()
    }
    assert set(modules) <= set(graphlib.TopologicalSorter(graph).static_order())
