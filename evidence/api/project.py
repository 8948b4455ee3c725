"""Finding the project, and its contract."""

import os
from pathlib import Path

from attrs import frozen

from evidence.model.contract import DEFAULT_CONTRACT, Contract, parse_contract
from evidence.model.errors import InvalidInput
from evidence.packet.git import git_root

StrPath = str | os.PathLike[str]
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
        return self.root / "build"

    def suite_files(self) -> dict[str, Path]:
        return {path.parent.name: path for path in sorted(self.root.glob("scenarios/*/suite.toml"))}

    def contract(self, chosen: StrPath | None = None) -> ContractFile:
        path = Path(chosen).resolve() if chosen else self.root / CONTRACT
        if path.is_file():
            name, data = os.path.relpath(path, self.root), path.read_bytes()
            return ContractFile(name, data, parse_contract(data, name))
        if chosen:
            raise InvalidInput(f"There is no contract at {chosen}.", "Check the path.")
        return ContractFile(None, DEFAULT_CONTRACT, parse_contract(DEFAULT_CONTRACT, "default"))
