"""The steps of docs/architecture.md, followed in a copy of the source."""

import shutil
import subprocess
import sys

from manual import blocks
from support import REPOSITORY, record, rules


def test_a_new_kind_is_run_promoted_and_compared(project, tmp_path_factory):
    source = tmp_path_factory.mktemp("source") / "evidence"
    shutil.copytree(REPOSITORY / "evidence", source)
    (source / "kinds/size").mkdir()
    (source / "kinds/size/__init__.py").touch()
    shutil.copy(REPOSITORY / "docs/examples/size_kind.py", source / "kinds/size/kind.py")
    with (source / "kinds/__init__.py").open("a") as table:
        table.write('KINDS["size"] = Details\n')
    env = {"PYTHONPATH": str(source.parent)}
    [suite] = blocks("docs/architecture.md", "toml")
    project.write({"scenarios/sizes/suite.toml": suite, "scenarios/sizes/bundle.js": "go()\n"})

    assert "4 of 4 controls as expected" in project.evidence("run", env=env).stdout
    assert "unknown kind" in project.evidence("verify", code=1).stderr
    project.evidence("review", "--decision", "accept", env=env)
    project.evidence("promote", env=env)

    project.write({"scenarios/sizes/bundle.js": "go()\n" * 30})
    grown = record(project.json("run", env=env, code=1), "bundle")
    assert rules(grown) == {"worse", "check-failed"}


def test_the_table_of_kinds_loads_nothing_that_runs_candidates():
    code = "import sys, evidence.kinds, evidence.packet.reading; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "evidence.kinds.change.details" in loaded
    running = ("evidence.workspace", "evidence.runner", "evidence.kinds.protocol")
    assert [name for name in loaded if name.startswith(running)] == []
