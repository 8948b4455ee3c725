"""Which of the three kinds of workspace runs, and what the packet says about it."""

import os
import shutil

import pytest
from support import artifact, one, python, sh, tree, verdict

pytestmark = pytest.mark.parametrize("isolation", ["sandbox"], indirect=True)

EDITS = sh("pwd; echo b > src/a.txt; rm -r src/old; mkdir src/old; echo new > src/old/new.txt")
SOURCE = {"src/a.txt": "a\n", "src/old/deep/b.txt": "b\n"}
OLD = 'case " $* " in *" --overlay-src "*) echo "bwrap: Unknown option --overlay-src" >&2; exit 1;; esac'  # noqa: E501
REFUSED = "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1"


@pytest.fixture
def bubblewrap(tmp_path, monkeypatch):
    """Put a script in front of the real bubblewrap, or with None, take it off PATH."""

    def replace(script):
        folder = tmp_path / "bin"
        folder.mkdir()
        for tool in ("git", "ssh-keygen", "sh", "rm", "mkdir", "true", "dirname"):
            (folder / tool).symlink_to(shutil.which(tool))
        if script:
            (folder / "bwrap").write_text(
                f'#!/bin/sh\n{script}\nexec {shutil.which("bwrap")} "$@"\n'
            )
            (folder / "bwrap").chmod(0o755)
        monkeypatch.setenv("PATH", str(folder))

    return replace


@pytest.mark.parametrize(
    ("script", "mode", "reason"),
    [
        (":", "overlay", "overlay of the source"),
        (OLD, "bound-copy", "older than 0.11"),
        (REFUSED, "copy", "setting up uid map"),
        (None, "copy", "not installed"),
    ],
    ids=["current", "old", "no-namespaces", "absent"],
)
def test_the_best_mode_runs_and_the_packet_says_why(
    project, isolation, bubblewrap, has_overlay, script, mode, reason
):
    if mode == "overlay" and not has_overlay:
        pytest.skip("there is no overlay here")
    source = project.change([{"id": "s"}], SOURCE, command=EDITS)
    before = tree(source)
    bubblewrap(script)
    view = project.run("auto")
    found = one(view, "s")
    assert (view.run.workspace, view.run.status) == (mode, "passed"), found.findings
    assert reason in view.run.isolation_reason
    assert {"src/a.txt", "src/old/deep/b.txt", "src/old/new.txt"} <= set(found.writes)
    assert tree(source) == before
    at_own_path = artifact(view, "s", "candidate.log").read_text() == f"{source}\n"
    warned = any("no sandbox" in line for line in view.run.limitations)
    assert at_own_path == (not warned) == (view.run.isolation == "sandbox") == (mode != "copy")


@pytest.mark.parametrize("script", [REFUSED, None], ids=["no-namespaces", "absent"])
def test_a_contract_that_demands_a_sandbox_refuses_without_one(
    project, isolation, bubblewrap, tmp_path, script
):
    project.change([{"id": "s"}], command=sh(f": > {tmp_path}/ran"))
    project.write({"contracts/default.toml": 'version = 1\nisolation = "sandbox"\n'})
    bubblewrap(script)
    assert "sandbox is demanded" in project.evidence("run", code=3).stderr
    assert not (tmp_path / "ran").exists()
    assert not (project.root / "build/latest").exists()


def test_a_candidate_that_renames_a_folder_gets_a_bound_copy(project, isolation, has_overlay):
    rename = python("import os; os.rename('src/old', 'src/new')")
    project.change([{"id": "s"}], SOURCE, command=rename)
    view = project.run(isolation)
    assert (verdict(one(view, "s")), view.run.workspace) == (("clean",), "bound-copy")
    assert "src/new/deep/b.txt" in one(view, "s").writes
    assert ("renames a folder" in view.run.isolation_reason) == has_overlay


@pytest.mark.skipif(os.getuid() != 0, reason="only root can give a file away")
def test_files_of_another_owner_can_be_changed_in_a_bound_copy(project, isolation):
    source = project.change([{"id": "s"}], SOURCE, command=EDITS)
    os.chown(source / "src/a.txt", 65534, 65534)
    view = project.run(isolation)
    assert (verdict(one(view, "s")), view.run.workspace) == (("clean",), "bound-copy")
    assert "another user" in view.run.isolation_reason
