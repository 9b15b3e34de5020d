"""The marker `ndbridge_isolated`: a test in a pytest of its own, whose reports are passed on."""

import json
import os
import sys
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from signal import Signals
from typing import TYPE_CHECKING, Any, Literal

import pytest

if TYPE_CHECKING:
    from ndbridge.testing._process import Ending

MARKER = "ndbridge_isolated"
_CHILD = "NDBRIDGE_ISOLATED_TEST"


@dataclass
class _Options:
    """The arguments of the marker."""

    timeout: float = 120
    crashes: bool = False
    guard: bool = False
    signal: str | Signals = ""
    frame: str = ""
    env: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.signal = self.signal.name if isinstance(self.signal, Signals) else self.signal
        if not isinstance(self.env, Mapping):
            raise TypeError(f"env takes a dict, not {self.env!r}")
        for text in self.signal, self.frame, *self.env, *self.env.values():
            if not isinstance(text, str):
                raise TypeError(f"signal, frame and env take texts, not {text!r}")
        if wrong := [name for name in self.env if not name or "=" in name]:
            raise TypeError(f"env takes names of variables, not {wrong[0]!r}")
        self.crashes = bool(self.crashes or self.signal or self.frame)

    def mismatch(self, ending: "Ending") -> str | None:
        """Returns why a crash is not the one that the test expects, if it is not."""
        if self.signal and self.signal != ending.signal_name:
            return f"Expected {self.signal}. {ending.describe()}"
        if self.frame not in ending.native_frames:
            return f"Expected a native frame with {self.frame!r}. {ending.describe()}"
        return None


def plugin(config: pytest.Config) -> object:
    """Returns the hooks for this process, which is either a child or the parent of some."""
    # Taken out, so that a pytest which the test itself starts is not mistaken for the child.
    task = os.environ.pop(_CHILD, None)
    return _Parent() if task is None else _Child(config, *json.loads(task))


def runs_here(item: pytest.Item) -> bool:
    """Tells whether a test runs in this process, and not in a child."""
    is_child = any(isinstance(x, _Child) for x in item.config.pluginmanager.get_plugins())
    return is_child or item.get_closest_marker(MARKER) is None


class _Child:
    """Runs one test, and writes each of its reports down at once."""

    def __init__(self, config: pytest.Config, node_id: str, path: str) -> None:
        self._config, self._node_id, self._path = config, node_id, Path(path)

    def pytest_sessionstart(self) -> None:
        """Comes after pytest has enabled `faulthandler`, to which a crash is then passed on."""
        from ndbridge.testing import _process

        if "jpype" not in sys.modules or not sys.modules["jpype"].isJVMStarted():
            _process.log_native_frames()  # A JVM needs these signals, and writes a log itself.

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
        marker = item.get_closest_marker(MARKER)
        if marker is None:
            return None
        item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
        try:
            reports = _run_isolated(item, _Options(*marker.args, **marker.kwargs))
        except TypeError as error:
            reports = [_report(item, "call", f"{MARKER} has a wrong argument: {error}")]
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


def _run_isolated(item: pytest.Item, wanted: _Options) -> list[pytest.TestReport]:
    from ndbridge.testing import _process

    config = item.config
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "reports.jsonl"
        path.touch()
        # The same options, but only this test's file, and no capture that a crash would swallow.
        options = [arg for arg in config.invocation_params.args if arg not in config.args]
        options += ["-s", "-qq", "--tb=auto", "--no-summary", "--no-header"]
        options += [f"--rootdir={config.rootpath}", f"--basetemp={scratch}/tmp", str(item.path)]
        options += ["-n0"] if config.pluginmanager.hasplugin("xdist") else []
        variables = {**wanted.env, _CHILD: json.dumps([item.nodeid, str(path)])}
        variables |= {"NDBRIDGE_GUARD": "1"} if wanted.guard else {}
        command = [sys.executable, "-m", "pytest", *options]
        ending = _process.run(
            command, float(wanted.timeout), variables, config.invocation_params.dir
        )
        reports = [
            config.hook.pytest_report_from_serializable(config=config, data=json.loads(line))
            for line in path.read_text().splitlines()
        ]
    return _judge(item, reports, ending, wanted)


def _judge(
    item: pytest.Item, reports: list[pytest.TestReport], ending: "Ending", wanted: _Options
) -> list[pytest.TestReport]:
    setup = [report for report in reports if report.when == "setup"]
    finished = bool(reports) and reports[-1].when == "teardown" and ending.status in (0, 1)
    if wanted.crashes and ending.crashed and setup and setup[0].passed:
        return [*setup, _report(item, "call", wanted.mismatch(ending))]
    if not finished or ending.crashed:
        return [*setup, _report(item, "call", ending.describe())]
    if wanted.crashes and all(report.passed for report in reports):
        reports = [
            *setup,
            _report(item, "call", "The test was expected to crash, but it survived."),
        ]
    for report in reports:
        if isinstance(report.longrepr, list):  # A skip's tuple, after its trip through JSON.
            report.longrepr = tuple(report.longrepr)
        report.sections.append(("Captured output of the isolated process", ending.output))
    return reports


def _report(item: pytest.Item, when: Literal["call"], failure: str | None) -> pytest.TestReport:
    keywords: dict[str, Literal[1]] = dict.fromkeys(item.keywords, 1)
    outcome: Literal["failed", "passed"] = "failed" if failure else "passed"
    return pytest.TestReport(item.nodeid, item.location, keywords, outcome, failure, when)
