"""The real command, with too little memory to hold what it must refuse."""

import os
import subprocess

import forking
from support import Project, python

MIB = 1 << 20
_PRELUDE = """
import resource, sys
from evidence.model import limits
from evidence.packet import layout
{lowered}
# macOS takes no such limit.
if sys.platform == "linux":
    resource.setrlimit(resource.RLIMIT_DATA, ({cap}, {cap}))
"""


class Capped(Project):
    def capped(self, *args, mib=None, lowered="", stdin=subprocess.DEVNULL):
        """`lowered` sets a count to one that a test can reach.

        With a cap of its own, `mib`, the command starts afresh, so that it has all of it to use.
        """
        args, prelude = [*map(str, args)], _PRELUDE.format(lowered=lowered, cap=(mib or 256) * MIB)
        if mib is None:
            return forking.run(args, self.root, dict(os.environ), prelude)
        return subprocess.run(
            [*python(f"{prelude}from evidence.cli import main; main()"), *args],
            cwd=self.root,
            stdin=stdin,
            capture_output=True,
            text=True,
            timeout=120,
        )

    def refuses(self, problem, *args, code=2, **options):
        """With the problem, then a mend, and no new packet."""
        before = set(self.root.glob("build/*packet*"))
        done = self.capped(*args, **options)
        assert "Traceback" not in done.stderr and "memory" not in done.stderr, done.stderr
        assert done.returncode == code, done.stdout + done.stderr
        assert problem in " ".join(done.stderr.split()), done.stderr
        assert len(done.stderr.splitlines()) > 1 and len(done.stderr) < 1000
        assert set(self.root.glob("build/*packet*")) == before

    def swell(self, path, size):
        """A sparse tail, which takes no room on disk."""
        with open(self.root / path, "ab") as file:
            file.truncate(size)

    def echo(self, name="s", **keys):
        self.suite(name, [{"id": "a", "command": ["echo", "a"]}], kind="command", **keys)

    def cases(self, text):
        self.suite(
            "s", [], {"cases.json": text}, kind="command", cases="cases.json", command="true"
        )
