"""Deep native work never runs on a stack that Java sized."""

import glob
import os

import pytest

from support import JAVA, java_command, output_of, python_command, run

SOLVE = """
import numpy as np

def invert(matrix):
    return np.linalg.solve(matrix, np.eye(len(matrix), dtype=matrix.dtype))

def load(model_dir, options):
    return invert
"""
REGISTER = "import ndbridge, model; ndbridge.register_op('solve')(model.invert)"
# Virtual threads need Java 21.
NEWER_JAVAS = sorted(glob.glob("/usr/lib/jvm/*-2[1-9]-*/bin/java"))[-1:]


@pytest.mark.parametrize("java", [JAVA, *NEWER_JAVAS])
def test_ops_models_and_gradients_work_on_the_smallest_stacks(tmp_path, java):
    (tmp_path / "model.py").write_text(SOLVE)
    (tmp_path / "solve_op.py").write_text(REGISTER)
    command = java_command("SmallStacks", tmp_path, flags=["-Xss256k"], java=java)
    path = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))
    done = run(*command, cwd=tmp_path, PYTHONPATH=path, NDBRIDGE_IMPORTS="solve_op")
    lines = output_of(done).splitlines()
    halves = "[0.5, 0.5, 0.5, 0.5]"
    assert lines[:2] == [f"main {halves}", "nearly full 4.0"]
    if java != JAVA:
        assert lines[2:] == [f"virtual {halves}"]


def test_pythons_main_thread_keeps_its_stack_beside_a_jvm(tmp_path):
    script = """
        import jpype, ndbridge, numpy as np
        ndbridge.start_jvm(jvm_args=["-Xss256k"])
        print(np.linalg.solve(2 * np.eye(600), np.ones(600))[7])
        print(float((ndbridge.NDManager().eye(600) * 2).inverse()[7, 7]))
        first, second = (jpype.JClass("java.util.ArrayList")() for _ in range(2))
        first.add(second)
        second.add(first)
        try:
            first.hashCode()
        except jpype.JClass("java.lang.StackOverflowError"):
            print("Java still finds the end of the stack")
    """
    lines = output_of(run(*python_command(script), cwd=tmp_path)).splitlines()
    assert lines == ["0.5", "0.5", "Java still finds the end of the stack"]
