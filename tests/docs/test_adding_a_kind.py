"""The steps of docs/architecture.md, followed in a copy of the source."""

import shutil

from manual import blocks
from support import REPOSITORY, record, rules


def test_a_new_kind_is_run_promoted_and_compared(project, tmp_path_factory):
    source = tmp_path_factory.mktemp("source") / "evidence"
    shutil.copytree(REPOSITORY / "evidence", source)
    shutil.copy(REPOSITORY / "docs/examples/size_kind.py", source / "kinds/size.py")
    for file, line in [
        ("kinds/__init__.py", 'KINDS += ("size",)'),
        ("model/details.py", 'DETAILS["size"] = Details'),
    ]:
        (source / file).write_text(f"{(source / file).read_text()}{line}\n")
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
