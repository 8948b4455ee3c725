"""The real command, with too little memory to hold what it must refuse."""

import resource
import subprocess
import sys

from support import Project

MIB = 1 << 20
_START = """
from evidence.model import limits
from evidence.packet import layout
{lowered}
from evidence.cli import main
main()
"""


class Capped(Project):
    def capped(self, *args, mib=256, lowered="", stdin=subprocess.DEVNULL):
        """`lowered` sets a count to one that a test can reach."""
        return subprocess.run(
            [sys.executable, "-c", _START.format(lowered=lowered), *map(str, args)],
            cwd=self.root,
            stdin=stdin,
            capture_output=True,
            text=True,
            timeout=120,
            # macOS takes no such limit.
            preexec_fn=(lambda: _cap(mib * MIB)) if sys.platform == "linux" else None,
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


def _cap(size):
    resource.setrlimit(resource.RLIMIT_DATA, (size, size))
