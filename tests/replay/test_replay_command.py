import json
import os
import subprocess
import sys

import pytest
from replaying import cohort, finding, fixture, put, replayed
from support import REPOSITORY, python, tree
from typer.testing import CliRunner

from evidence.cli.app import app

OUTSIDE = REPOSITORY.parent / "shared/data/replay"


def invoke(path, *flags):
    return CliRunner().invoke(app, ["replay", str(path), *flags])


@pytest.mark.skipif(not OUTSIDE.is_dir(), reason="codereview-cli's fixtures are not at hand")
@pytest.mark.parametrize(
    ("name", "code", "status", "wanted"),
    [
        ("complete-cohort", 0, "complete", {"sizes": [3], "kept": ["beta"]}),
        ("prior-thread-unresolved", 0, "unresolved", {"pairs": 2, "associations": 1}),
        ("recorded-error", 1, "error", {"sizes": [1, 1]}),
    ],
)
def test_the_fixtures_of_codereview_cli(name, code, status, wanted):
    done, again = invoke(OUTSIDE / f"{name}.json"), invoke(OUTSIDE / f"{name}.json")
    result = json.loads(done.stdout)
    assert (done.exit_code, result["status"], bool(done.stderr)) == (code, status, bool(code))
    assert done.stdout_bytes == again.stdout_bytes
    found = {key: len(result[key]) for key in ("pairs", "associations")}
    found["sizes"] = [len(group["member_ids"]) for group in result["groups"]]
    found["kept"] = [group["representative_id"] for group in result["groups"]]
    assert {key: found[key] for key in wanted} == wanted


@pytest.mark.parametrize(
    "env",
    [
        {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0", "PYTHONHASHSEED": "1"},
        {"PYTHONIOENCODING": "utf-16", "FORCE_COLOR": "1", "PYTHONHASHSEED": "2"},
    ],
)
def test_the_same_bytes_anywhere_and_nothing_written(project, own_home, env):
    document = fixture([finding("a", body="내 é 😀"), finding("b")])
    project.write({"내 f.json": json.dumps(document), "scenarios/x/suite.toml": "broken ["})
    before = tree(project.root), tree(own_home)
    command = [sys.executable, "-m", "evidence", "replay", "내 f.json"]
    done = subprocess.run(command, cwd=project.root, env=os.environ | env, capture_output=True)
    assert (done.returncode, done.stdout) == (0, replayed(document).to_bytes())
    assert (tree(project.root), tree(own_home)) == before


def test_an_error_prints_the_result_and_names_the_pair(project):
    project.write({"f.json": json.dumps(cohort("error"))})
    done = invoke(project.root / "f.json")
    assert (done.exit_code, json.loads(done.stdout)["status"]) == (1, "error")
    assert "`a` and `b`" in done.stderr


@pytest.mark.parametrize(
    ("name", "code", "said"),
    [
        ("absent", 1, "can't be read"),
        (".", 1, "can't be read"),
        ("stale", 2, "is stale"),
        ("huge", 2, "limit of 4 MiB"),
        ("pipe", 2, "a pipe or a device"),
        ("/dev/zero", 2, "a pipe or a device"),
    ],
)
def test_a_refusal_leaves_stdout_empty(project, name, code, said):
    project.write({"stale": json.dumps(put(cohort(), "findings.0.body", "x")), "huge": ""})
    os.truncate(project.root / "huge", 1 << 33)
    os.mkfifo(project.root / "pipe")
    done = invoke(project.root / name)
    assert (done.exit_code, done.stdout) == (code, "")
    assert said in done.stderr
    assert said in json.loads(invoke(project.root / name, "--json").stdout)["error"]["problem"]


def test_it_loads_nothing_that_runs_signs_or_draws(project):
    project.write({"f.json": json.dumps(cohort())})
    code = "import atexit, sys; atexit.register(lambda: print(*sys.modules)); "
    command = [*python(code + "from evidence.cli import main; main()"), "replay", "f.json"]
    done = subprocess.run(command, cwd=project.root, capture_output=True, text=True, check=True)
    loaded = set(done.stdout.splitlines()[1].split())
    rooms = {f"evidence.{room}" for room in ("workspace", "history", "trust", "packet", "runner")}
    assert "evidence.kinds.replay.matcher" in loaded
    assert not loaded & {"rich", "wcmatch", "tree_sitter", *rooms}
