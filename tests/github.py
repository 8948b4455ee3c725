"""A stand-in for `gh`, over a bare repository.

It follows the manual of gh 2.102: the flags and JSON fields of `pr view`, `run list` and
`run download`, and `gh help exit-codes`. Like gh, it refuses a flag or a field that it doesn't
know, and prints only the fields that were asked for.
"""

import argparse
import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

REPOSITORY = "team/project"


class GitHub:
    """Pull requests and runs, for commands that are given `env`."""

    def __init__(self, folder, remote):
        self.folder = Path(folder)
        self.state = {"remote": str(remote), "pulls": {}, "runs": [], "fails": {}}
        program = self.folder / "bin/gh"
        program.parent.mkdir(parents=True)
        command = shlex.join([sys.executable, "-IS", __file__, str(self.folder)])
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
        head = commit or _head(self.state, self.state["pulls"][str(number)])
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


def _head(state, pull):
    own = f"refs/heads/{pull['headRefName']}"
    ref = f"refs/pull/{pull['number']}/head" if pull["isCrossRepository"] else own
    asked = ["git", "--git-dir", state["remote"], "rev-parse", ref]
    return subprocess.check_output(asked, text=True).strip()


def _chosen(row, fields):
    for field in fields.split(","):
        if field not in row:
            sys.exit(f'Unknown JSON field: "{field}"')
    return {field: row[field] for field in sorted(fields.split(","))}


def _view(folder, state, parser):
    parser.add_argument("number")
    parser.add_argument("--json", required=True)
    args = parser.parse_args()
    if not (pull := state["pulls"].get(args.number)):
        sys.exit(
            f"GraphQL: Could not resolve to a PullRequest with the number of {args.number}. "
            "(repository.pullRequest)"
        )
    print(json.dumps(_chosen({"headRefOid": _head(state, pull)} | pull, args.json)))


def _list(folder, state, parser):
    parser.add_argument("-c", "--commit")
    parser.add_argument("-L", "--limit", type=int, default=20)
    parser.add_argument("--json", required=True)
    args = parser.parse_args()
    runs = [run for run in state["runs"] if args.commit in (None, run["headSha"])]
    print(json.dumps([_chosen(run, args.json) for run in runs[: args.limit]]))


def _download(folder, state, parser):
    parser.add_argument("run")
    parser.add_argument("-n", "--name", required=True)
    parser.add_argument("-D", "--dir", default=".")
    args = parser.parse_args()
    artifacts = folder / "artifacts" / args.run
    if not artifacts.is_dir():
        sys.exit("no valid artifacts found to download")
    if not (artifacts / args.name).is_dir():
        sys.exit("no artifact matches any of the names or patterns provided")
    # A single artifact is unpacked into the folder itself.
    shutil.copytree(artifacts / args.name, args.dir, dirs_exist_ok=True)


class _Parser(argparse.ArgumentParser):
    def error(self, message):
        sys.exit(message)


def main():
    folder, command = Path(sys.argv[1]), " ".join(sys.argv[2:4])
    del sys.argv[1:4]
    state = json.loads((folder / "state.json").read_text())
    if command in state["fails"]:
        code, message = state["fails"][command]
        print(message, file=sys.stderr)
        sys.exit(code)
    commands = {"pr view": _view, "run list": _list, "run download": _download}
    if command not in commands:
        sys.exit(f'unknown command "{command}" for "gh"')
    commands[command](folder, state, _Parser(allow_abbrev=False))


if __name__ == "__main__":
    main()
