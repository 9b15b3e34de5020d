"""The pytest plugin. It imports nothing of the engine until a test asks for it."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import pytest

import ndbridge
import ndbridge.testing
from ndbridge.testing import _isolation

_ENGINE_MARKER = "ndbridge_engine"


class _Engine(NamedTuple):
    """The arguments of the marker that chooses an engine."""

    name: str
    classpath: Any = ()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("ndbridge")
    group.addoption(
        "--ndbridge-engine",
        default="NDBridge",
        metavar="NAME",
        help="the DJL engine of ndbridge_java_manager, where no marker names one",
    )
    group.addoption(
        "--ndbridge-classpath",
        action="append",
        default=[],
        metavar="ENTRY",
        help="another engine's jar, folder/* or Maven coordinates; may be repeated",
    )


def pytest_configure(config: pytest.Config) -> None:
    for line in (
        f"{_isolation.MARKER}(timeout=120, crashes=False, guard=False, signal='', frame='', "
        "env={}): run the test in a process of its own",
        f"{_ENGINE_MARKER}(name, classpath=()): choose the DJL engine of ndbridge_java_manager",
    ):
        config.addinivalue_line("markers", line)
    config.pluginmanager.register(_isolation.plugin(config))


@pytest.fixture(scope="session")
def ndbridge_jvm(request: pytest.FixtureRequest) -> Callable[[str], Any]:
    """Starts a JVM that has DJL, and gives a function that returns a Java class by its name."""
    from ndbridge.jvm.driving.interop import java
    from ndbridge.jvm.hosting.classpath import resolve

    # All at the start, where an engine's own version of DJL comes before ours.
    entries = resolve(request.config.getoption("ndbridge_classpath"))
    for item in request.session.items:
        if _isolation.runs_here(item):
            entries += resolve(_engine_of(item).classpath)
    ndbridge.start_jvm(entries)
    return java


@pytest.fixture
def ndbridge_manager(request: pytest.FixtureRequest) -> Iterator["ndbridge.NDManager"]:
    """Gives a Python NDManager, and closes it."""
    _close_before_leak_check(request)
    with ndbridge.NDManager() as manager:
        yield manager


@pytest.fixture
def ndbridge_java_manager(request: pytest.FixtureRequest, ndbridge_jvm: Any) -> Iterator[Any]:
    """Gives a DJL NDManager of the chosen engine, and closes it."""
    _close_before_leak_check(request)
    engine = _engine_of(request.node).name
    with ndbridge_jvm("ai.djl.ndarray.NDManager").newBaseManager(engine) as manager:
        yield manager


@pytest.fixture
def ndbridge_collect() -> Callable[[], None]:
    """Gives `ndbridge.testing.collect`."""
    return ndbridge.testing.collect


@pytest.fixture
def ndbridge_leak_check(request: pytest.FixtureRequest) -> Iterator[None]:
    """Fails the test if memory that it made outlives it."""
    from ndbridge.testing import _audit

    with ndbridge.testing.check_leaks():
        if _engine_of(request.node).name in _audit.OUR_ENGINES:
            yield
        else:
            java = request.getfixturevalue("ndbridge_jvm")
            ndbridge.start_jvm(_audit.kit_jar())
            with java("org.ndbridge.junit.ScopeLeakCheck")():
                yield


def _engine_of(item: pytest.Item) -> _Engine:
    marker = item.get_closest_marker(_ENGINE_MARKER)
    if marker is None:
        return _Engine(item.config.getoption("ndbridge_engine"))
    return _Engine(*marker.args, **marker.kwargs)


def _close_before_leak_check(request: pytest.FixtureRequest) -> None:
    """Fixtures end in reverse order, so a leak check must be set up first."""
    if "ndbridge_leak_check" in request.fixturenames:
        request.getfixturevalue("ndbridge_leak_check")
