"""Calls each method on this engine and on DJL's real PyTorch engine, and compares what happens."""

import os
import re
import zlib

import jpype
import numpy as np
import pytest

from ops.differential.arguments import Arguments, on
from ops.differential.differences import DIFFERENCES, NOT_COMPARED, excuse
from ops.differential.recipes import RECIPES
from support import ROOT, djl

pytestmark = pytest.mark.slow

CALLS = 120
SEED = int(os.environ.get("DIFFERENTIAL_SEED", "0"))
INTERFACES = {
    "NDArray": "ai.djl.ndarray.NDArray",
    "NDArrayEx": "ai.djl.ndarray.internal.NDArrayEx",
    "NDManager": "ai.djl.ndarray.NDManager",
}
COMPUTED = {"NDArray", "NDList", "boolean"}
UNDRAWN = {"Device", "NDManager", "String", "Function", "Buffer", "Object[]"}


def methods(java, interface):
    for method in sorted(java(INTERFACES[interface]).class_.getDeclaredMethods(), key=str):
        name = str(method.getName())
        kinds = [str(kind.getSimpleName()) for kind in method.getParameterTypes()]
        writes = name == "set" and len(kinds) == 2
        computes = str(method.getReturnType().getSimpleName()) in COMPUTED or writes
        wanted = computes and not method.isSynthetic() and not UNDRAWN & set(kinds)
        if wanted and not re.fullmatch(NOT_COMPARED, name):
            yield method, name, kinds


def boxed(value, kind):
    primitives = {"int": jpype.JInt, "long": jpype.JLong, "float": jpype.JFloat}
    primitives |= {"double": jpype.JDouble, "boolean": jpype.JBoolean, "Integer": jpype.JInt}
    if kind.endswith("[]"):
        return jpype.JArray(primitives[kind[:-2]])(list(value))
    return djl.shape(*value) if kind == "Shape" else primitives.get(kind, lambda x: x)(value)


def outcome(manager, interface, method, kinds, drawn):
    """Returns the results and the array arguments, and the results again after a write to those."""
    with manager.newSubManager() as scope:
        x = drawn[0] and drawn[0].on(scope)
        values = [
            v if k.endswith("[]") else on(v, scope) for v, k in zip(drawn[1:], kinds, strict=False)
        ]
        receiver = scope if x is None else x.getNDArrayInternal() if interface == "NDArrayEx" else x
        try:
            result = method.invoke(
                receiver, jpype.JArray(jpype.JObject)(list(map(boxed, values, kinds)))
            )
        except jpype.JClass("java.lang.reflect.InvocationTargetException") as error:
            return error.getCause()
        if isinstance(result, jpype.JClass("java.lang.Boolean")):
            return {"result": [np.asarray(bool(result))]}
        array_class = jpype.JClass(INTERFACES["NDArray"])
        results = [result] if isinstance(result, array_class) else list(result or ())
        if any(str(array.getDataType()) == "unknown" for array in results):
            return jpype.JClass("java.lang.UnsupportedOperationException")("no DJL dtype")
        inputs = [v for v in (x, *values) if isinstance(v, array_class)]
        seen = {"result": list(map(djl.read, results)), "arguments": list(map(djl.read, inputs))}
        if x is not None and str(x.getDataType()) != "complex64":
            x.set(jpype.JClass("ai.djl.ndarray.index.NDIndex")("..."), jpype.JInt(1))
            after = zip(seen["result"], map(djl.read, results), strict=True)
            changed = any(old.tobytes() != new.tobytes() for old, new in after)
            seen["is a view"] = [np.asarray(changed)]
        return seen


def difference(name, ours, theirs, drawn):
    if not isinstance(ours, dict) or not isinstance(theirs, dict):
        if isinstance(theirs, dict):
            return f"only we throw: {ours.getMessage()}"
        if isinstance(ours, dict):
            return f"only PyTorch throws: {theirs.getMessage()}"
        names = [str(error.getClass().getSimpleName()) for error in (ours, theirs)]
        return "" if names[0] == names[1] else "we throw {}, not {}".format(*names)
    is_half = drawn[0] is not None and drawn[0].values.dtype == np.float16
    for aspect, expected in theirs.items():
        for got, want in zip(ours[aspect], expected, strict=True):
            if (got.shape, got.dtype) != (want.shape, want.dtype):
                return f"{aspect}: {got.dtype} {got.shape}, not {want.dtype} {want.shape}"
            tolerance = 2e-2 if is_half or want.dtype == np.float16 else 1e-4
            # Truncating to an integer turns the last bit of a float into a whole step.
            slack = 1 if name == "resize" and want.dtype.kind == "u" else tolerance
            if not np.allclose(got, want, rtol=tolerance, atol=slack, equal_nan=True):
                return f"{aspect}: {got.tolist()}, not {want.tolist()}"[:400]
    return None


def compare(interface, method, name, kinds, managers):
    """Yields the arguments of each call that both engines implement, and what differs.

    What differs is None if both return the same, and empty if both throw the same.
    """
    unsupported = jpype.JClass("java.lang.UnsupportedOperationException")
    signature = f"{name}({', '.join(kinds)})"
    draw = Arguments(np.random.default_rng(zlib.crc32(signature.encode()) + SEED))
    for _ in range(CALLS):
        x = draw.array()
        recipe = RECIPES.get(name)
        drawn = recipe(draw, kinds) if recipe else (x, *(draw.by_type(k, x) for k in kinds))
        theirs = outcome(managers[1], interface, method, kinds, drawn)
        if not isinstance(theirs, unsupported):
            ours = outcome(managers[0], interface, method, kinds, drawn)
            assert not isinstance(ours, unsupported), signature
            yield drawn, difference(name, ours, theirs, drawn)


def test_every_method_agrees_with_the_pytorch_engine(java, jmanager, torch_manager):
    failures, used, totals = [], set(), dict.fromkeys(INTERFACES, 0)
    for interface in INTERFACES:
        for method, name, kinds in methods(java, interface):
            calls = list(compare(interface, method, name, kinds, (jmanager, torch_manager)))
            agreed = sum(found is None for _, found in calls)
            totals[interface] += agreed
            problems = []
            for drawn, found in calls:
                if found and (reason := excuse(name, drawn, found)):
                    used.add(reason)
                elif found:
                    problems.append(f"{found[:150]} <- {drawn}".replace("\n", " ")[:260])
            if problems or (calls and not agreed):
                failures.append(f"{name}{tuple(kinds)}: {len(problems)} differ, {agreed} agree")
                distinct = {re.sub(r"[^a-zA-Z]", "", problem)[:45]: problem for problem in problems}
                failures += [f"    {problem}" for problem in list(distinct.values())[:4]]
    failures += [f"never needed: {reason}" for reason in DIFFERENCES if reason not in used]
    assert not failures, "\n".join(failures)
    assert min(totals.values()) > 1000, totals


def test_each_excuse_names_a_finding_and_is_documented():
    manual = (ROOT / "docs" / "arrays.md").read_text(encoding="utf-8")
    assert [d for d in DIFFERENCES if d.words not in manual or re.match(d.finding, "")] == []
