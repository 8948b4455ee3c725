"""docs/api.md: its example runs, and its tables are the functions as they are."""

import inspect
import re
import subprocess
import sys
from operator import attrgetter
from typing import get_args

import pytest
from manual import blocks
from shops import FIX, with_patch
from support import REPOSITORY

import evidence

PAGE = (REPOSITORY / "docs/api.md").read_text()
EXAMPLE = REPOSITORY / "docs/examples/judge_patch.py"
CALLS = re.findall(r"^\| \[`([\w.]+)\((.*?)\)`\]\S+ \| (.*) \|$", PAGE, re.M)


def judge(project, patch):
    command = [sys.executable, EXAMPLE, patch]
    done = subprocess.run(command, cwd=project.root, capture_output=True, text=True, timeout=300)
    return done.returncode, done.stdout, done.stderr


def test_the_page_shows_the_example():
    assert blocks("docs/api.md", "python") == [EXAMPLE.read_text()]


def test_the_example(project):
    project.write({"notes.txt": "old\n"})
    with_patch(project, FIX | {"notes.txt": "new\n"})
    assert judge(project, "fix.patch") == (1, blocks("docs/api.md", "text")[0], "")

    with_patch(project)
    assert judge(project, "fix.patch") == (0, "passed, review_required\n", "")

    code, _, complaint = judge(project, "missing.patch")
    assert code == 2
    assert "missing.patch" in complaint


def test_every_public_name_is_on_the_page():
    functions = {name.partition(".")[0] for name, _, _ in CALLS}
    assert functions == {name for name in evidence.__all__ if name.islower()}
    assert [name for name in {*evidence.__all__} - functions if f"`{name}`" not in PAGE] == []


@pytest.mark.parametrize(("name", "arguments", "result"), CALLS, ids=[call[0] for call in CALLS])
def test_a_call_is_as_listed(name, arguments, result):
    signature = inspect.signature(attrgetter(name)(evidence))
    bare = [inspect.Parameter(p.name, p.kind) for p in signature.parameters.values()]
    assert f"({arguments})" == str(inspect.Signature(bare))
    returned = next(iter(get_args(signature.return_annotation)), signature.return_annotation)
    assert set(re.findall(r"`([a-z_\d]+)`", result)) <= set(dir(returned))


def test_the_attributes_of_a_packet_exist():
    section = PAGE.partition("## PacketView")[2].partition("\n## ")[0]
    rows = re.findall(r"^\| (`.*?) \| (.*) \|$", section, re.M)
    assert rows
    types = evidence.PacketView.__annotations__
    for names, meaning in rows:
        for name in re.findall(r"`(\w+)`", names):
            held = next(iter(get_args(types[name])), types[name])
            assert set(re.findall(r"`(\w+)`", meaning)) <= set(dir(held))
