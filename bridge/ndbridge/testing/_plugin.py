"""The pytest plugin. It imports nothing of the engine until a test asks for it."""

import json
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import pytest

import ndbridge
import ndbridge.testing

if TYPE_CHECKING:
    from ndbridge.testing._process import Ending

_MARKER = "ndbridge_isolated"
_CHILD = "NDBRIDGE_ISOLATED_TEST"


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        f"{_MARKER}(timeout=120, crashes=False, guard=False): run the test in a process of its own",
    )
    # Taken out, so that a pytest which the test itself starts is not mistaken for the child.
    task = os.environ.pop(_CHILD, None)
    if task is None:
        config.pluginmanager.register(_Parent())
    else:
        config.pluginmanager.register(_Child(config, *json.loads(task)))


class _Child:
    """Runs one test, and writes each of its reports down at once."""

    def __init__(self, config: pytest.Config, node_id: str, path: str) -> None:
        self._config, self._node_id, self._path = config, node_id, Path(path)

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        items[:] = [item for item in items if item.nodeid == self._node_id]

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        data = self._config.hook.pytest_report_to_serializable(config=self._config, report=report)
        with self._path.open("a") as file:
            print(json.dumps(data, default=str), file=file)


class _Parent:
    """Runs each marked test in a child, and passes the child's reports on."""

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item, nextitem: pytest.Item | None) -> Any:
        marker = item.get_closest_marker(_MARKER)
        if marker is None:
            return None
        item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
        try:
            reports = _run_isolated(item, *marker.args, **marker.kwargs)
        except TypeError as error:
            reports = [_report(item, "call", f"{_MARKER} has a wrong argument: {error}")]
        # Fixtures that earlier tests set up in this process may end here.
        ending = pytest.CallInfo.from_call(
            lambda: item.session._setupstate.teardown_exact(nextitem), "teardown"
        )
        if ending.excinfo is not None or reports[-1].when != "teardown":
            reports = [report for report in reports if report.when != "teardown"]
            reports.append(pytest.TestReport.from_item_and_call(item, ending))
        for report in reports:
            item.ihook.pytest_runtest_logreport(report=report)
        item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
        return True


def _run_isolated(
    item: pytest.Item, timeout: float = 120, crashes: bool = False, guard: bool = False
) -> list[pytest.TestReport]:
    from ndbridge.testing import _process

    config = item.config
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "reports.jsonl"
        path.touch()
        # The same options, but only this test's file, and no capture that a crash would swallow.
        options = [arg for arg in config.invocation_params.args if arg not in config.args]
        options += [
            "-s",
            "-qq",
            "--tb=no" if crashes else "--tb=auto",
            "--no-summary",
            "--no-header",
        ]
        options += [f"--rootdir={config.rootpath}", f"--basetemp={scratch}/tmp", str(item.path)]
        options += ["-n0"] if config.pluginmanager.hasplugin("xdist") else []
        variables = {_CHILD: json.dumps([item.nodeid, str(path)])}
        variables |= {"NDBRIDGE_GUARD": "1"} if guard else {}
        command = [sys.executable, "-m", "pytest", *options]
        ending = _process.run(command, float(timeout), variables, config.invocation_params.dir)
        reports = [
            config.hook.pytest_report_from_serializable(config=config, data=json.loads(line))
            for line in path.read_text().splitlines()
        ]
    return _judge(item, reports, ending, crashes)


def _judge(
    item: pytest.Item, reports: list[pytest.TestReport], ending: "Ending", crashes: bool
) -> list[pytest.TestReport]:
    setup = [report for report in reports if report.when == "setup"]
    finished = bool(reports) and reports[-1].when == "teardown" and ending.status in (0, 1)
    if crashes and ending.crashed and setup and setup[0].passed:
        return [*setup, _report(item, "call", None)]
    if not finished or ending.crashed:
        return [*setup, _report(item, "call", ending.describe())]
    if crashes and all(report.passed for report in reports):
        return [*setup, _report(item, "call", "The test was expected to crash, but it survived.")]
    for report in reports:
        if isinstance(report.longrepr, list):  # A skip's tuple, after its trip through JSON.
            report.longrepr = tuple(report.longrepr)
        report.sections.append(("Captured output of the isolated process", ending.output))
    return reports


def _report(item: pytest.Item, when: Literal["call"], failure: str | None) -> pytest.TestReport:
    keywords: dict[str, Literal[1]] = dict.fromkeys(item.keywords, 1)
    outcome: Literal["failed", "passed"] = "failed" if failure else "passed"
    return pytest.TestReport(item.nodeid, item.location, keywords, outcome, failure, when)


@pytest.fixture(scope="session")
def ndbridge_jvm() -> Callable[[str], Any]:
    """Starts a JVM that has DJL, and gives a function that returns a Java class by its name."""
    from ndbridge.jvm.driving.interop import java

    ndbridge.start_jvm()
    return java


@pytest.fixture
def ndbridge_manager(request: pytest.FixtureRequest) -> Iterator["ndbridge.NDManager"]:
    """Gives a Python NDManager, and closes it."""
    _close_before_leak_check(request)
    with ndbridge.NDManager() as manager:
        yield manager


@pytest.fixture
def ndbridge_java_manager(request: pytest.FixtureRequest, ndbridge_jvm: Any) -> Iterator[Any]:
    """Gives a DJL NDManager of this engine, and closes it."""
    _close_before_leak_check(request)
    with ndbridge_jvm("ai.djl.ndarray.NDManager").newBaseManager("NDBridge") as manager:
        yield manager


@pytest.fixture
def ndbridge_collect() -> Callable[[], None]:
    """Gives `ndbridge.testing.collect`."""
    return ndbridge.testing.collect


@pytest.fixture
def ndbridge_leak_check() -> Iterator[None]:
    """Fails the test if memory that it made outlives it."""
    with ndbridge.testing.check_leaks():
        yield


def _close_before_leak_check(request: pytest.FixtureRequest) -> None:
    """Fixtures end in reverse order, so a leak check must be set up first."""
    if "ndbridge_leak_check" in request.fixturenames:
        request.getfixturevalue("ndbridge_leak_check")
