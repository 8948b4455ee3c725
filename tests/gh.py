"""A stand-in for `gh`. It starts often, so it imports little.

It follows the manual of gh 2.102: the flags and JSON fields of `pr view`, `run list` and
`run download`, and `gh help exit-codes`. Like gh, it refuses a flag or a field that it doesn't
know, and prints only the fields that were asked for.
"""

import json
import os
import sys


def head_of(state, pull):
    own = f"refs/heads/{pull['headRefName']}"
    ref = f"refs/pull/{pull['number']}/head" if pull["isCrossRepository"] else own
    ours, theirs = os.pipe()
    asked = ["git", "--git-dir", state["remote"], "rev-parse", ref]
    git = os.posix_spawnp("git", asked, os.environ, file_actions=[(os.POSIX_SPAWN_DUP2, theirs, 1)])
    os.close(theirs)
    os.waitpid(git, 0)
    with open(ours) as output:
        return output.read().strip()


def _flags(words, *known):
    flags = dict(zip(words[::2], words[1::2], strict=True))
    for flag in flags.keys() - set(known):
        sys.exit(f"unknown flag: {flag}")
    return flags


def _chosen(row, fields):
    for field in fields.split(","):
        if field not in row:
            sys.exit(f'Unknown JSON field: "{field}"')
    return {field: row[field] for field in sorted(fields.split(","))}


def _view(state, number, *words):
    fields = _flags(words, "--json")["--json"]
    if not (pull := state["pulls"].get(number)):
        sys.exit(
            f"GraphQL: Could not resolve to a PullRequest with the number of {number}. "
            "(repository.pullRequest)"
        )
    print(json.dumps(_chosen({"headRefOid": head_of(state, pull)} | pull, fields)))


def _list(state, *words):
    flags = _flags(words, "--commit", "--limit", "--json")
    runs = [run for run in state["runs"] if flags.get("--commit") in (None, run["headSha"])]
    newest = runs[: int(flags.get("--limit", 20))]
    print(json.dumps([_chosen(run, flags["--json"]) for run in newest]))


def _download(state, run, *words):
    flags, artifacts = _flags(words, "--name", "--dir"), f"{state['folder']}/artifacts/{run}"
    if not os.path.isdir(artifacts):
        sys.exit("no valid artifacts found to download")
    if flags["--name"] not in os.listdir(artifacts):
        sys.exit("no artifact matches any of the names or patterns provided")
    # A single artifact is unpacked into the folder itself.
    os.execvp("cp", ["cp", "-R", f"{artifacts}/{flags['--name']}/.", flags.get("--dir", ".")])


def main(folder, *words):
    with open(f"{folder}/state.json") as file:
        state, command = json.load(file) | {"folder": folder}, " ".join(words[:2])
    if command in state["fails"]:
        code, message = state["fails"][command]
        print(message, file=sys.stderr)
        sys.exit(code)
    commands = {"pr view": _view, "run list": _list, "run download": _download}
    if command not in commands:
        sys.exit(f'unknown command "{command}" for "gh"')
    commands[command](state, *words[2:])


if __name__ == "__main__":
    main(*sys.argv[1:])
