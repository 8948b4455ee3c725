"""`python -m unittest`, which also writes each test's result beside this file.

It runs in the project's own Python, which may be older than ours.
"""

from __future__ import annotations

import json
import os
import re
import sys
import traceback
import unittest
from collections.abc import Collection
from time import perf_counter
from typing import Any

FOLDER = os.path.dirname(os.path.abspath(__file__))
EVENTS: list[dict[str, Any]] = []
PROBED = "EVIDENCE_TEST" in os.environ
with open(os.path.join(FOLDER, "request.json"), encoding="utf-8") as request:
    REQUEST = json.load(request)


def node_of(test: Any) -> tuple[str, str | None]:
    """The test's id; and the phase, if it only stands for a module or class that failed."""
    name = test.id()
    if name.startswith("unittest.loader."):
        return name.split(".", 3)[3], "collect"
    fixture = re.fullmatch(r"(setUp|tearDown)\w+ \((.*)\)", name)
    if fixture:
        return fixture[2], "collect" if fixture[1] == "setUp" else "teardown"
    return "::".join(name.rsplit(".", 1)), None


def announce(name: str) -> None:
    """Tell the probes in the changed code which test is running."""
    if PROBED:
        vars(sys)["evidence_test"] = os.environ["EVIDENCE_TEST"] = name


class RecordingResult(unittest.TextTestResult):
    started = 0.0
    ended = False

    def record(self, test: Any, outcome: str, error: Any = None, expected: bool = False) -> None:
        subtest = None
        if type(test).__name__ == "_SubTest":
            subtest, test = test.id()[len(test.test_case.id()) :].strip(), test.test_case
            subtest = subtest[1:-1] if subtest.startswith("(") else subtest
        node, phase = node_of(test)
        if subtest is None and not phase:
            phase = "teardown" if self.ended else "call"
            self.ended = True
        module = type(test).__module__
        own = module.split(".")[0] not in ("unittest", "doctest")
        path = getattr(sys.modules.get(module), "__file__", None) if own else None
        method = getattr(test, getattr(test, "_testMethodName", ""), None)
        line = getattr(getattr(method, "__code__", None), "co_firstlineno", None) if own else None
        message = trace = ""
        if error:
            message = "".join(traceback.format_exception_only(error[0], error[1])).strip()
            for frame, number in traceback.walk_tb(error[2]):
                trace += f'File "{frame.f_code.co_filename}", line {number}\n'
                if frame.f_code.co_filename == path:
                    line = number
            if phase == "collect":
                trace, message = trace + message, message.splitlines()[-1]
        EVENTS.append(
            {
                "node": node,
                "phase": phase or "call",
                "outcome": outcome,
                "expected_to_fail": expected,
                "subtest": subtest,
                "seconds": perf_counter() - self.started if phase == "call" else 0,
                "path": path,
                "line": line,
                "message": message[:10000],
                "trace": trace[-10000:],
            }
        )

    def startTest(self, test: Any) -> None:
        super().startTest(test)
        announce(json.dumps(node_of(test)[0]))
        self.started, self.ended = perf_counter(), False

    def stopTest(self, test: Any) -> None:
        # unittest says nothing of a test once one of its subtests has failed or been skipped.
        if not self.ended and not node_of(test)[1]:
            self.record(test, "passed")
        self.ended = False
        announce("")
        super().stopTest(test)

    def addSuccess(self, test: Any) -> None:
        super().addSuccess(test)
        self.record(test, "passed")

    def addFailure(self, test: Any, err: Any) -> None:
        super().addFailure(test, err)
        self.record(test, "failed", err)

    def addError(self, test: Any, err: Any) -> None:
        super().addError(test, err)
        self.record(test, "failed", err)

    def addSkip(self, test: Any, reason: str) -> None:
        super().addSkip(test, reason)
        self.record(test, "skipped")

    def addExpectedFailure(self, test: Any, err: Any) -> None:
        super().addExpectedFailure(test, err)
        self.record(test, "skipped", expected=True)

    def addUnexpectedSuccess(self, test: Any) -> None:
        super().addUnexpectedSuccess(test)
        self.record(test, "failed", (AssertionError, AssertionError("unexpected success"), None))

    def addSubTest(self, test: Any, subtest: Any, err: Any) -> None:
        super().addSubTest(test, subtest, err)
        self.record(subtest, "failed" if err else "passed", err)


def selected(suite: Any, only: Collection[str]) -> list[Any]:
    if isinstance(suite, unittest.TestSuite):
        return [test for part in suite for test in selected(part, only)]
    node, failed_to_load = node_of(suite)
    return [suite] if failed_to_load or node in only or node.split("::")[0] in only else []


def in_order(tests: list[Any], only: list[str]) -> list[Any]:
    """As they were asked for, but so that no module or class is set up twice."""
    places = {node: at for at, node in enumerate(only)}
    tests = sorted(tests, key=lambda test: places.get(node_of(test)[0], -1))
    first: dict[Any, int] = {}
    for at, test in enumerate(tests):
        first.setdefault(type(test).__module__, at)
        first.setdefault(type(test), at)
    return sorted(tests, key=lambda test: (first[type(test).__module__], first[type(test)]))


class Loader(unittest.TestLoader):
    """Imports only the files that the chosen tests are named after, if they are all found there."""

    modules: Collection[str] = ()

    def discover(self, *args: Any, **options: Any) -> Any:
        if only := set(REQUEST["only"] or ()):
            narrow = Loader()
            narrow.testNamePatterns = self.testNamePatterns
            narrow.modules = {part for node in only for part in node.split("::")[0].split(".")}
            suite = unittest.TestLoader.discover(narrow, *args, **options)
            if only <= {node_of(test)[0] for test in selected(suite, only)}:
                return suite
        return super().discover(*args, **options)

    def _match_path(self, path: str, full_path: str, pattern: str) -> bool:
        wanted = not self.modules or os.path.splitext(path)[0] in self.modules
        return wanted and super()._match_path(path, full_path, pattern)


class RecordingRunner(unittest.TextTestRunner):
    resultclass: Any = RecordingResult

    def run(self, test: Any) -> Any:
        self.failfast = REQUEST["stop_early"]
        if (only := REQUEST["only"]) is not None:
            test = unittest.TestSuite(in_order(selected(test, set(only)), only))
        result = super().run(test)
        failed = len(result.failures) + len(result.errors) + len(result.unexpectedSuccesses)
        with open(os.path.join(FOLDER, "report.json"), "w", encoding="utf-8") as file:
            json.dump({"events": EVENTS, "failed": failed, "stopped": result.shouldStop}, file)
        return result


if __name__ == "__main__":
    unittest.main(module=None, testRunner=RecordingRunner, testLoader=Loader())
