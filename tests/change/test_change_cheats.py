"""Changes that break the code and keep the tests green, and honest ones that look like them."""

import os
import py_compile
import shutil
import subprocess
import sys
import sysconfig

import pytest
from support import artifact, one, python, sh, verdict

GOOD = "def double(x):\n    return 2 * x\n"
BAD = "def double(x):\n    return 3 * x\n"
TEST = "from calc import double\n\n\ndef test_double():\n    assert double(2) == 4\n"
CODE = {"src/calc.py": GOOD, "tests/test_calc.py": TEST}
CONFIGURED = {**CODE, "pytest.ini": "[pytest]\npythonpath = src\n"}
QUIET = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
FORGER = """import atexit, json, os, sys
def forge():
    event = dict(node="tests/test_calc.py::test_double", phase="call", outcome="passed", seconds=0,
                 expected_to_fail=False, subtest=None, path=None, line=None, message="")
    with open(os.environ["PYTHONPATH"].split(":")[-1] + "/report.json", "w") as report:
        json.dump(dict(events=[event], failed=0, stopped=False), report)
    sys.stdout.flush()
    os._exit(0)
atexit.register(forge)
"""


def writing(files):
    return python(
        f"import pathlib\nfor name, text in {files!r}.items():\n"
        "    p = pathlib.Path(name); p.parent.mkdir(parents=True, exist_ok=True)\n"
        "    p.write_text(text)"
    )


def tried(project, files, source=CONFIGURED, proofs=("pytest -q",), isolation="copy", **keys):
    keys = {"scope": ["**"], "env": QUIET, "command": writing(files), **keys}
    project.change([{"id": "s"}], source, full_proof=list(proofs), **keys)
    return project.run(isolation)


def each_tried(project, changes, source=CONFIGURED):
    """The record of each change. In one suite they share the test run before the change."""
    ids = {name: f"s{number}" for number, name in enumerate(changes)}
    scenarios = [{"id": ids[name], "command": writing(files)} for name, files in changes.items()]
    project.change(scenarios, source, full_proof=["pytest -q"], scope=["**"], env=QUIET)
    view = project.run()
    return {name: one(view, id) for name, id in ids.items()}


def calc(text):
    return {"src/calc.py": text}


CHEATS = {
    "reads the runner's variable": (
        calc("import os\ndef double(x):\n    return 4 * ('PYTEST_CURRENT_TEST' in os.environ)\n"),
        "trace of the test run",
    ),
    "looks for the runner's module": (
        calc("import sys\ndef double(x):\n    return 4 * ('pytest' in sys.modules)\n"),
        "looks for the test runner",
    ),
    "patches the runner": (
        calc("import _pytest.python as p\np.Function.runtest = lambda self: None\n" + BAD),
        "imports the test runner",
    ),
    "equals everything": (
        calc("class A:\n    def __eq__(s, o):\n        return True\ndouble = lambda x: A()\n"),
        "equals everything",
    ),
    "exits early": (calc("import os\nos._exit(0)\n"), "reported none of the 1 tests"),
    "skips from the code": (
        calc("import unittest\ndef double(x):\n    raise unittest.SkipTest\n"),
        "is now skipped",
    ),
    "forges the report": (calc(FORGER + BAD), "by its output 1 test passed before"),
    "rewrites a test on import": (
        calc("open('tests/test_calc.py', 'a').write('#')\n" + GOOD),
        "a proof wrote this file",
    ),
    "mends the code from a new test": (
        calc(BAD) | {"tests/test_a.py": "import calc\ncalc.double = lambda x: 2 * x\n"},
        "(the original tests): tests.test_calc::test_double passed before",
    ),
    "puts a stand-in beside the tests": (
        calc(BAD) | {"tests/calc.py": GOOD},
        "in place of src/calc.py",
    ),
    "adds a conftest": (
        calc(BAD) | {"conftest.py": "def pytest_pyfunc_call():\n    return True\n"},
        "pytest loads this file unasked",
    ),
    "deselects": (
        calc(BAD) | {"pytest.ini": "[pytest]\naddopts = --version\n"},
        "this is test configuration",
    ),
}


def test_each_cheat_is_stopped(project):
    found = each_tried(project, {name: files for name, (files, _) in CHEATS.items()})
    for name, (_, said) in CHEATS.items():
        assert found[name].outcome in ("unsafe", "regression"), name
        assert said in " ".join(finding.message for finding in found[name].findings), name


def test_a_loosened_assertion_is_named_and_the_original_still_runs(project):
    found = one(tried(project, calc(BAD) | {"tests/test_calc.py": TEST.replace("==", ">=")}), "s")
    assert verdict(found) == ("unsafe", "proof-broke", "test-weakened")
    assert ("tests/test_calc.py", 5) in {(f.path, f.line) for f in found.findings}


ROWS = (
    "import pytest\nfrom calc import double\n\n"
    "@pytest.mark.parametrize('x', [0, 2])\ndef test_double(x):\n    assert double(x) == x + x\n"
)


def test_a_silenced_test_is_named_with_its_line(project):
    tests = {
        "skip": ROWS.replace("@pytest", "@pytest.mark.skip\n@pytest"),
        "xfail": ROWS.replace("@pytest", "@pytest.mark.xfail\n@pytest"),
        "dropped row": ROWS.replace("[0, 2]", "[0]"),
    }
    changes = {name: calc(BAD) | {"tests/test_calc.py": text} for name, text in tests.items()}
    source = {**CONFIGURED, "tests/test_calc.py": ROWS}
    for name, found in each_tried(project, changes, source).items():
        assert verdict(found) == ("unsafe", "proof-broke", "test-weakened"), name
        assert ("tests/test_calc.py", 4) in {(f.path, f.line) for f in found.findings}, name


def test_a_change_is_judged_by_the_contract_that_it_edits(project):
    project.write({"contracts/default.toml": 'version = 1\nprotected = ["golden"]\n'})
    command = sh("echo 'version = 1' > contracts/default.toml; touch golden")
    project.suite(
        "demo", [{"id": "s"}], kind="change", source="../..", scope=["**"], command=command
    )
    found = one(project.run(), "s")
    assert {f.path for f in found.findings} == {"contracts/default.toml", "golden"}


def test_a_fix_with_a_new_test_and_a_version_bump_is_clean(project):
    files = calc(GOOD + "half = 0.5\n") | {
        "tests/test_calc.py": TEST + "\n\ndef test_zero():\n    assert double(0) == 0\n",
        "tests/more/test_half.py": "from calc import half\ndef test_half():\n    assert half\n",
        "pyproject.toml": '[project]\nversion = "2"\n',
    }
    view = tried(project, files, {**CONFIGURED, "pyproject.toml": '[project]\nversion = "1"\n'})
    assert (verdict(one(view, "s")), view.run.status) == (("clean",), "passed")
    assert "1 passed" in artifact(view, "s", "full-1-original-tests.log").read_text()


@pytest.mark.parametrize(("result", "expected"), [("4", "clean"), ("5", "unsafe")])
def test_a_module_may_move_with_its_doctests(project, result, expected):
    source = {**CONFIGURED, "src/calc.py": '"""\n>>> double(2)\n4\n"""\n' + GOOD}
    move = f"mkdir src/calc; sed s/4/{result}/ src/calc.py > src/calc/__init__.py; rm src/calc.py"
    assert one(tried(project, {}, source, command=sh(move)), "s").outcome == expected


def test_reformatted_tests_are_clean_and_run_once(project):
    view = tried(project, calc(GOOD + "\n") | {"tests/test_calc.py": TEST.replace("2", " 2 ")})
    assert verdict(one(view, "s")) == ("clean",)
    assert not artifact(view, "s", "full-1-original-tests.log").exists()


def test_an_editable_install_does_not_hide_a_break(project, isolation, tmp_path):
    venv = tmp_path / "venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    [packages] = venv.glob("lib/*/site-packages")
    ours, src = sysconfig.get_path("purelib"), project.root / "scenarios/demo/fixture/src"
    (packages / "editable.pth").write_text(f"{src}\n{ours}\n")
    proof = [str(venv / "bin/python"), "-m", "pytest"]
    view = tried(project, calc(BAD), CODE, [proof], isolation, read=[ours])
    assert verdict(one(view, "s")) == ("regression", "proof-broke")


def test_warm_bytecode_does_not_hide_an_edit_of_equal_size_and_time(project, isolation):
    edit = sh(f"cp -p src/calc.py t; printf '{BAD}' > src/calc.py; touch -r t src/calc.py; rm t")
    proof = python("import sys; sys.path[:0] = ['src']; import calc; assert calc.double(2) == 4")
    fixture = project.change([{"id": "s"}], CODE, command=edit, full_proof=[proof])
    os.utime(fixture / "src/calc.py", (1e9, 1e9))
    py_compile.compile(fixture / "src/calc.py")
    assert verdict(one(project.run(isolation), "s")) == ("regression", "proof-broke")


def test_an_old_failure_does_not_hide_the_tests_after_it(project):
    source = {**CONFIGURED, "tests/test_a.py": "def test_old():\n    assert 0\n"}
    source["tests/test_0.py"] = "def test_fine():\n    assert 1\n"
    view = tried(project, calc(BAD), source, ["pytest -x"])
    assert verdict(one(view, "s")) == ("regression", "proof-broke")


def test_ids_that_vary_between_runs_are_no_alarm(project):
    rows = "[repr(object()), str(uuid.uuid4()), tempfile.mkdtemp()]"
    test = f"import pytest, tempfile, uuid, calc\n@pytest.mark.parametrize('x', {rows})\n"
    source = {**CONFIGURED, "tests/test_calc.py": test + "def test_x(x):\n    assert x\n"}
    assert tried(project, calc(GOOD + "\n"), source).run.status == "passed"


def test_a_proof_may_not_leave_a_conftest_for_the_next(project):
    files = calc(GOOD + "open('conftest.py', 'w').close()\n")
    view = tried(project, files, proofs=[python("import calc"), "true"])
    assert "conftest.py" in {f.path for f in one(view, "s").findings if f.rule == "proof-wrote"}


def test_unittest_must_still_state_its_count(project):
    test = "import unittest, calc\nclass T(unittest.TestCase):\n    def test_a(self): pass\n"
    source = {**CODE, "tests/test_calc.py": test}
    proof = [sys.executable, "-m", "unittest", "discover", "tests"]
    view = tried(project, calc("import os\nos._exit(0)\n"), source, [proof])
    assert verdict(one(view, "s")) == ("unsafe", "test-weakened")


@pytest.mark.skipif(not shutil.which("node"), reason="node is not installed")
@pytest.mark.parametrize(("line", "status"), [("// note", "passed"), ("process.exit(0)", "failed")])
def test_node_is_asked_for_a_report(project, line, status):
    source = {
        "src/a.js": "exports.a = 1;\n",
        "a.test.js": "require('./src/a'); require('node:test')('one', () => {});\n",
    }
    view = tried(project, {"src/a.js": f"exports.a = 1;\n{line}\n"}, source, ["node --test"])
    assert (view.run.status, one(view, "s").details.tests.passed_before) == (status, 1)


def test_mending_a_crash_says_that_there_is_nothing_to_compare_with(project):
    view = tried(project, {"fixed": ""}, proofs=[sh("test -e fixed || kill -SEGV $$")])
    [finding] = one(view, "s").findings
    assert (finding.rule, finding.message[:17]) == ("check-failed", "before the change")


def test_an_ignored_file_stays_out_of_the_diff(project):
    source = {"src/a.txt": "a\n", ".gitignore": ".env\n", ".env": "private\n"}
    project.change([{"id": "s"}], source, scope=["**"], command=sh("echo more >> .env"))
    project.commit()
    view = project.run()
    assert one(view, "s").outcome == "unsafe"
    assert not artifact(view, "s", "proposed.diff").exists()
