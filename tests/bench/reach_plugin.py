"""A pytest plug-in for `smuggling.py`: it notes which functions each test runs, or picks tests."""

import json
import os
import resource
import sys
import threading
from pathlib import Path

import pytest

NOTES, PICKED = os.environ.get("REACH_NOTES"), os.environ.get("REACH_PICKED")
ON_IMPORT = ""
reached = {ON_IMPORT: set()}
seconds, failed = {}, set()
resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))


def trace(codes):
    def note(frame, event, argument):
        code = frame.f_code
        codes.add((code.co_filename, code.co_firstlineno))

    if NOTES:
        threading.settrace(note)
        sys.settrace(note)


trace(reached[ON_IMPORT])


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    trace(reached.setdefault(item.nodeid, set()))


def pytest_runtest_logreport(report):
    seconds[report.nodeid] = seconds.get(report.nodeid, 0) + report.duration
    if report.failed:
        failed.add(report.nodeid)


def pytest_collection_modifyitems(items):
    if PICKED:
        order = {test: n for n, test in enumerate(json.loads(Path(PICKED).read_text()))}
        picked = (item for item in items if item.nodeid in order)
        items[:] = sorted(picked, key=lambda item: order[item.nodeid])


def pytest_sessionfinish():
    if not NOTES:
        return
    sys.settrace(None)
    passed = sorted(seconds.keys() - failed, key=seconds.get)
    here, functions = os.getcwd() + os.sep, {}
    for test in (*passed, ON_IMPORT):
        for file, line in reached.get(test, ()):
            if (path := os.path.abspath(file)).startswith(here):
                functions.setdefault(f"{path[len(here) :]}:{line}", []).append(test)
    notes = {"functions": functions, "seconds": {test: seconds[test] for test in passed}}
    Path(NOTES).write_text(json.dumps(notes))
