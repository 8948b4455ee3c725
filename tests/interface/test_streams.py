"""Output that can't be written gives exit code 3, never a traceback or a verdict."""

import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(not os.path.exists("/dev/full"), reason="there is no /dev/full")


@pytest.fixture
def shell(project):
    project.suite("demo", [{"id": "a", "command": ["echo", "a"]}], kind="command")
    project.run()

    def run(words, **streams):
        command = ["sh", "-c", f'exec "$0" -m evidence {words}', sys.executable]
        return subprocess.run(
            command, cwd=project.root, stderr=subprocess.PIPE, text=True, **streams
        )

    return run


@pytest.mark.parametrize(
    "words",
    ["show --json >/dev/full", "show >&-", "run >&-", "--version >&-", "--help >/dev/full"],
)
def test_lost_output_is_reported(shell, words):
    done = shell(words)
    assert done.returncode == 3
    assert done.stderr.startswith("error: stdout can't be written: ")
    assert len(done.stderr.splitlines()) == 2


@pytest.mark.parametrize(
    "words", ["show nothing 2>/dev/full", "--nonsense 2>&-", "show <&- >&- 2>&-"]
)
def test_a_lost_complaint_exits_3(shell, words):
    assert shell(words).returncode == 3


def test_a_closed_stream_that_is_not_needed_changes_nothing(shell):
    assert shell("run <&- 2>&-").returncode == 0
    done = shell("review <&-")
    assert (done.returncode, "no terminal" in done.stderr) == (2, True)


def test_a_reader_that_hung_up_changes_nothing(shell):
    reader, writer = os.pipe()
    os.close(reader)
    done = shell("show", stdout=writer)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, "")
