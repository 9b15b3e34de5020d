"""Memory under pressure. What only a Java collection can free prompts one, and nothing leaks."""

import re

import pytest

from soak import soak
from support import java_command, output_of, run

pytestmark = pytest.mark.slow

MIB = 1 << 20


def counts_after(scenario, *flags):
    output = output_of(run(*java_command("Pressure", scenario, flags=flags)))
    return {name: int(count) for name, count in re.findall(r"(\w+)=(\d+)", output)}


@pytest.mark.parametrize(("scenario", "most"), [("growth", 600 * MIB), ("limit", 40 * MIB)])
def test_dropped_managers_are_collected_as_native_memory_grows(scenario, most):
    """The program drops 1,600 MiB, and gives the heap no reason to collect."""
    flags = ["-Xmn1g", "-Xmx2g", "-XX:+DisableExplicitGC"]
    assert counts_after(scenario, *flags)["peak_bytes"] <= most


def test_exports_are_released_after_the_heap_has_run_out():
    counts = counts_after("exports", "-Xmx48m")
    assert counts["exported_bytes"] == counts["owned_bytes"] == 0


def test_a_brief_soak_does_every_job_and_leaves_nothing(paddle_models, tmp_path):
    counts, _, left = soak(500_000, paddle_models, tmp_path)
    assert counts["Array calls"] >= 500_000
    assert len(counts) == 13
    assert all(counts.values())
    assert left == 0
