"""`evidence review` with no --decision, through a real terminal."""

import contextlib
import os
import pty
import select
import shlex
import subprocess
import sys

import pytest
from gating import Repository

import evidence


@pytest.fixture
def repo(tmp_path):
    return Repository(tmp_path / "project").branch("first")


@contextlib.contextmanager
def terminal(repo, code):
    """Yields a function that waits for some words, types a line and returns what was shown."""
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "evidence", "review", "--key", repo.key("first")]
    env = os.environ | {"TERM": "xterm", "LINES": "24", "PAGER": "sed s/^/paged:/"}
    env.pop("MANPAGER", None)
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    process = subprocess.Popen(command, cwd=repo.root, env=env, **streams)

    def answer(prompt, line):
        shown = b""
        while prompt.encode() not in shown:
            assert select.select([ours], [], [], 60)[0], shown.decode()
            shown += os.read(ours, 65536)
        os.write(ours, line.encode() + b"\n")
        return shown.decode()

    try:
        yield answer
        assert process.wait(60) == code
    finally:
        process.kill()
        process.wait()
        os.close(ours)
        os.close(theirs)


def test_accepting_is_typed_out_and_signs_what_was_shown(repo):
    first = repo.propose()
    with terminal(repo, 0) as answer:
        shown = answer("or quit: ", "")
        assert "+new" in shown and "until you decide again" in shown
        answer("or quit: ", "y")
        second = repo.propose(proofs=["true"])
        answer("or quit: ", "accept")
        answer("Notes", "")
    assert evidence.show(first, project=repo.root).review == "accepted"
    assert evidence.show(second, project=repo.root).review == "review_required"


def test_an_answer_that_changed_is_shown_before_the_question(repo, tmp_path):
    said, signed = tmp_path / "answer.txt", {"key": repo.key("runner")}
    repo.suite("ask", [{"id": "a", "command": ["cat", str(said)]}], kind="command")
    said.write_text("before\n")
    repo.decide(repo.run(**signed).packet)
    evidence.promote(key=repo.key("first"), project=repo.root)
    said.write_text("after\n")
    repo.run(**signed)
    with terminal(repo, 1) as answer:
        shown = answer("or quit: ", "quit")
    assert "-before" in shown and "+after" in shown


def test_a_failed_packet_asks_for_waivers_and_notes(repo):
    repo.write({"a.txt": "line\n" * 50})
    repo.propose(scope=["b.txt"])
    with terminal(repo, 0) as answer:
        shown = answer("or quit: ", "accept")
        assert "paged:" in shown and "out-of-scope-write" in shown
        answer("Waive which", "nothing")
        assert "matches no record" in answer("Waive which", "try/*")
        answer("Why is it", "")
        answer("Why is it", "meant")
    [made] = evidence.show(project=repo.root).decisions
    assert (made.decision, made.waived, made.notes) == ("accept", ("try/try",), "meant")


def test_the_change_from_the_baseline_is_shown_and_quitting_records_nothing(repo):
    repo.change([{"id": "one", "command": ["sh", "-c", "echo b > src/a.txt"]}])
    repo.decide(repo.run(key=repo.key("runner")).packet)
    evidence.promote(project=repo.root, key=repo.key("first"))
    repo.change([{"id": "one", "command": ["true"]}])
    repo.run(key=repo.key("runner"))
    with terminal(repo, 1) as answer:
        assert "demo/one: files_changed 1 → 0" in answer("or quit: ", "quit")
    assert evidence.show(project=repo.root).decisions == ()


def test_without_a_terminal_it_prints_a_command_that_works(repo):
    repo.propose(scope=["b.txt"])
    said = repo.evidence("review", "--key", repo.key("first"), code=2).stderr
    [line] = [line for line in said.splitlines() if "--decision accept" in line]
    assert "placeholder" in repo.evidence(*shlex.split(line)[1:], code=2).stderr
    assert evidence.show(project=repo.root).decisions == ()
    repo.evidence(*shlex.split(line.replace("WHY", "Meant."))[1:])
    assert evidence.show(project=repo.root).review == "accepted"
