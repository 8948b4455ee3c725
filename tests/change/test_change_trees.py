"""Awkward trees, through inventory, diff and rollback."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from support import artifact, one, paths, python, sh, tree, verdict

from evidence.tree.inventory import Inventory, inventory_file


def inventory(view, digest):
    return Inventory.parse((view.packet / inventory_file(digest)).read_bytes(), "test").entries


def applied(view, fixture, tmp_path):
    """The fixture after plain `git apply` of the packet's diff."""
    copy = shutil.copytree(fixture, tmp_path / "applied", symlinks=True)
    subprocess.run(["git", "apply", artifact(view, "s", "proposed.diff")], cwd=copy, check=True)
    return copy


def test_links_are_inventoried_as_text_and_never_followed(project, tmp_path, isolation):
    fixture = project.change([{"id": "s"}], command=sh("rm src/folder; ln -s nowhere src/folder"))
    links = {"folder": "..", "dangling": "nothing", "ping": "pong", "pong": "ping"}
    for name, target in links.items():
        (fixture / "src" / name).symlink_to(target)
    view = project.run(isolation)
    found = one(view, "s")
    before = inventory(view, found.inventories["before"])
    assert {path: entry.target for path, entry in before.items()} == {
        "src/a.txt": None,
        **{f"src/{name}": target for name, target in links.items()},
    }
    assert (found.outcome, found.writes) == ("clean", ("src/folder",))
    assert os.readlink(applied(view, fixture, tmp_path) / "src/folder") == "nowhere"
    assert view.run.status == "passed"


def test_a_pipe_and_an_unreadable_file_are_named_and_nothing_hangs(project, isolation):
    project.change(
        [{"id": "s"}],
        command=sh("mkfifo src/pipe; echo x > src/shut; chmod 000 src/shut"),
        full_proof=[sh("cat src/*")],
        timeout=20,
    )
    found = one(project.run(isolation), "s")
    assert (found.outcome, found.rollback_verified) == ("failed", True)
    assert paths(found, "check-failed") == {"src/pipe", "src/shut"}


@pytest.mark.skipif(sys.platform == "darwin", reason="APFS refuses or merges these names")
def test_odd_names_survive_json_diff_and_rollback(project, tmp_path, isolation):
    names = ["\u00f1.txt", "n\u0303.txt", "\udcfe.txt", "two\nlines", "-rf", 'a "b"\\', "\x1b[2J"]
    edit = "import os\nfor n in os.listdir('.'):\n open(n, 'a').write('b'); open(n + '2', 'w')"
    fixture = project.change(
        [{"id": "s"}, {"id": "strays", "scope": ["src/**"]}],
        dict.fromkeys(names, "a"),
        command=python(edit),
        scope=["**"],
    )
    view = project.run(isolation)
    found = one(view, "s")
    assert (verdict(found), found.rollback_verified) == (("clean",), True)
    after = {**dict.fromkeys(names, b"ab"), **{f"{name}2": b"" for name in names}}
    assert set(inventory(view, found.inventories["after"])) == set(after)
    assert {k: v[1] for k, v in tree(applied(view, fixture, tmp_path)).items()} == after
    rows = json.loads(artifact(view, "s", "changes.json").read_bytes().decode())["changes"]
    assert sum("path_b64" in row for row in rows) == 2

    shown = project.evidence("show", "--scenario", "strays", code=None).stdout
    for text in (shown, (view.packet / "report.md").read_text()):
        assert "\x1b" not in text
        assert "two\nlines" not in text
    assert "\\xfe.txt" in shown


def test_changes_without_new_content_are_judged_and_rolled_back(project, isolation):
    changes = {
        "exec_bit": ("chmod +x lib/a", {"lib/a"}),
        "other_mode": ("chmod 600 lib/a", {"lib/a"}),
        "swap": ("mv lib/a t; mv lib/b lib/a; mv t lib/b", {"lib/a", "lib/b"}),
        "empty_folder": ("mkdir lib/empty", {"lib/empty"}),
        "same_size_and_time": ("cp -p lib/a t; echo z > lib/a; touch -r t lib/a; rm t", {"lib/a"}),
    }
    fixture = project.change(
        [{"id": name, "command": sh(script)} for name, (script, _) in changes.items()],
        {"lib/a": "a\n", "lib/b": "b\n", "src/c": ""},
    )
    (fixture / "lib/a").chmod(0o644)
    view = project.run(isolation)
    for name, (_, written) in changes.items():
        found = one(view, name)
        assert paths(found, "out-of-scope-write") == written, name
        assert (found.outcome, found.rollback_verified) == ("out-of-scope", True), name


def test_the_diff_carries_exact_bytes_whatever_git_is_told(project, tmp_path, own_home, isolation):
    contents = {
        "src/unended": b"one\ntwo",
        "src/crlf": b"one\r\ntwo\r\n",
        "src/latin1": "caf\u00e9\n".encode("latin-1"),
        "src/binary": bytes(range(256)),
    }
    edit = f"for n in {list(contents)}:\n d = open(n, 'rb').read(); open(n, 'wb').write(d + d)"
    source = {**contents, ".gitattributes": "* text=auto eol=lf\n"}
    fixture = project.change([{"id": "s"}], source, command=python(edit))
    (own_home / ".gitconfig").write_text("[core]\nautocrlf = true\n[diff]\nnoprefix = true\n")
    view = project.run(isolation)
    (own_home / ".gitconfig").unlink()
    (fixture / ".gitattributes").unlink()

    assert (verdict(one(view, "s")), one(view, "s").rollback_verified) == (("clean",), True)
    copy = applied(view, fixture, tmp_path)
    assert {n: (copy / n).read_bytes() for n in contents} == {n: d + d for n, d in contents.items()}


def test_a_source_edited_during_the_run_is_an_error(project):
    original = project.root / "scenarios/demo/fixture/src/a.txt"
    project.change([{"id": "s"}], command=["sh", "-c", 'echo b > "$0"', str(original)])
    view = project.run()
    assert view.run.status == "error"
    [finding] = [f for f in one(view, "s").findings if f.rule == "source-changed"]
    assert "source changed during the run" in finding.message.lower()


@pytest.mark.parametrize("git", [False, True], ids=["plain", "git"])
def test_packets_inside_the_tree_are_no_part_of_it(project, tmp_path, git, isolation):
    project.write({"src/a.txt": "a\n"})
    project.suite(
        "demo", [{"id": "s"}], kind="change", source="../..", scope=["src/**"], command=["true"]
    )
    if git:
        project.commit()
    (tmp_path / "link").symlink_to(project.root)
    first = project.run(isolation, out_dir=project.root / "out")
    second = project.run(isolation, out_dir=tmp_path / "link/out")
    assert first.run.source.inventory == second.run.source.inventory
    assert first.run.results_digest == second.run.results_digest
    before = inventory(second, one(second, "s").inventories["before"])
    assert set(before) == {"src/a.txt", "scenarios/demo/suite.toml"}
