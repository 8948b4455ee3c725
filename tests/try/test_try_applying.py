"""From a packet to an applied change: `show --diff` and `verify --tree`."""

import io
import os
import re
import subprocess
import sys

import pytest
from support import sh
from trying import FILES, PATCH, attempt

import evidence
from evidence.report.screen import Screen


def shell(project, script):
    path = f"{os.path.dirname(sys.executable)}{os.pathsep}{os.environ['PATH']}"
    env = {**os.environ, "PATH": path, "FORCE_COLOR": ""}
    done = subprocess.run(sh(script), cwd=project.root, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def test_a_reordered_diff_applies_from_the_git_root(project):
    inner = {**FILES, ".evidence/.gitattributes": "", "was": "file\n"}
    project.write({f"sub é/{name}": text for name, text in inner.items()})
    project.commit()
    script = (
        "printf '\\0\\377' > a.bin; chmod +x notes.txt; echo x > 'z \"é\".txt'; touch empty.txt; "
        "printf '++ b/x\\r\\n' >> src/a.txt; rm -r was src/deep; echo > src/deep; "
        "mkdir was; echo > was/x.toml"
    )
    attempt(project.root / "sub é", script, scope=["[!z]*", "*/**"])
    done = shell(project, "(cd sub*; FORCE_COLOR=1 evidence show --diff) | tee ../d | git apply")
    assert "not accepted" in done.stderr
    headers = re.findall(r"^diff --git .*", (project.root.parent / "d").read_text(), re.M)
    assert ["/z " in headers[0], "x.toml" in headers[1], "a.bin" in headers[2]] == [True] * 3
    assert evidence.verify(project=project.root / "sub é", tree=project.root / "sub é").tree


def test_a_terminal_gets_no_control_character():
    screen = Screen()
    screen.file = io.StringIO()
    screen.git_diff(PATCH.encode() + b"+\x1b[2J\r\xff\xe2\x80\xae\n")
    assert screen.file.getvalue() == PATCH + "+\\x1b[2J\\r\\xff\\u202e\n"


def test_several_diffs_need_a_scenario_and_a_run_vouches_for_the_project(project):
    project.change([{"id": name, "command": sh(f"echo {name} > src/a.txt")} for name in "xy"])
    project.run()
    assert "demo/x, demo/y" in project.evidence("show", "--diff", code=2).stderr
    chosen = project.evidence("show", "--diff", "--scenario", "y").stdout
    assert "+++ b/scenarios/demo/fixture/src/a.txt\n@@ -1 +1 @@\n-a\n+y\n" in chosen
    assert evidence.verify(project=project.root, tree=project.root).tree


def test_verify_names_every_departure(project):
    root = project.root
    project.write({**FILES, ".gitignore": "*.gen\n"})
    project.commit()
    script = "echo 3 >> src/a.txt; echo 1 > src/x.gen"
    attempt(root, script)
    with pytest.raises(evidence.Refused, match="not applied"):
        evidence.verify(project=root, tree=root)
    shell(project, script)
    assert evidence.verify(project=root, tree=root).tree == root
    shell(project, "chmod +x notes.txt; rm src/deep/b.txt; touch new; echo 2 > src/x.gen")
    with pytest.raises(evidence.Refused) as refusal:
        evidence.verify(project=root, tree=root)
    assert refusal.value.problem.splitlines()[1:] == [
        "extra: new",
        "changed: notes.txt",
        "missing: src/deep/b.txt",
        "changed: src/x.gen",
    ]


def test_a_change_that_never_ran_vouches_for_no_tree(project):
    project.write(FILES)
    attempt(project.root, command=["no-such-tool"])
    with pytest.raises(evidence.Refused, match="no after state"):
        evidence.verify(project=project.root, tree=project.root)
