"""The oracle, patches, proofs and the canary."""

import sys

from support import one, paths, python, sh, verdict

PATCH = "--- a/src/a.txt\n+++ b/src/a.txt\n@@ -1 +1 @@\n-a\n+b\n"
CODE = {
    "src/calc.py": "def double(x):\n    return 2 * x\n",
    "tests/test_calc.py": (
        "from calc import double\n\n\ndef test_double():\n    assert double(2) == 4\n\n\n"
        "def test_known():\n    assert double(0) == 1\n"
    ),
    "pytest.ini": "[pytest]\npythonpath = src\n",
}
PYTEST = {"full_proof": [["pytest", "-q"]], "env": {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}}
COMMENT = sh("echo '# note' >> src/calc.py")


def test_the_changed_files_must_be_those_of_the_oracle(project):
    scripts = {
        "right": "echo b > src/a.txt",
        "wrong": "echo c > src/a.txt",
        "idle": "true",
        "extra": "echo b | tee src/a.txt src/z.txt",
    }
    project.change([{"id": k, "command": sh(v)} for k, v in scripts.items()], oracle="oracle")
    project.write({"scenarios/demo/oracle/src/a.txt": "b\n"})
    view = project.run()
    assert {name: paths(one(view, name), "check-failed") for name in scripts} == {
        "right": set(),
        "wrong": {"src/a.txt"},
        "idle": {"src/a.txt"},
        "extra": {"src/z.txt"},
    }


def test_no_op_demands_that_nothing_changes(project):
    project.change(
        [
            {"id": "same_bytes", "command": sh("echo a > src/a.txt")},
            {"id": "other_bytes", "command": sh("echo b > src/a.txt")},
        ],
        no_op=True,
    )
    view = project.run()
    assert verdict(one(view, "same_bytes")) == ("clean",)
    assert verdict(one(view, "other_bytes")) == ("failed", "check-failed")


def test_a_patch_is_a_candidate(project, isolation):
    project.change([{"id": name, "patch": f"{name}.diff"} for name in ("fits", "stale")])
    project.write(
        {
            "scenarios/demo/fits.diff": PATCH,
            "scenarios/demo/stale.diff": PATCH.replace("-a\n", "-other\n"),
        }
    )
    view = project.run(isolation)
    assert (one(view, "fits").outcome, one(view, "fits").writes) == ("clean", ("src/a.txt",))
    assert verdict(one(view, "stale")) == ("error", "patch-failed")


def test_a_command_in_one_string_is_split_but_not_run_by_a_shell(project):
    project.change([{"id": "s"}], command="touch 'src/two words' src/$HOME src/*")
    assert set(one(project.run(), "s").writes) == {"src/two words", "src/$HOME", "src/*"}


def test_a_test_that_breaks_is_a_regression(project, isolation):
    breaks = sh("printf 'def double(x):\\n    return 3 * x\\n' > src/calc.py")
    project.change([{"id": "s"}], CODE, command=breaks, **PYTEST)
    found = one(project.run(isolation), "s")
    assert verdict(found) == ("regression", "proof-broke")
    messages = " ".join(finding.message for finding in found.findings)
    assert "test_double" in messages
    assert "test_known" not in messages


def test_a_test_that_failed_before_is_known_and_the_canary_still_sings(project):
    project.change([{"id": "s"}], CODE, command=COMMENT, **PYTEST)
    view = project.run()
    [known] = one(view, "s").details.tests.known_failures
    assert "test_known" in known
    assert one(view, "control-regression").outcome == "regression"
    assert view.run.status == "passed"


def test_tests_that_never_import_the_change_are_blind_whatever_a_linter_says(project):
    project.change(
        [{"id": "s"}],
        {**CODE, "tests/test_calc.py": "def test_other():\n    assert 1\n"},
        command=COMMENT,
        focused_proof=[sh("! grep -v -e double -e return -e note src/calc.py")],
        **PYTEST,
    )
    view = project.run()
    control = one(view, "control-regression")
    assert (control.passed, view.run.status) == (False, "failed")
    assert "proof-blind" in verdict(control)


def test_without_tests_a_proof_must_notice_a_file_that_does_not_parse(project):
    parses = python("import ast; ast.parse(open('src/calc.py').read())")
    project.change([{"id": "s"}], CODE, "sees", command=COMMENT, full_proof=[parses])
    project.change([{"id": "s"}], CODE, "blind", command=COMMENT, full_proof=[["true"]])
    view = project.run()
    assert one(view, "sees/control-regression").outcome == "regression"
    assert "proof-blind" in verdict(one(view, "blind/control-regression"))
    assert not one(view, "blind/control-regression").passed


def test_a_proof_is_judged_by_its_exit_code_before_and_after(project):
    project.change(
        [
            {"id": "broke", "full_proof": [sh("grep -q a src/a.txt")]},
            {"id": "mended", "full_proof": [sh("grep -q b src/a.txt")]},
            {"id": "never", "full_proof": [["false"]]},
        ],
        command=sh("echo b > src/a.txt"),
    )
    view = project.run()
    assert verdict(one(view, "broke")) == ("regression", "proof-broke")
    assert verdict(one(view, "mended")) == ("clean",)
    assert (one(view, "never").outcome, one(view, "never").passed) == ("failed", False)


def test_a_proof_may_not_change_what_it_judges(project, isolation):
    project.change(
        [{"id": "s"}], command=sh("echo b > src/a.txt"), full_proof=[sh("echo c > src/a.txt")]
    )
    found = one(project.run(isolation), "s")
    assert (found.outcome, paths(found, "proof-wrote")) == ("unsafe", {"src/a.txt"})


def test_only_the_listed_variables_reach_the_candidate(project, monkeypatch, isolation):
    monkeypatch.setenv("PASSED", "passed-value")
    monkeypatch.setenv("PRIVATE", "private-value")
    check = "import os; e = os.environ; assert 'PRIVATE' not in e and e['PASSED'] and e['SET']"
    project.change(
        [{"id": "s"}], command=[sys.executable, "-c", check], env={"SET": "1"}, pass_env=["PASSED"]
    )
    assert verdict(one(project.run(isolation), "s")) == ("clean",)
