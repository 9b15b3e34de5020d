"""Naming a crash, an environment and an engine, in the pytest kit."""

import os
import signal

import jpype
import pytest

from support import PYTORCH_JARS

pytestmark = pytest.mark.slow


@pytest.mark.ndbridge_engine("PyTorch", classpath=PYTORCH_JARS)
@pytest.mark.ndbridge_isolated(guard=True, signal="SIGSEGV", frame="libtorch_cpu")
def test_a_view_loses_its_buffer(ndbridge_java_manager, ndbridge_collect):
    array = ndbridge_java_manager.create(jpype.JFloat[:]([1, 2, 3, 4]))
    view = array.get("1:")
    array.close()
    ndbridge_collect()
    view.sum()


@pytest.mark.ndbridge_isolated(signal=signal.SIGABRT, frame="(abort+")
def test_an_abort_has_native_frames_without_java():
    os.abort()


@pytest.mark.ndbridge_isolated(env={"GREETING": "a=b 'c'"})
def test_a_test_has_its_variables_and_no_tracking():
    assert (os.environ["GREETING"], os.environ["ORT_DISABLE_TELEMETRY"]) == ("a=b 'c'", "1")


def test_another_crash_or_a_wrong_argument_fails(pytester):
    pytester.makepyfile("""
        import ctypes, pytest
        @pytest.mark.parametrize("_", [
            pytest.param(0, marks=pytest.mark.ndbridge_isolated(**arguments)) for arguments in (
                {"signal": "SIGSEGV", "frame": "_ctypes"}, {"signal": "SIGBUS"},
                {"frame": "libtorch"}, {"env": {"A": 1}}, {"env": "A=1"}, {"signal": 11},
            )
        ])
        def test_segfault(_): ctypes.string_at(8)
    """)
    result = pytester.runpytest_subprocess()
    result.assert_outcomes(passed=1, failed=5)
    result.stdout.fnmatch_lines(
        [
            "Expected SIGBUS. The process crashed with SIGSEGV.",
            "*in test_segfault",
            "--- Native frames ---",
            "Expected a native frame with 'libtorch'.*",
            "*take texts, not 1",
            "*env takes a dict*",
            "*take texts, not 11",
        ]
    )


def test_options_choose_the_engine_and_its_leaks_are_found(pytester):
    pytester.makepyfile("""
        import pytest
        @pytest.mark.ndbridge_isolated
        def test_option(ndbridge_java_manager, ndbridge_leak_check):
            assert ndbridge_java_manager.getEngine().getEngineName() == "PyTorch"
            ndbridge_java_manager.eye(2)
        @pytest.mark.ndbridge_engine("NDBridge")
        def test_marker(ndbridge_java_manager):
            assert ndbridge_java_manager.getEngine().getEngineName() == "NDBridge"
        def test_leak(ndbridge_java_manager, ndbridge_leak_check):
            ndbridge_java_manager.eye(3).detach()
    """)
    options = "--ndbridge-engine", "PyTorch", "--ndbridge-classpath", str(PYTORCH_JARS)
    result = pytester.runpytest_subprocess(*options)
    result.assert_outcomes(passed=3, errors=1)
    result.stdout.fnmatch_lines(["*still open: *(3, 3) float32*"])
