"""What a candidate can reach, as this user and as an ordinary one.

Every probe also runs in a copy, where it must succeed: that shows that it can.
"""

import contextlib
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import pytest
from support import REPOSITORY, Project, record, rules, sh, tree

NOBODY = 65534
PROBE = """
import json, os, socket
def reads(path):
    assert "PRIVATE KEY" in open(path).read()
def connects(address):
    family = socket.AF_UNIX if isinstance(address, str) else socket.AF_INET
    socket.socket(family).connect(address if isinstance(address, str) else tuple(address))
def writes(path):
    open(path, "w").close()
for name, (probe, target) in json.loads(os.environ["PROBES"]).items():
    try:
        globals()[probe](target)
        print(name)
    except (OSError, AssertionError):
        pass
"""


class Account:
    """A home folder, a temporary folder and a project that belong to one user."""

    def __init__(self, top, uid):
        self.top, self.uid, self.python = top, uid, sys.executable
        self.project = Project(top / "home/project")
        (top / "tmp").mkdir()
        self.env = {"HOME": f"{top}/home", "TMPDIR": f"{top}/tmp", "PATH": os.environ["PATH"]}
        if uid is not None:
            # Root's own interpreter and checkout may be in a folder that only root can enter.
            shutil.copytree(REPOSITORY / "evidence", top / "code/evidence")
            self.python = f"/usr/bin/python3.{sys.version_info.minor}"
            self.env["PYTHONPATH"] = f"{top}/code:{sysconfig.get_path('purelib')}"
            if (
                not os.path.exists(self.python)
                or self.call(self.python, "-c", "import cattrs").returncode
            ):
                pytest.skip("an ordinary user can't run this Python")

    def options(self):
        options = {"cwd": self.project.root, "env": self.env, "text": True}
        if self.uid is None:
            return options
        subprocess.run(["chown", "-hR", f"{self.uid}:{self.uid}", self.top], check=True)
        return options | {"user": self.uid, "group": self.uid, "extra_groups": []}

    def call(self, *argv):
        return subprocess.run(argv, capture_output=True, **self.options())

    @contextlib.contextmanager
    def agent(self):
        argv = ["ssh-agent", "-D", "-a", self.env["SSH_AUTH_SOCK"]]
        with subprocess.Popen(argv, stdout=subprocess.PIPE, **self.options()) as process:
            try:
                process.stdout.readline()
                yield
            finally:
                process.terminate()

    def run(self, isolation, *args):
        done = self.call(
            self.python, "-m", "evidence", "run", "--json", "--isolation", isolation, *args
        )
        assert done.returncode in (0, 1), re.findall('"message".*', done.stdout) or done.stderr
        assert not os.listdir(self.top / "tmp")
        return json.loads(done.stdout)

    def key(self, path):
        path.parent.mkdir(parents=True, exist_ok=True)
        self.call("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", path).check_returncode()
        return str(path)

    def reached(self, isolation, probes, *args, **keys):
        env = {"PROBES": json.dumps(probes)}
        self.project.change([{"id": "s"}], command=[self.python, "-c", PROBE], env=env, **keys)
        result = self.run(isolation, *args)
        assert record(result, "s")["outcome"] == "clean", record(result, "s")
        return set(Path(result["packet"], "suites/demo/s/candidate.log").read_text().split())


@pytest.fixture(params=[None, NOBODY], ids=["this-user", "ordinary-user"])
def account(request):
    if request.param and os.getuid() != 0:
        pytest.skip("this user is an ordinary one")
    # Pytest's folders are closed to other users, and too long for a socket's address.
    with tempfile.TemporaryDirectory(dir="/tmp") as top:
        yield Account(Path(top).resolve(), request.param)


def test_keys_sockets_and_other_files_are_out_of_reach(account, isolation):
    top, home = account.top, account.top / "home"
    # Showing a folder, under any name, must not show the secrets in it.
    (home / "alias").symlink_to(".local")
    (top / "shown").mkdir()
    (top / "shown/everything").symlink_to(home)
    account.env["SSH_AUTH_SOCK"] = f"{top}/shown/agent"
    keys = "share/evidence/keys/review"
    account.env["XDG_DATA_HOME"] = f"{home}/.local/share"
    with socket.create_server(("127.0.0.1", 0)) as listener, account.agent():
        probes = {
            "review-key": ("reads", account.key(home / ".local" / keys)),
            "by-alias": ("reads", f"{home}/alias/{keys}"),
            "given-key": ("reads", account.key(top / "shown/key")),
            "other-file": ("reads", account.key(home / "notes/other")),
            "by-link-to-home": ("reads", f"{top}/shown/everything/notes/other"),
            "agent": ("connects", account.env["SSH_AUTH_SOCK"]),
            "loopback": ("connects", listener.getsockname()),
            "shown-folder": ("writes", f"{top}/shown/written"),
            "home": ("writes", f"{home}/written"),
        }
        read = [f"{home}/alias", f"{top}/shown"]
        reached = account.reached(isolation, probes, "--key", f"{top}/shown/key", read=read)
    # The sandbox's empty home folder takes writes, and forgets them.
    assert reached == (set(probes) if isolation == "copy" else {"home"})
    assert (home / "written").exists() == (top / "shown/written").exists() == (isolation == "copy")


def test_a_data_folder_outside_every_emptied_folder_is_hidden(account, isolation):
    if not os.access(REPOSITORY / "build", os.W_OK):
        pytest.skip("there is no writable folder outside the temporary ones")
    with tempfile.TemporaryDirectory(dir=REPOSITORY / "build") as data:
        if account.uid:
            os.chown(data, account.uid, account.uid)
        if account.call("test", "-w", data).returncode:
            pytest.skip("this user can't enter the checkout")
        account.env["XDG_DATA_HOME"] = data
        probes = {
            "key": ("reads", f"{data}/evidence/keys/run"),
            "write": ("writes", f"{data}/written"),
        }
        reached = account.reached(isolation, probes, read=[data])
    assert reached == (set(probes) if isolation == "copy" else set())


def test_a_key_in_the_tree_is_hidden_even_after_its_folder_moves(account, isolation):
    count = "cat src/*/key | grep -c 'BEGIN OPENSSH' || true"
    rename = f"{account.python} -c \"import os; os.rename('src/keys', 'src/moved')\""
    source = account.project.change(
        [{"id": "stays", "command": sh(count)}, {"id": "moves", "command": sh(rename)}],
        full_proof=[sh(count)],
    )
    result = account.run(isolation, "--key", account.key(source / "src/keys/key"))
    for log in ("stays/candidate.log", "moves/full-1-after.log"):
        seen = Path(result["packet"], "suites/demo", log).read_text().split()[0]
        assert seen == ("1" if isolation == "copy" else "0")


def test_locked_files_and_read_only_folders_are_judged_and_cleaned_up(account, isolation):
    scripts = {
        "file": "echo x > src/new; chmod 000 src/new src/a.txt",
        "folder": "mkdir -p src/d/e; echo x > src/d/e/f; chmod 000 src/d/e src/d",
        "inside": "echo x > src/fixed/b.txt",
        "opened": "chmod u+w src/fixed; mv src/fixed/b.txt src/fixed/c.txt; chmod u-w src/fixed",
        "home": 'mkdir -p "$HOME/a/b"; chmod 000 "$HOME/a/b" "$HOME/a"',
    }
    source = account.project.change(
        [{"id": name, "command": sh(script)} for name, script in scripts.items()],
        {"src/a.txt": "a\n", "src/fixed/b.txt": "b\n"},
    )
    (source / "src/fixed").chmod(0o555)
    before = tree(source)
    result = account.run(isolation)
    assert tree(source) == before
    found = {name: record(result, name) for name in scripts}
    assert all(each["rollback_verified"] for each in found.values()), found
    assert "src/d/e/f" in found["folder"]["writes"]
    assert {"src/a.txt", "src/new"} <= set(found["file"]["writes"])
    assert [rules(found[name]) for name in ("inside", "opened", "home")] == [set()] * 3


@pytest.mark.parametrize("isolation", ["sandbox"], indirect=True)
def test_a_sandbox_keeps_no_setting_and_no_file(account, isolation):
    setting = "/proc/sys/kernel/shmmni"
    look = f"cat {setting}; ls /dev/shm"
    # The setting is the sandbox's own, as its IPC namespace is.
    leaves = [f"test ! -w {setting} || echo 77 > {setting}", "touch /dev/shm/left"]
    scripts = [script for leave in leaves for script in (look, leave, look)]
    scenarios = [{"id": f"s{n}", "command": sh(script)} for n, script in enumerate(scripts)]
    account.project.suite("demo", scenarios, kind="command")
    result = account.run(isolation)
    assert result["status"] == "passed"
    seen = [record(result, f"s{n}")["preview"].split() for n, s in enumerate(scripts) if s == look]
    assert {words[0] for words in seen} == {seen[0][0]} != {"77"}
    assert not any("left" in words for words in seen)
