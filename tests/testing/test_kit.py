"""The crash-regression kit, as the author of a crash test uses it."""

import sys

import numpy as np
import pytest

import ndbridge
from ndbridge.memory.layout import address_of
from ndbridge.testing import check_leaks
from ndbridge.testing._cases import support as steps
from ndbridge.testing._cases.catalogue import CASES
from support import PYTORCH_JARS, output_of, python_command, run

pytestmark = pytest.mark.slow

isolated = pytest.mark.ndbridge_isolated


@isolated
def test_the_original_crash_does_not_happen(
    ndbridge_java_manager, ndbridge_collect, ndbridge_leak_check
):
    array = steps.create(ndbridge_java_manager)
    ndbridge_collect()
    assert array.max().getFloat() == 1


@isolated(
    guard=True, signal="SIGSEGV", frame="_multiarray_umath", env={"NDBRIDGE_KERNELS": "numpy"}
)
def test_the_original_crash_happens_with_only_the_address(ndbridge_java_manager, ndbridge_collect):
    steps.keep_only_addresses()
    array = steps.create(ndbridge_java_manager)
    ndbridge_collect()
    array.max()


@isolated(guard=True, crashes=True)
def test_guard_mode_faults_on_a_stale_pointer_of_any_size(ndbridge_manager):
    address = address_of(np.asarray(ndbridge_manager.ones(1) + 1))
    ndbridge_manager.from_address(address, 1)


@isolated(guard=True)
def test_guard_mode_says_where(ndbridge_manager, ndbridge_java_manager, ndbridge_jvm):
    array = ndbridge_manager.ones(3)
    assert "array = ndbridge_manager.ones(3)" in ndbridge.leak_report()
    array.close()
    with pytest.raises(
        ndbridge.ClosedError, match=r"(?s)made at.*ones\(3\).*closed at.*array.close"
    ):
        array.exp()
    source = bytearray(4)
    with (
        pytest.raises(AssertionError, match=r"(?s)immutable was written.*from_buffer"),
        check_leaks(),
        ndbridge_manager.from_buffer(source),
    ):
        source[0] = 1


def test_guard_mode_says_where_in_java(tmp_path):
    from support import java_command

    (tmp_path / "Late.java").write_text("""class Late { public static void main(String[] args) {
        var array = ai.djl.ndarray.NDManager.newBaseManager().eye(2);
        System.out.println(org.ndbridge.NDBridge.leakReport());
        array.getManager().close();
        array.exp(); } }""")
    done = run(*java_command(tmp_path / "Late.java"), NDBRIDGE_GUARD=1)
    assert "made at:\n  Late.main(Late.java:2)" in done.stdout
    assert "made at:\n  Late.main(Late.java:2)" in done.stderr
    assert "closed at:\n  Late.main(Late.java:4)" in done.stderr


@isolated(guard=True)
def test_the_quarantine_is_bounded(ndbridge_manager):
    from ndbridge.memory import guard

    for _ in range(2 * guard.QUARANTINE_BLOCKS):
        ndbridge_manager.ones(1)
    assert len(guard._Block._quarantine._blocks) == guard.QUARANTINE_BLOCKS


SUITE = """
    import ctypes, time, pytest, ndbridge
    isolated = pytest.mark.ndbridge_isolated
    kept = []

    @isolated
    def test_segfault(ndbridge_jvm): ctypes.string_at(0)
    @isolated(timeout=12)
    def test_hang(): time.sleep(600)
    @isolated
    def test_assertion(): assert 1 + 1 == 3
    @isolated(crashes=True)
    def test_survivor(): print("last", "words")
    @isolated
    def test_leak(ndbridge_leak_check): kept.append(ndbridge.NDManager().ones(10))
    @isolated
    def test_skip(): pytest.skip("no")
    @isolated
    @pytest.mark.parametrize("text", ["a b::c"])
    def test_fine(text): pass
    def test_jvm_under_default_pytest(ndbridge_jvm):
        ndbridge_jvm("org.ndbridge.internal.Workloads").spin()
"""


def test_crashes_and_hangs_are_ordinary_failures(pytester):
    pytester.makepyfile(SUITE)
    result = pytester.runpytest_subprocess()
    result.assert_outcomes(passed=3, failed=4, skipped=1, errors=1)
    assert result.ret == 1
    for line in [
        "*40 bytes, owned, held by a Python NDArray (10,) float32",
        "The process crashed with SIGSEGV.",
        "*line 6 in test_segfault",
        "# Problematic frame:",
        "The process hung*",
        "*line 8 in test_hang",
        "E*assert (1 + 1) == 3",
        "*expected to crash, but it survived*",
        "last words",
    ]:
        result.stdout.fnmatch_lines([line])


def test_a_run_that_does_not_use_the_kit_is_unchanged(pytester):
    pytester.makepyfile("""
        import faulthandler, sys
        def test_it():
            assert "ndbridge.testing._plugin" in sys.modules
            assert not {"numpy", "jpype", "paddle"} & set(sys.modules)
            assert faulthandler.is_enabled()
    """)
    pytester.runpytest_subprocess().assert_outcomes(passed=1)


@pytest.mark.parametrize("protected", [True, False])
def test_faulthandler_cannot_kill_the_jvm(protected):
    script = """
        import faulthandler, sys, jpype, ndbridge
        disable = faulthandler.disable
        faulthandler.enable()
        ndbridge.start_jvm()
        jpype.JClass("org.ndbridge.internal.Workloads").spin()
        (faulthandler.disable if sys.argv[1] == "True" else disable)()
        # The control goes on until the thread's loop is compiled, which a busy machine does late.
        for _ in range(100 if sys.argv[1] == "True" else 20_000):
            jpype.JClass("java.lang.System").gc()
    """
    assert (run(*python_command(script, protected)).returncode == 0) == protected


def test_selftest_passes_every_case_and_proves_all_but_the_races():
    """`make controls` proves the races too."""
    script = """
        import sys
        from ndbridge.jvm.hosting.classpath import resolve
        from ndbridge.testing import _selftest
        sys.exit(_selftest.run([], resolve(sys.argv[1]), race_tries=0))
    """
    table = output_of(run(*python_command(script, PYTORCH_JARS), timeout=900))
    print(table)
    races = sum(case.is_race for case in CASES.values())
    assert table.endswith(f"{len(CASES) - races} proved, {races} unproved, 0 skipped, 0 failed\n")


def test_selftest_fails_when_a_protection_is_gone(tmp_path):
    sabotage = "from ndbridge.testing._cases import support; support.keep_only_addresses()"
    (tmp_path / "sabotage.py").write_text(sabotage)
    command = sys.executable, "-m", "ndbridge", "selftest", "view-outlives-array"
    done = run(*command, PYTHONPATH=tmp_path, NDBRIDGE_IMPORTS="sabotage")
    assert done.returncode == 1
    assert "crashed with SIGSEGV" in done.stdout
