"""Counting memory, limiting it, and finding leaks."""

from ndbridge.array import handles, report
from ndbridge.jvm.calls import remotes
from ndbridge.jvm.calls.registry import JavaHandle, service
from ndbridge.jvm.calls.remotes import Remote
from ndbridge.memory import context, guard


@service(shallow=True)
def flush_releases() -> None:
    """Every call first drops what Java has closed. This one does no more."""


@service(shallow=True)
def guard_enabled() -> bool:
    return guard.ENABLED


@service(shallow=True)
def note_origin(value: JavaHandle, origin: str) -> None:
    handles.note_origin(value, origin)


@service(shallow=True)
def memory_stats() -> dict[str, int]:
    return report.memory_stats()


@service
def leak_report() -> str:
    return report.leak_report()


@service(shallow=True)
def set_memory_limit(nbytes: int | None) -> None:
    context.set_memory_limit(nbytes)


@service
def start_leak_check() -> Remote:
    return remotes.hold(report.Baseline.take())


@service
def leaks_since(start: Remote) -> str:
    """An export is no leak here: only a collection releases it, which a test need not force."""
    baseline: report.Baseline = remotes.find(start, "LeakCheck")
    return baseline.leaks(count_exports=False)
