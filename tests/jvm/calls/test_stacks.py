"""Deep native work never runs on a stack that Java sized."""

import glob
import os

import pytest

from support import JAVA, java_command, output_of, python_command, run

pytestmark = pytest.mark.slow

SOLVE = """
import numpy as np

def invert(matrix):
    return np.linalg.solve(matrix, np.eye(len(matrix), dtype=matrix.dtype))

def load(model_dir, options):
    return invert
"""
SUBINTERPRETER = """
import numpy as np

try:
    import _interpreters as interpreters
except ImportError:
    import _xxsubinterpreters as interpreters

def load(model_dir, options):
    interpreters.destroy(interpreters.create())
    return lambda x: x * np.float32(np.linalg.inv(2 * np.eye(300))[7, 7])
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


@pytest.mark.parametrize("adopted", [False, True])
def test_deep_work_survives_a_jvm_that_the_user_started(tmp_path, adopted):
    (tmp_path / "model.py").write_text(SOLVE)
    script = f"""
        import jpype, ndbridge, numpy as np
        matrix = ndbridge.NDManager().eye(600) * 2
        matrix[:2, :2].inverse()  # While the stack is still whole.
        jpype.startJVM()
        if {adopted}:
            with ndbridge.load_model(".", options={{"runtime": "python"}}) as model:
                assert model.predict(np.asarray(matrix))[7, 7] == 0.5
        ndbridge.register_op("invert")(np.linalg.inv)
        (registered,) = matrix.manager.invoke("invert", [matrix])
        print(*(float(x[7, 7]) for x in (matrix.inverse(), np.linalg.inv(matrix), registered)))
        try:
            (matrix * 0).inverse()
        except ValueError as error:
            print(error)
    """
    lines = output_of(run(*python_command(script), cwd=tmp_path)).splitlines()
    assert lines == ["0.5 0.5 0.5", "Singular matrix"]


def test_deep_work_survives_a_small_python_thread(tmp_path):
    script = """
        import threading, ndbridge
        matrix = ndbridge.NDManager().eye(600) * 2
        threading.stack_size(256 << 10)
        thread = threading.Thread(target=lambda: print(float(matrix.inverse()[7, 7])))
        thread.start()
        thread.join()
        print(threading.stack_size() >> 10)
    """
    assert output_of(run(*python_command(script), cwd=tmp_path)).split() == ["0.5", "256"]


def test_a_subinterpreter_does_not_switch_the_check_of_the_stack_off(tmp_path):
    (tmp_path / "model.py").write_text(SUBINTERPRETER)
    command = java_command("RunModel", tmp_path, "runtime=python", flags=["-Xss256k"])
    assert output_of(run(*command, cwd=tmp_path)) == "[0.5, 0.5, 0.5, 0.5]\n" * 2


def test_paddle_may_be_imported_before_the_users_jvm_is_adopted(tmp_path):
    script = """
        import jpype
        jpype.startJVM()
        import paddle, ndbridge
        ndbridge.start_jvm()
        first, second = (jpype.JClass("java.util.ArrayList")() for _ in range(2))
        first.add(second)
        second.add(first)
        try:
            first.hashCode()  # HotSpot finds the end of the stack by a SIGSEGV.
        except jpype.JClass("java.lang.StackOverflowError"):
            print("alive")
    """
    assert output_of(run(*python_command(script), cwd=tmp_path)) == "alive\n"
