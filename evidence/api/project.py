"""Finding the project, and its contract."""

import os
from pathlib import Path

from attrs import frozen

from evidence.api.arguments import StrPath
from evidence.model import limits
from evidence.model.contract import DEFAULT_CONTRACT, Contract, parse_contract
from evidence.model.errors import InvalidInput
from evidence.packet.git import git, git_root, git_value, try_git
from evidence.packet.layout import LATEST
from evidence.packet.listing import OUTPUT_MARK

CONTRACT = "contracts/default.toml"


@frozen
class ContractFile:
    path: str | None
    """From the project root. None for the built-in default."""
    data: bytes
    rules: Contract


@frozen
class Project:
    root: Path

    @classmethod
    def find(cls, start: StrPath | None = None) -> "Project":
        here = Path(start or ".").resolve()
        if not here.is_dir():
            raise InvalidInput(f"{start} is not a folder.", "Name the project's folder.")
        for folder in (here, *here.parents):
            if (folder / ".evidence").is_dir() or any(folder.glob("scenarios/*/suite.toml")):
                return cls(folder)
        return cls(git_root(here) or here)

    @property
    def store(self) -> Path:
        return self.root / ".evidence"

    @property
    def out_dir(self) -> Path:
        """`build/`, unless packets could not be kept out of git's sight there."""
        build = self.root / "build"
        ignore, latest = build / ".gitignore", build / LATEST
        taken = (build.exists() and not build.is_dir()) or (
            latest.exists() and not latest.is_symlink()
        )
        if not taken and ignore.is_file():
            ours = ignore.read_bytes().startswith(OUTPUT_MARK.encode())
            taken = not ours and try_git(build, "check-ignore", "-q", LATEST).returncode == 1
        return self.store / "build" if taken else build

    def suite_files(self) -> dict[str, Path]:
        return {path.parent.name: path for path in sorted(self.root.glob("scenarios/*/suite.toml"))}

    def contract(self, chosen: StrPath | None = None) -> ContractFile:
        path = Path(chosen).resolve() if chosen else self.root / CONTRACT
        if path.is_file():
            name = os.path.relpath(path, self.root)
            data = limits.CONTRACT.read(path, name)
            return ContractFile(name, data, parse_contract(data, name))
        if chosen:
            raise InvalidInput(f"There is no contract at {chosen}.", "Check the path.")
        return built_in()

    def commit(self, revision: str) -> str:
        if git_root(self.root) is None:
            raise InvalidInput(
                f"--base needs git, and {self.root} is in no repository.", "Leave it out."
            )
        wanted = ("rev-parse", "--verify", "--quiet", "--end-of-options")
        named = git_value(self.root, *wanted, revision)
        commit = named and git_value(self.root, *wanted, f"{named}^{{commit}}")
        if commit and commit.isalnum():
            return commit
        shallow = git_value(self.root, "rev-parse", "--is-shallow-repository") == "true"
        raise InvalidInput(
            f"`{revision}` is not a commit of this repository.",
            "The clone is shallow: fetch that commit, or run `git fetch --unshallow`."
            if shallow
            else "Name one branch, tag or commit, and fetch it if it is a remote's.",
        )

    def file_at(self, commit: str, path: str) -> bytes | None:
        """A file of the project as it was committed. None if there was none."""
        if not (listed := git(self.root, "ls-tree", "--long", commit, "--", path)):
            return None
        # Only rules are read this way, and a contract is the largest of them.
        if (size := listed.split()[3]).isdigit():
            limits.CONTRACT.check(int(size), f"{path} at {commit[:12]}")
        return git(self.root, "cat-file", "blob", f"{commit}:./{path}")

    def contract_at(self, commit: str) -> ContractFile:
        data = self.file_at(commit, CONTRACT)
        if data is None:
            return built_in()
        return ContractFile(CONTRACT, data, parse_contract(data, f"{CONTRACT} at {commit[:12]}"))


def built_in() -> ContractFile:
    return ContractFile(None, DEFAULT_CONTRACT, parse_contract(DEFAULT_CONTRACT, "default"))
