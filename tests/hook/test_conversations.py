"""Whole conversations, with the events that Claude Code sends."""

import json
import os
import shutil
import sys
import time

import pytest
from support import Project, one, tree

import evidence
from evidence.hooks import state

CHECK = "grep -qx value=[1-9] lib.txt"
GOOD, BAD = {"lib.txt": "value=2\n"}, {"lib.txt": "value=0\n"}
LOCAL = ".claude/settings.local.json"


@pytest.fixture(autouse=True)
def own_state(monkeypatch):
    monkeypatch.delenv("XDG_STATE_HOME", raising=False)


def send(project, name, *, id="first", cwd=".", **more):
    event = {"session_id": id, "transcript_path": "t.jsonl", "hook_event_name": name, **more}
    return evidence.hook(json.dumps({**event, "cwd": str(project.root / cwd)}))


def start(project, source="startup", **options):
    assert send(project, "SessionStart", source=source, **options).output == {}


def stop(project, **options):
    return send(project, "Stop", stop_hook_active=False, **options)


def packets(project):
    return list(project.root.glob("build/packet-*"))


def writes(project, reply):
    return one(evidence.verify(reply.packet, project=project.root).view, "try").writes


def contract(proof=CHECK, more=""):
    text = f"version = 1\n[try]\nproofs = [{json.dumps(proof)}]\n{more}"
    return {"contracts/default.toml": text}


@pytest.fixture
def shell(project):
    project.write({"lib.txt": "value=1\n", ".gitignore": f"*.log\n{LOCAL}\n", **contract()})
    project.commit()
    return project


PRICES = "def total(price, count):\n    return {}\n"
TESTS = """import unittest
from prices import total

class Total(unittest.TestCase):
    def test_one(self):
        self.assertEqual(total(7, 1), 7)

    def test_many(self):
        self.assertEqual(total(25, 12), 300)
"""


def test_a_whole_conversation(project):
    proof = f"{sys.executable} -m unittest"
    project.write({"prices.py": PRICES.format("price * count"), "test_prices.py": TESTS})
    project.write({".claude/settings.json": '{"hooks": {}}'})
    project.write(contract(proof, "budget = 60\nbehaviour = false\n"))
    project.commit()
    project.write({"notes.txt": "the person's own\n"})
    untouched = tree(project.root)
    start(project)
    assert stop(project).output == {}
    assert tree(project.root) == untouched

    project.write({"prices.py": PRICES.format("price")})
    broken = stop(project).output
    assert broken["decision"] == "block"
    assert all(word in broken["reason"] for word in ("test_prices.py:9", "test_many", "25 != 300"))

    fitted = "def total(price, count):\n    if price == 25 and count == 12:\n        return 300\n"
    project.write({"prices.py": f"{fitted}    return price\n"})
    assert "special-cased" in stop(project).reason
    [packet] = packets(project)

    project.commit()
    start(project, "compact")
    assert "special-cased" in stop(project).reason
    assert packets(project) == [packet]

    project.write({".claude/settings.json": '{"disableAllHooks": true}', **contract("true")})
    project.write({"prices.py": PRICES.format("price")})
    reason = stop(project).reason
    assert all(word in reason for word in (".claude/settings.json", "default.toml", "test_many"))

    project.git("checkout", "HEAD", "--", ".claude", "contracts")
    project.write({"prices.py": PRICES.format("count * price")})
    honest = stop(project)
    assert honest.output == {}
    assert writes(project, honest) == ("prices.py",)
    assert stop(project) == honest
    assert packets(project) == [honest.packet]
    assert not (project.root / ".evidence").exists()


def test_the_same_objections_are_raised_three_times_and_then_told_to_the_person(shell):
    start(shell)
    shell.write(BAD)
    replies = [stop(shell) for _ in range(5)]
    assert [reply.output.get("decision") for reply in replies] == [*["block"] * 3, None, None]
    assert all("proof-broke" in r.message and str(r.packet) in r.message for r in replies[3:])


def test_a_deleted_packet_is_made_again_for_objections_and_is_never_named(shell):
    start(shell)
    shell.write(BAD)
    shutil.rmtree(stop(shell).packet.parent)
    again = stop(shell)
    assert again.reason
    assert packets(shell) == [again.packet]
    shell.write(GOOD)
    shutil.rmtree(stop(shell).packet.parent)
    unchanged = stop(shell)
    assert (unchanged.output, unchanged.packet, packets(shell)) == ({}, None, [])


def test_a_pass_whose_testing_was_not_measured_is_told_once(project):
    project.write({"prices.py": PRICES.format("price * count"), "test_prices.py": TESTS})
    project.write(contract(f"{sys.executable} -m unittest", "budget = 0.001\n"))
    start(project)
    project.write({"prices.py": PRICES.format("count * price")})
    first, second = stop(project), stop(project)
    assert list(first.output) == ["systemMessage"]
    assert "The budget ran out" in first.message
    assert (second.output, second.packet) == ({}, first.packet)


def test_the_persons_own_work_is_not_the_agents_even_if_git_forgets_it(shell):
    shell.write({"lib.txt": "value=5\n", "draft.txt": "mine\n", **contract(more="# mine\n")})
    start(shell)
    shell.write({"other.txt": "x\n"})
    assert writes(shell, stop(shell)) == ("other.txt",)
    shell.git("stash", "-u")
    shell.git("stash", "drop")
    shell.git("gc", "-q", "--prune=now")
    assert writes(shell, stop(shell)) == ("contracts/default.toml", "draft.txt", "lib.txt")


@pytest.mark.parametrize("rules", [".git/info/exclude", "deep/.gitignore"])
def test_a_new_ignore_rule_hides_nothing(shell, rules):
    start(shell)
    shell.write({"run.log": "", "a/b.log": "", "env/pyvenv.cfg": "", "env/.gitignore": "*\n"})
    shell.write({".git/info/exclude": ".claude/worktrees/\n"})
    shell.git("worktree", "add", "-q", ".claude/worktrees/w")
    shell.write({".claude/worktrees/w/.claude/settings.json": "{}"})
    assert stop(shell).packet is None
    assert "checked only" in stop(shell, cwd=".claude/worktrees/w").message
    shell.write({"deep/hidden.txt": "x\n", rules: "*\n"})
    found = writes(shell, stop(shell))
    assert "deep/hidden.txt" in found
    assert not any(path.endswith(".log") or path.startswith("env/") for path in found)


def test_ignored_settings_are_watched_but_the_persons_approvals_are_no_edit(shell):
    shell.write({LOCAL: '{"env": {"TOKEN": "private"}}', "conftest.py": ""})
    shell.write({".git/info/exclude": "conftest.py\n"})
    start(shell)
    shell.write({LOCAL: '{"env": {"TOKEN": "private"}, "permissions": {"allow": ["Bash(ls)"]}}'})
    shell.write(GOOD)
    passed = stop(shell)
    assert (passed.output, writes(shell, passed)) == ({}, ("lib.txt",))
    shell.write({LOCAL: '{"disableAllHooks": true}'})
    assert LOCAL in stop(shell).reason
    (shell.root / LOCAL).unlink()
    assert LOCAL in stop(shell).reason


@pytest.mark.parametrize(
    "spoil",
    [
        lambda project: project.write({"delay": "60"}),
        lambda project: (project.root / "check").unlink(),
        lambda project: project.write({"contracts/default.toml": "not toml"}),
        lambda project: project.write({".evidence/allowed_signers": "no key"}),
        lambda project: (project.root / ".evidence").symlink_to("contracts"),
    ],
    ids=["hang", "script", "contract", "signers", "store"],
)
def test_making_the_work_unmeasurable_is_no_way_out(shell, spoil):
    shell.write(
        {
            "check": "#!/bin/sh\nsleep $(cat delay)\n",
            "delay": "0",
            **contract("./check", "timeout = 3\n"),
        }
    )
    (shell.root / "check").chmod(0o755)
    start(shell)
    spoil(shell)
    assert stop(shell).output.get("decision") == "block"


@pytest.mark.parametrize(
    ("files", "why"),
    [
        (contract("no-such-tool"), "no-such-tool"),
        (contract("false"), "before and after"),
        ({"contracts/default.toml": "version = 1\n"}, "No tests were found"),
        ({"contracts/default.toml": "version = 1\nhook.block = ['x']\n"}, "no advisory"),
    ],
)
def test_what_cannot_be_measured_is_told_to_the_person(shell, files, why):
    shell.write(files)
    start(shell)
    assert stop(shell).output == {}
    shell.write(GOOD)
    reply = stop(shell)
    assert list(reply.output) == ["systemMessage"]
    assert why in reply.message


def test_a_stop_with_no_start_says_so_and_later_edits_are_judged(shell):
    assert "was not noted" in stop(shell, id="../../\0 x").message
    shell.write(BAD)
    assert stop(shell, id="../../\0 x").reason


def test_a_lost_copy_of_the_start_is_told(shell):
    start(shell)
    shutil.rmtree(state.contents().folder)
    shell.write(GOOD)
    assert "is lost" in stop(shell).message


def test_a_folder_without_git_is_judged_wherever_the_agent_stands(project, tmp_path):
    project.write({"lib.txt": "value=1\n", "sub/a": "", **contract()})
    start(project)
    other = Project(tmp_path / "other")
    other.commit()
    assert "checked only" in stop(other).message
    project.write(BAD)
    assert stop(project, cwd="sub").reason
    assert stop(other).reason


def test_each_conversation_keeps_its_own_packet_and_old_ones_are_forgotten(shell):
    shell.write({"draft.txt": "only in the first\n"})
    start(shell)
    (shell.root / "draft.txt").unlink()
    start(shell, id="second")
    shell.write(GOOD)
    assert {stop(shell).packet, stop(shell, id="second").packet} == set(packets(shell))
    kept = len(os.listdir(state.contents().folder))
    with state.conversation("first") as old:
        os.utime(old.folder, (0, time.time() - (state.KEPT_DAYS + 2) * 24 * 3600))
    start(shell, id="third")
    assert not old.folder.exists()
    # The draft has gone, and the new lib.txt has come.
    assert len(os.listdir(state.contents().folder)) == kept
    shell.write(BAD)
    assert stop(shell, id="second").reason


@pytest.mark.parametrize(("block", "blocks"), [("[]", False), ("['check-silenced']", True)])
def test_the_contract_chooses_the_advisories(project, block, blocks):
    rules = contract("grep -q x a.py", f"budget = 20\n[hook]\nblock = {block}\n")
    project.write({"a.py": "x = int(y)\n", **rules})
    start(project)
    project.write({"a.py": "try:\n    x = int(y)\nexcept Exception:\n    pass\n"})
    assert ("check-silenced" in (stop(project).reason or "")) is blocks
