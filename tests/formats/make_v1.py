"""Made v1/, from a synthetic project and keys that were then thrown away.

Once format 1 is released, v1/ is never made again: every later release must read it as it is.
"""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import evidence

SUITE = """\
kind = "change"
source = "fixture"
scope = ["greeting.txt"]

[[scenario]]
id = "edit"
command = ["sh", "-c", "echo hello > greeting.txt"]
"""
ROLES = {"runner": "run", "former": "review", "reviewer": "review"}


def make(scratch, to):
    os.environ.update(HOME=str(scratch), XDG_DATA_HOME=str(scratch), PATH="/usr/bin:/bin")
    project = scratch / "project"
    (project / "scenarios/demo/fixture").mkdir(parents=True)
    (project / "scenarios/demo/fixture/greeting.txt").write_text("hi\n")
    (project / "scenarios/demo/suite.toml").write_text(SUITE)
    for name, role in ROLES.items():
        keygen = ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "", "-f", scratch / name]
        subprocess.run(keygen, check=True)
        public = scratch / f"{name}.pub"
        evidence.signers.add(
            f"{name}@example.invalid", role=role, public_key=public, project=project
        )

    view = evidence.run(project=project, key=scratch / "runner", isolation="copy")
    evidence.review(decision="accept", notes="Synthetic.", key=scratch / "former", project=project)
    evidence.promote(key=scratch / "former", project=project)
    evidence.signers.retire("former@example.invalid", key=scratch / "reviewer", project=project)

    shutil.rmtree(to, ignore_errors=True)
    shutil.copytree(view.packet, to / "packet")
    shutil.copytree(project / ".evidence", to / "store")
    shutil.copytree(project / "scenarios", to / "scenarios")
    evidence.archive(to=to / "archive.zip", project=project)
    [head] = evidence.audit(project).heads
    (to / "head").write_text(f"{head}\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        make(Path(folder), Path(__file__).resolve().with_name("v1"))
