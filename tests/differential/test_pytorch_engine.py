"""Calls each method on this engine and on DJL's real PyTorch engine, and compares what happens."""

import re
import zlib

import jpype
import numpy as np
import pytest

from differential.arguments import Arguments, on
from differential.differences import NOT_COMPARED, excuse
from differential.recipes import RECIPES
from support import ROOT, djl

CALLS = 120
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
        return f"only PyTorch throws: {theirs.getMessage()}" if isinstance(ours, dict) else None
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


@pytest.mark.parametrize("interface", INTERFACES)
def test_every_method_agrees_with_the_pytorch_engine(java, jmanager, torch_manager, interface):
    unsupported = java("java.lang.UnsupportedOperationException")
    failures, total = [], 0
    for method, name, kinds in methods(java, interface):
        signature = f"{name}({', '.join(kinds)})"
        draw = Arguments(np.random.default_rng(zlib.crc32(signature.encode())))
        agreed, shared, problems = 0, 0, []
        for _ in range(CALLS):
            x = draw.array()
            recipe = RECIPES.get(name)
            drawn = recipe(draw, kinds) if recipe else (x, *(draw.by_type(k, x) for k in kinds))
            theirs = outcome(torch_manager, interface, method, kinds, drawn)
            if isinstance(theirs, unsupported):
                continue
            ours = outcome(jmanager, interface, method, kinds, drawn)
            assert not isinstance(ours, unsupported), signature
            found = difference(name, ours, theirs, drawn)
            shared += 1
            agreed += found is None and isinstance(ours, dict)
            if found and not excuse(name, drawn, found):
                problems.append(f"{found[:150]} <- {drawn}".replace("\n", " ")[:260])
        total += agreed
        if problems or (shared and not agreed):
            failures.append(f"{signature}: {len(problems)} differ, {agreed} agree")
            distinct = {re.sub(r"[^a-zA-Z]", "", problem)[:45]: problem for problem in problems}
            failures += [f"    {problem}" for problem in list(distinct.values())[:3]]
    print(f"{interface}: {total} calls gave the same result")
    assert not failures, "\n".join(failures)
    assert total > 1000


def test_each_excused_difference_is_documented():
    from differential.differences import DIFFERENCES

    manual = (ROOT / "docs" / "arrays.md").read_text()
    assert [d.words for d in DIFFERENCES if d.words not in manual] == []
