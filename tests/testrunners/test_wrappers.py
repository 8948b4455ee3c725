"""Finding a runner inside its wrappers, and putting the command together again."""

import json
import shlex

import pytest

from evidence.testrunners.protocol import Request
from evidence.testrunners.wrappers import unwrap

SCRIPTS = {
    "test": "pytest -q",
    "all": "lint && npm run test",
    "then": "pytest && lint",
    "twice": "pytest a && pytest b",
    "own": "PYTHONPATH=src pytest",
    "loop": "npm run loop",
}


def found(command):
    return unwrap(shlex.split(command), {"package.json": json.dumps({"scripts": SCRIPTS})}.get)


def planned(command):
    inner = found(command)
    keys = {"editable": inner.editable, "env": inner.env, "fixed": inner.fixed}
    plan = inner.runner.plan(Request(argv=inner.argv, folder="/f", **keys))
    return inner.wrap(plan.argv, plan.env), plan.env


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("env -- python -m pytest", "env -- python -m pytest + "),
        ("uv run --with pytest -- pytest -- a", "uv run --with pytest -- pytest + -- a"),
        ("poetry run .venv/bin/pytest", "poetry run .venv/bin/pytest +"),
        ("timeout -k 1 60 python3.12 -W error -m pytest", None),
        ("python -m coverage run --source pytest -m pytest", None),
        ("coverage run -m unittest -v", "coverage run -m evidence_unittest -v"),
        ("env PYTHONPATH=a pytest", "env PYTHONPATH=a PYTHONPATH=a:/f pytest +"),
        ("sh -c 'cd a && pytest t/*.py; b'", "sh -c 'cd a && pytest t/*.py +; b'"),
        ("npm test", "npm test -- +"),
        ("npm run -s test -- -k a", None),
        ("npm run all", "npm run all -- -- +"),
        ("yarn test", None),
        ("pnpm run test", None),
        ("npm run then", "npm run then"),
        ("python -I -m pytest", "python -I -m pytest --junitxml=/f/junit.xml --maxfail=0"),
        ("npm run own", "npm run own -- --junitxml=/f/junit.xml --maxfail=0"),
    ],
)
def test_the_options_go_to_the_runner(command, expected):
    expected = (expected or f"{command} +").replace("+", "-p evidence_pytest")
    assert [word for word in planned(command)[0] if word != "PYTHONPATH=/f"] == shlex.split(
        expected
    )


def test_the_environment_carries_what_the_command_cannot():
    assert planned("npm run then")[1]["PYTEST_ADDOPTS"] == "-p evidence_pytest"


def test_the_shell_still_expands_a_variable_that_is_added_to():
    script = planned("""sh -c 'PYTHONPATH="$PWD/a" pytest'""")[0][2]
    assert """PYTHONPATH=''"$PWD/a":/f pytest""" in script


@pytest.mark.parametrize(
    "command",
    [
        "ruff check pytest",
        "python pytest",
        "python",
        "env",
        "npm",
        "npm run twice",
        "npm run loop",
        "npm run missing",
        "npm test --workspaces",
        "sh -c 'pytest | tee log'",
        "sh -c 'pytest \"a'",
        "sh -c 'lint\npytest'",
    ],
)
def test_other_commands_are_left_alone(command):
    assert found(command) is None
