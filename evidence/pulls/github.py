"""What GitHub says of a pull request and its workflow runs, through the `gh` command."""

import json
import os
import subprocess
from pathlib import Path
from typing import TypeVar

import cattrs
from attrs import fields_dict, frozen

from evidence.model.errors import CouldNotMeasure, InvalidInput, Refused

ARTIFACT = "packet"
_NEEDS_LOGIN = 4
_NO_ARTIFACT = ("no artifact", "no valid artifact")
T = TypeVar("T")


# The fields of these classes have the names that `gh --json` gives them.
@frozen(kw_only=True)
class PullRequest:
    number: int
    headRefName: str
    headRefOid: str
    baseRefName: str
    state: str = "OPEN"
    title: str = ""
    url: str = ""
    isCrossRepository: bool = False

    @property
    def repository(self) -> str:
        """OWNER/NAME of the repository that it would be merged into."""
        return "/".join(self.url.split("/")[-4:-2])


@frozen
class _Owner:
    login: str


@frozen
class _Repository:
    name: str


@frozen
class _Fork:
    headRepositoryOwner: _Owner | None
    headRepository: _Repository | None


@frozen
class WorkflowRun:
    databaseId: int
    status: str = "completed"
    createdAt: str = ""


@frozen
class GitHub:
    """The repository that `gh` finds from this folder."""

    folder: Path

    def pull_request(self, number: int) -> PullRequest:
        """An open pull request."""
        found = self._json(PullRequest, PullRequest, "pr", "view", str(number))
        if found.state != "OPEN":
            raise Refused(
                f"Pull request {number} is {found.state.lower()}.", "Name one that is open."
            )
        return found

    def fork_of(self, number: int) -> str | None:
        """OWNER/NAME of the repository that holds its branch. None if that was deleted."""
        fork = self._json(_Fork, _Fork, "pr", "view", str(number))
        owner, repository = fork.headRepositoryOwner, fork.headRepository
        return f"{owner.login}/{repository.name}" if owner and repository else None

    def runs(self, commit: str) -> list[WorkflowRun]:
        """The runs of any workflow on a commit, newest first."""
        wanted = ("run", "list", "--commit", commit, "--limit", "100")
        runs = self._json(list[WorkflowRun], WorkflowRun, *wanted)
        return sorted(runs, key=lambda run: (run.createdAt, run.databaseId), reverse=True)

    def download(self, run: WorkflowRun, folder: Path) -> bool:
        """Unpack a run's packet artifact. False if it has none, or that has expired."""
        args = ("run", "download", str(run.databaseId), "--name", ARTIFACT, "--dir", str(folder))
        done = self._gh(*args)
        # gh exits with 1 for any failure, and an older run must not stand in for a lost connection.
        if done.returncode and not any(words in done.stderr.lower() for words in _NO_ARTIFACT):
            raise _failure(args, done)
        return not done.returncode

    def _json(self, shape: type[T], row: type, *args: str) -> T:
        done = self._gh(*args, "--json", ",".join(fields_dict(row)))
        if done.returncode:
            raise _failure(args, done)
        try:
            return cattrs.structure(json.loads(done.stdout), shape)
        except (ValueError, TypeError, cattrs.BaseValidationError):
            raise CouldNotMeasure(
                f"`gh {args[0]} {args[1]}` did not print the JSON that was asked for.",
                "Upgrade gh, and check that no script of that name is ahead of it on PATH.",
            ) from None

    def _gh(self, *args: str) -> subprocess.CompletedProcess[str]:
        # Either of these would have gh colour its JSON.
        env = {k: v for k, v in os.environ.items() if k not in ("GH_FORCE_TTY", "CLICOLOR_FORCE")}
        try:
            return subprocess.run(
                ["gh", *args],
                cwd=self.folder,
                env=env,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
            )
        except FileNotFoundError:
            raise CouldNotMeasure(
                "--pr needs gh, GitHub's command, and it was not found.",
                "Install it and run `gh auth login`, or download the packet and name its folder.",
            ) from None


def _failure(
    args: tuple[str, ...], done: subprocess.CompletedProcess[str]
) -> CouldNotMeasure | InvalidInput:
    said = done.stderr.strip()
    if done.returncode == _NEEDS_LOGIN:
        return CouldNotMeasure("gh is not logged in.", "Run `gh auth login`, or set GH_TOKEN.")
    if "Could not resolve to a PullRequest" in said:
        return InvalidInput(
            f"There is no pull request {args[2]}.", "`gh pr list` shows those that are open."
        )
    return CouldNotMeasure(
        f"`gh {' '.join(args[:3])}` failed: {said}",
        "Check `gh auth status` and `gh repo set-default --view`, and try again.",
    )
