"""A pytest plug-in that writes each test's result beside this file.

It runs in the project's own Python, which may be older than ours.
"""

from __future__ import annotations

import contextlib
import json
import os
import re
import sys
from collections.abc import Iterator
from typing import Any

import pytest

FOLDER = os.path.dirname(__file__)
PROBED = "EVIDENCE_TEST" in os.environ
WORTH_WORKERS = 5  # seconds


def read_request() -> Any:
    with open(os.path.join(FOLDER, "request.json"), encoding="utf-8") as file:
        return json.load(file)


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: Any) -> Iterator[None]:
    spare_coverage(early_config.known_args_namespace)  # pytest-cov starts in this hook.
    yield


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_cmdline_main(config: Any) -> Iterator[None]:
    options, request = config.option, read_request()
    spare_coverage(options)
    # Workers take longer to start than a few tests take to run.
    few = request["only"] is not None and request["seconds"] < WORTH_WORKERS
    if few and hasattr(options, "numprocesses") and not is_nested():
        options.numprocesses, options.dist, options.tx = 0, "no", []
    yield


def spare_coverage(options: Any) -> None:
    """An experiment has no use for coverage, and a part of the tests would fail its threshold."""
    request = read_request()
    experiment = request["only"] is not None or request["stop_early"] or PROBED
    if experiment and getattr(options, "cov_source", None) and not is_nested():
        options.no_cov = True


def is_nested() -> bool:
    """Whether a test started this pytest."""
    return "PYTEST_CURRENT_TEST" in os.environ and os.path.exists(os.path.join(FOLDER, "started"))


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: Any) -> None:
    request = read_request()
    if not hasattr(config, "workerinput"):
        try:
            os.close(os.open(os.path.join(FOLDER, "started"), os.O_CREAT | os.O_EXCL))
        except FileExistsError:
            return  # One of the project's tests runs pytest itself.
        config.pluginmanager.register(Recorder(config))
    config.option.maxfail = int(request["stop_early"])
    if request["only"] is not None:
        config.pluginmanager.register(Selector(request["only"]))
    if PROBED:
        config.pluginmanager.register(Announcer())


class Announcer:
    """Tells the probes in the changed code which test is running."""

    @contextlib.contextmanager
    def running(self, name: str) -> Iterator[None]:
        outer = getattr(sys, "evidence_test", "")
        vars(sys)["evidence_test"] = os.environ["EVIDENCE_TEST"] = name
        yield
        vars(sys)["evidence_test"] = os.environ["EVIDENCE_TEST"] = outer

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: Any) -> Iterator[None]:
        with self.running(json.dumps(item.nodeid)):
            yield

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Iterator[None]:
        # A wider fixture serves later tests too.
        with contextlib.nullcontext() if fixturedef.scope == "function" else self.running(""):
            yield


class Selector:
    def __init__(self, only: list[str]) -> None:
        self.order = {nodeid: at for at, nodeid in enumerate(only)}
        self.files = {os.path.basename(nodeid.split("::")[0]) for nodeid in only}
        self.whole = {nodeid for nodeid in only if "::" not in nodeid}
        self.names = {part for nodeid in only for part in nodeid.split("[")[0].split("::")[1:]}

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(self, name: str) -> list[Any] | None:
        # Collecting the rest of a long file can take longer than the chosen tests do.
        return None if self.whole or name in self.names else []

    if hasattr(pytest, "version_tuple"):  # Before pytest 7, this hook had other parameters.

        def pytest_ignore_collect(self, collection_path: Any) -> bool | None:
            name = collection_path.name
            return (name.endswith(".py") and name not in {"__init__.py", *self.files}) or None

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        # An id that is gone may vary between runs, so all rows of its test are run.
        present = {item.nodeid for item in items}
        gone = {name.split("[")[0]: at for name, at in self.order.items() if name not in present}
        places = {}
        for item in items:
            for name in (item.nodeid.split("::")[0], item.nodeid.split("[")[0]):
                if name in gone:
                    places[item.nodeid] = gone[name]
        places.update(self.order)
        items[:] = sorted((i for i in items if i.nodeid in places), key=lambda i: places[i.nodeid])


class Recorder:
    def __init__(self, config: Any) -> None:
        self.root = str(getattr(config, "rootpath", None) or config.rootdir)
        self.start = os.getcwd()
        self.events: list[dict[str, Any]] = []
        self.explained = 0

    def pytest_sessionstart(self, session: Any) -> None:
        self.session = session

    @pytest.hookimpl(trylast=True)
    def pytest_collectreport(self, report: Any) -> None:
        if not report.passed:
            self.pytest_runtest_logreport(report)

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_logreport(self, report: Any) -> None:
        self.explained = self.session.testsfailed
        path = os.path.join(self.root, report.nodeid.split("::")[0])
        place = getattr(report, "location", None)
        line = place[1] + 1 if place and place[1] is not None else None
        message = trace = ""
        if report.failed:
            text = report.longrepr if isinstance(report.longrepr, str) else report.longreprtext
            crash = getattr(report.longrepr, "reprcrash", None)
            errors = re.findall(r"^E +(.*)", text, re.MULTILINE)
            message = crash.message if crash else "\n".join(errors[-1:]) or text
            for name, number in re.findall(r"^(\S.*?):(\d+):", text, re.MULTILINE):
                file = os.path.normpath(os.path.join(self.start, name))
                trace += f'File "{file}", line {number}\n'
                if file == path:
                    line = int(number)
            # A syntax error names its own file, which is in no frame.
            trace += "\n".join(said for said in errors if said.startswith('File "'))
        subtest = None
        with contextlib.suppress(AttributeError):
            values = [f"{key}={value}" for key, value in report.context.kwargs.items()]
            subtest = ", ".join([str(report.context.msg)] * bool(report.context.msg) + values)
        self.events.append(
            {
                "node": report.nodeid,
                "phase": report.when,
                "outcome": report.outcome,
                "expected_to_fail": hasattr(report, "wasxfail"),
                "subtest": subtest,
                "seconds": getattr(report, "duration", 0),
                "path": path,
                "line": line,
                "message": message[:10000],
                "trace": trace[-10000:],
            }
        )

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: Any) -> None:
        stopped = bool(session.shouldstop or session.shouldfail)
        # A plug-in fails the run by adding to this count after the last test.
        failed = session.testsfailed - self.explained
        failed += sum(event["outcome"] == "failed" for event in self.events)
        report = {"events": self.events, "failed": failed, "stopped": stopped}
        with open(os.path.join(FOLDER, "report.json"), "w", encoding="utf-8") as file:
            json.dump(report, file)
