"""pytest and unittest, really run."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from attrs import evolve
from support import one, sh, verdict

from evidence.testrunners.protocol import Ended, Request, UnreadableReport
from evidence.testrunners.python import Pytest
from evidence.testrunners.wrappers import unwrap

CLASSES = """import unittest
class T(unittest.TestCase):
    def test_fails(self):
        self.assertEqual(1 + 2, 4)
    def test_passes(self): pass
    def test_rows(self):
        for n in (1, 2):
            with self.subTest(n=n):
                self.assertEqual(n, 1)
    @unittest.skip("no")
    def test_skipped(self): pass
    @unittest.expectedFailure
    def test_todo(self): assert 0
    def test_twice(self):
        self.addCleanup(int, "a")
        assert 0
"""
FIXTURES = """import pytest
@pytest.fixture
def leaky():
    yield
    raise OSError
def test_both(leaky): assert 0
def test_teardown(leaky): pass
def test_setup(missing): pass
def test_subtests(subtests):
    with subtests.test("a"): assert 0
"""
EXPECTED = {
    "test_a.T::test_fails": "failed",
    "test_a.T::test_passes": "passed",
    "test_a.T::test_rows [n=1]": "passed",
    "test_a.T::test_rows [n=2]": "failed",
    "test_a.T::test_skipped": "skipped",
    "test_a.T::test_todo": "skipped",
    "test_a.T::test_twice": "failed",
}


def run(root, *words, **wanted):
    found = unwrap([sys.executable, "-m", *words], lambda path: None)
    folder = Path(tempfile.mkdtemp(dir=root, prefix="."))
    request = Request(argv=found.argv, folder=str(folder), **wanted)
    plan = found.runner.plan(request)
    for name, text in plan.files.items():
        (folder / name).write_text(text)
    env = {"PATH": os.defpath, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", **plan.env}
    argv = found.wrap(plan.argv, plan.env)
    done = subprocess.run(argv, cwd=root, env=env, capture_output=True, text=True)
    files = {"report.json": (folder / "report.json").read_bytes()}
    ended = Ended(exit_code=done.returncode, stdout=done.stdout, stderr=done.stderr, files=files)
    return found.runner.read(request, ended)


def statuses(reading):
    return {result.id: result.status for result in reading.results}


@pytest.mark.parametrize("words", [("unittest", "-f"), ("pytest", "-x")])
def test_each_test_is_reported_and_can_be_chosen(tmp_path, words):
    (tmp_path / "test_a.py").write_text(CLASSES)
    reading = run(tmp_path, *words)
    assert statuses(reading) == EXPECTED
    assert reading.errors == ["the teardown of test_a.T::test_twice fails"]
    first = reading.results[0]
    assert (Path(first.path).name, first.line) == ("test_a.py", 4)
    assert first.message == "AssertionError: 3 != 4"
    chosen = [r for r in reading.results if r.id.endswith(("passes", "[n=2]", "twice"))]
    early = run(tmp_path, *words, only=chosen, stop_early=True)
    assert list(statuses(early)) == list(EXPECTED)[1:4]


@pytest.mark.parametrize("runner", ["unittest", "pytest"])
def test_chosen_tests_run_in_their_order_and_other_files_are_not_loaded(tmp_path, runner):
    (tmp_path / "test_a.py").write_text(CLASSES)
    found = {result.id: result for result in run(tmp_path, runner).results}
    (tmp_path / "test_b.py").write_text("open('loaded', 'w').close()\n")
    order = ["test_a.T::test_passes", "test_a.T::test_fails"]
    assert list(statuses(run(tmp_path, runner, only=[found[name] for name in order]))) == order
    assert not (tmp_path / "loaded").exists()


def test_unittest_finds_a_chosen_test_that_another_file_imports(tmp_path):
    (tmp_path / "shared.py").write_text(CLASSES)
    (tmp_path / "test_a.py").write_text("from shared import T\n")
    chosen = run(tmp_path, "unittest").results[1]
    assert statuses(run(tmp_path, "unittest", only=[chosen])) == {chosen.id: "passed"}


def test_pytest_reports_from_its_workers(tmp_path):
    (tmp_path / "test_b.py").write_text(FIXTURES)
    reading = run(tmp_path, "pytest", "-p", "xdist", "-n", "1")
    assert statuses(reading) == {
        "test_b::test_both": "failed",
        "test_b::test_teardown": "error",
        "test_b::test_setup": "error",
        "test_b::test_subtests [a]": "failed",
    }
    assert reading.errors == ["the teardown of test_b::test_both fails"]


def test_unittest_names_what_it_could_not_load_or_set_up(tmp_path):
    (tmp_path / "test_a.py").write_text("import missing\n")
    fixture = (
        "class {0}(unittest.TestCase):\n    def test(self): pass\n    {0}Class = lambda: 1/0\n"
    )
    text = "import unittest\n" + fixture.format("setUp") + fixture.format("tearDown")
    (tmp_path / "test_b.py").write_text(text)
    reading = run(tmp_path, "unittest")
    expected = {"test_a": "error", "test_b.setUp": "error", "test_b.tearDown::test": "passed"}
    assert statuses(reading) == expected
    assert reading.errors == ["the teardown of test_b.tearDown fails"]


def ended(*outcomes, failed=0):
    event = {"node": "a.py::t", "phase": "call", "expected_to_fail": False, "subtest": None}
    event |= {"seconds": 0, "path": None, "line": None, "message": ""}
    events = [event | {"outcome": outcome} for outcome in outcomes]
    report = json.dumps({"events": events, "failed": failed, "stopped": False})
    return Ended(exit_code=0, stdout="", stderr="", files={"report.json": report.encode()})


def test_the_last_rerun_decides_and_a_plug_in_may_fail_the_run():
    request = Request(argv=("pytest",), folder="")
    assert statuses(Pytest().read(request, ended("rerun", "passed"))) == {"a::t": "passed"}
    assert "plug-in" in Pytest().read(request, ended("rerun", "failed", failed=2)).errors[0]


@pytest.mark.parametrize(
    "spoiled", [{"stdout": "1 failed in 0.1s\n"}, {"files": {"report.json": b'{"events": [1'}}]
)
def test_a_report_that_is_cut_off_or_contradicted_is_refused(spoiled):
    with pytest.raises(UnreadableReport):
        Pytest().read(Request(argv=("pytest",), folder=""), evolve(ended("passed"), **spoiled))


def test_new_failures_show_beside_a_known_subtest_in_a_long_output(project, monkeypatch):
    monkeypatch.setenv("TOKEN", "hunter22")
    test = """import os, unittest, calc
class T(unittest.TestCase):
    def test_rows(self):
        print("." * 600_000)
        for n in range(5):
            with self.subTest(n=n):
                assert n and calc.good(n), f"{n} {os.environ['TOKEN']}"
"""
    project.change(
        [{"id": "s"}],
        {"src/calc.py": "good = lambda n: True\n", "test_a.py": test},
        command=sh("echo 'good = lambda n: n < 2' > src/calc.py"),
        full_proof=[["env", "--", "PYTHONPATH=src", sys.executable, "-m", "unittest"]],
        pass_env=["TOKEN"],
    )
    found = one(project.run(), "s")
    assert verdict(found) == ("regression", "proof-broke")
    assert [(f.path, f.line, f.message.rpartition(": ")[2]) for f in found.findings] == [
        ("test_a.py", 7, f"{n} [TOKEN]") for n in (2, 3, 4)
    ]
    assert found.details.tests.known_failures == ("test_a.T::test_rows [n=0]",)
