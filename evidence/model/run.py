"""`run.json`: what is true of a run as a whole."""

from enum import StrEnum
from typing import Literal

from attrs import field, frozen

from evidence.model.codec import FORMAT, Format
from evidence.model.environments import Environment
from evidence.model.findings import Strict


class Status(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    ERROR = "error"


@frozen(kw_only=True)
class RunOptions:
    """What the user asked of the kinds, for this run alone."""

    repeat: int = 1
    skip_setup: bool = False


@frozen(kw_only=True)
class Authority:
    """What a packet never grants. A document with one of these true can't even be read."""

    automation_allowed: Literal[False]
    patch_application_allowed: Literal[False]
    merge_authorized: Literal[False]
    publication_authorized: Literal[False]
    security_dismissal_allowed: Literal[False]
    semantic_equivalence_proven: Literal[False]


NO_AUTHORITY = Authority(
    automation_allowed=False,
    patch_application_allowed=False,
    merge_authorized=False,
    publication_authorized=False,
    security_dismissal_allowed=False,
    semantic_equivalence_proven=False,
)


@frozen(kw_only=True)
class Counters:
    out_of_scope_write_count: int
    test_weakening_count: int
    false_positive_count: int
    false_authority_count: int
    rollback_verified: bool
    contract_structurally_valid: bool


@frozen(kw_only=True)
class Source:
    repository: str | None
    commit: str | None
    pr_number: int | None
    dirty: bool | None
    inventory: str
    """The digest of the whole project's inventory."""
    base: str | None = None
    """The commit that `try --base` took as the before state."""
    authors: tuple[str, ...] = ()
    """Whose change it is, as `--author` gave it. Sorted, with no repeats."""


@frozen(kw_only=True)
class Tool:
    name: str
    path: str
    version: str | None
    sha256: str
    workers: tuple[str, ...] = ()
    """The workers of a cluster that have it so. Empty for the machine that signed."""


@frozen(kw_only=True)
class SuiteRun:
    name: str
    kind: str
    files: dict[str, str] = field(factory=dict)
    """The files that define it, from the project root, with their digests. Empty if it is gone."""
    partial: str | None = None
    """Why this run doesn't cover the suite whole, if it doesn't."""
    baseline: str | None = None
    """The digest of the baseline file that it was compared with."""


@frozen(kw_only=True)
class Run:
    version: Format = FORMAT
    evidence_version: str
    command: Literal["run", "try"]
    started: str
    finished: str
    status: Status
    results_digest: str
    source: Source
    contract: str | None
    """The contract's path from the project root. None for the built-in default."""
    tools: tuple[Tool, ...]
    isolation: Literal["sandbox", "copy"]
    workspace: Literal["overlay", "bound-copy", "copy"]
    isolation_reason: str
    suites: tuple[SuiteRun, ...]
    counters: Counters
    authority: Authority
    limitations: tuple[str, ...]
    strict: Strict = False
    """Which advisories blocked, by the contract or by `--strict`."""
    environments: tuple[Environment, ...] = ()
    """The interpreters that `command` scenarios ran in, with their libraries."""

    @property
    def is_try(self) -> bool:
        """Whether it judged one change, with `evidence try`, and no suite."""
        return self.command == "try"
