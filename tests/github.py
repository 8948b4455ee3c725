"""Pull requests and workflow runs over a bare repository, for the stand-in in gh.py."""

import json
import os
import shlex
import shutil
import sys
from pathlib import Path

import gh

REPOSITORY = "team/project"


class GitHub:
    """Pull requests and runs, for commands that are given `env`."""

    def __init__(self, folder, remote):
        self.folder = Path(folder)
        self.state = {"remote": str(remote), "pulls": {}, "runs": [], "fails": {}}
        program = self.folder / "bin/gh"
        program.parent.mkdir(parents=True)
        command = shlex.join([sys.executable, "-IS", gh.__file__, str(self.folder)])
        program.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        program.chmod(0o755)
        self.env = {"PATH": f"{program.parent}{os.pathsep}{os.environ['PATH']}"}
        self._save()

    def open(self, number, branch, author="author", base="main", **fields):
        """Open a pull request, or change one. Its head follows the branch on the remote."""
        self.state["pulls"][str(number)] = {
            "number": number,
            "title": f"Work on {branch}",
            "url": f"https://github.invalid/{REPOSITORY}/pull/{number}",
            "state": "OPEN",
            "author": {"login": author},
            "headRefName": branch,
            "baseRefName": base,
            "isCrossRepository": False,
            "headRepository": {"name": "project"},
            "headRepositoryOwner": {"login": "team"},
        } | fields
        self._save()

    def run(self, number, artifacts=(), status="completed", commit=None):
        """Record a run on a pull request's head, with a copy of each artifact's folder."""
        id = 1000 + len(self.state["runs"])
        for name, folder in dict(artifacts).items():
            # An upload follows links, and keeps no modes.
            target = self.folder / "artifacts" / str(id) / name
            shutil.copytree(folder, target, copy_function=shutil.copyfile)
        head = commit or gh.head_of(self.state, self.state["pulls"][str(number)])
        self.state["runs"].insert(0, {"databaseId": id, "status": status, "headSha": head})
        self.state["runs"][0]["createdAt"] = f"{1030 + id}-01-01T00:00:00Z"
        self._save()
        return self.folder / "artifacts" / str(id)

    def fail(self, command, code, message):
        """Make a command, such as `run download`, fail from now on."""
        self.state["fails"][command] = code, message
        self._save()

    def _save(self):
        (self.folder / "state.json").write_text(json.dumps(self.state))
