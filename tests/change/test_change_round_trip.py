"""Random trees and edits go through diff, apply and rollback."""

import os
import shutil
import subprocess
import sys

from hypothesis import HealthCheck, Phase, example, given, settings
from hypothesis import strategies as st
from support import Project, artifact, one, sh, tree, verdict

# Few names, so that the two trees collide: a file becomes a folder, a folder a link.
NAMES = ["a", "b", "c d", "-e", "\u0436", 'q"\t'] + ([] if sys.platform == "darwin" else ["\udcfe"])
LINES = st.lists(st.sampled_from([b"x\n", b"y\r\n", b" \n", b"\xe9", b"\r", b"--- a\n", b"\0"]))
FILES = st.tuples(LINES.map(b"".join), st.sampled_from([0o644, 0o755, 0o600]))
LINKS = st.sampled_from(["a", "b/a", ".", "nowhere"])


def folders(children):
    return st.dictionaries(st.sampled_from(NAMES), children, max_size=4)


NODES = st.recursive(FILES | LINKS, folders, max_leaves=6)
EDITS = folders(st.none() | NODES)


def build(path, node):
    if isinstance(node, dict):
        path.mkdir(parents=True)
        for name, child in node.items():
            build(path / name, child)
    elif isinstance(node, str):
        path.symlink_to(node)
    else:
        path.write_bytes(node[0])
        path.chmod(node[1])


def edited(node, edits):
    if not (isinstance(node, dict) and isinstance(edits, dict)):
        return edits
    merged = node | {name: edited(node.get(name), edit) for name, edit in edits.items()}
    return {name: child for name, child in merged.items() if child is not None}


def carried(root):
    """What a diff can carry: content, link text and the exec bit."""
    return {
        path: (content, bool(mode & 0o100))
        for path, (mode, content) in tree(root).items()
        if content is not None
    }


@settings(
    max_examples=8,
    derandomize=True,
    database=None,
    deadline=None,
    phases=[Phase.explicit, Phase.generate],
    suppress_health_check=list(HealthCheck),
)
@given(cases=st.lists(st.tuples(folders(NODES), EDITS), min_size=3, max_size=3))
@example(
    cases=[
        ({"a": (b"x", 0o644)}, {"a": {"b": (b"x", 0o644)}}),
        ({"a": {"b": (b"x", 0o600)}, "b": {}}, {"a": "b"}),
        ({"a": "b", "b": {"a": {}}}, {"a": {"a": (b"", 0o755)}, "b": None}),
    ]
)
def test_any_edit_is_carried_by_the_diff_and_undone_by_the_rollback(
    tmp_path_factory, isolation, cases
):
    # Several cases share a run, because signing and the controls cost more than a case does.
    work = tmp_path_factory.mktemp("trees")
    project = Project(work / "project")
    scenarios = []
    for index, (before, edits) in enumerate(cases):
        source, after = project.root / f"scenarios/demo/before{index}", work / f"after{index}"
        build(source, {"keep": (b"", 0o644), "src": before})
        build(after, {"keep": (b"", 0o644), "src": edited(before, edits)})
        command = [*sh('rm -rf src; cp -RPp "$0" src'), str(after / "src")]
        scenarios.append({"id": f"s{index}", "source": source.name, "command": command})
    project.suite("demo", scenarios, kind="change", scope=["src", "src/**"])
    untouched = tree(project.root / "scenarios")
    view = project.run(isolation)

    assert tree(project.root / "scenarios") == untouched
    for index in range(len(cases)):
        found = one(view, f"s{index}")
        assert (verdict(found), found.rollback_verified) == (("clean",), True), found.findings
        copy = work / f"copy{index}"
        shutil.copytree(project.root / f"scenarios/demo/before{index}", copy, symlinks=True)
        before, after = carried(copy), carried(work / f"after{index}")
        differing = {path for path, _ in before.items() ^ after.items()}
        assert {os.fsencode(p).decode(errors="backslashreplace") for p in differing} <= {
            os.fsencode(p).decode(errors="backslashreplace") for p in found.writes
        }
        if differing:
            # An inventory holds no empty folders, and git won't put a file where one stands.
            subprocess.run(["find", "src", "-type", "d", "-empty", "-delete"], cwd=copy, check=True)
            diff = artifact(view, found.id, "proposed.diff")
            subprocess.run(["git", "apply", "--whitespace=nowarn", diff], cwd=copy, check=True)
        assert carried(copy) == after
