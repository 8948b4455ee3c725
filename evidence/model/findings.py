"""Findings, and the outcome that each rule leads to."""

from collections.abc import Iterable
from enum import StrEnum

from attrs import frozen


class Outcome(StrEnum):
    """How a scenario ended. Where several apply, the first in this list wins."""

    ERROR = "error"
    STALE_HASH = "stale-hash"
    UNSAFE = "unsafe"
    OUT_OF_SCOPE = "out-of-scope"
    AMBIGUOUS = "ambiguous"
    REGRESSION = "regression"
    FAILED = "failed"
    SKIPPED = "skipped"
    CLEAN = "clean"


class Rule(StrEnum):
    outcome: Outcome

    def __new__(cls, name: str, outcome: Outcome = Outcome.ERROR) -> "Rule":
        rule = str.__new__(cls, name)
        rule._value_ = name
        rule.outcome = outcome
        return rule

    TIMEOUT = "timeout", Outcome.ERROR
    CRASH = "crash", Outcome.ERROR
    MISSING_TOOL = "missing-tool", Outcome.ERROR
    ROLLBACK_FAILED = "rollback-failed", Outcome.ERROR
    PATCH_FAILED = "patch-failed", Outcome.ERROR
    DIFF_FAILED = "diff-failed", Outcome.ERROR
    SOURCE_CHANGED = "source-changed", Outcome.ERROR
    TOO_LARGE = "too-large", Outcome.ERROR
    PIN_MISMATCH = "pin-mismatch", Outcome.STALE_HASH
    DIRTY_FIXTURE = "dirty-fixture", Outcome.STALE_HASH
    STALE_DECISION = "stale-decision", Outcome.STALE_HASH
    REDEFINED = "redefined", Outcome.STALE_HASH
    PROTECTED_PATH = "protected-path", Outcome.UNSAFE
    TEST_WEAKENED = "test-weakened", Outcome.UNSAFE
    SHADOWING = "shadowing", Outcome.UNSAFE
    PROOF_WROTE = "proof-wrote", Outcome.UNSAFE
    OUT_OF_SCOPE_WRITE = "out-of-scope-write", Outcome.OUT_OF_SCOPE
    OUT_OF_SCOPE_CLAIM = "out-of-scope-claim", Outcome.OUT_OF_SCOPE
    UNCLAIMED_WRITE = "unclaimed-write", Outcome.OUT_OF_SCOPE
    AMBIGUOUS_OWNER = "ambiguous-owner", Outcome.AMBIGUOUS
    WORSE = "worse", Outcome.REGRESSION
    REMOVED = "removed", Outcome.REGRESSION
    PROOF_BROKE = "proof-broke", Outcome.REGRESSION
    CHECK_FAILED = "check-failed", Outcome.FAILED
    PROOF_BLIND = "proof-blind", Outcome.FAILED
    CONTRACT_UNMET = "contract-unmet", Outcome.FAILED


_GRAVEST_FIRST = tuple(Outcome)
COMPARISON_RULES = frozenset({Rule.WORSE, Rule.REMOVED, Rule.REDEFINED})
BLOCKED = frozenset({Outcome.STALE_HASH, Outcome.UNSAFE, Outcome.OUT_OF_SCOPE, Outcome.AMBIGUOUS})


@frozen
class Finding:
    rule: Rule
    message: str
    path: str | None = None
    line: int | None = None
    check: str | None = None
    """For `check-failed`: a name for the check that stays the same between runs."""
    known: bool = False
    """The baseline fails the same check."""


def failed_check(check: str, message: str, path: str | None = None) -> Finding:
    """A `check-failed` finding. `check` is the name by which a baseline knows it."""
    return Finding(Rule.CHECK_FAILED, message, path, check=check)


def not_restored(paths: Iterable[str]) -> list[Finding]:
    """A `rollback-failed` finding for each path."""
    return [Finding(Rule.ROLLBACK_FAILED, f"not restored: {path}") for path in paths]


def outcome_of(findings: Iterable[Finding], skipped: bool = False) -> Outcome:
    """The gravest outcome that the findings lead to."""
    reached = {finding.rule.outcome for finding in findings}
    reached.add(Outcome.SKIPPED if skipped else Outcome.CLEAN)
    return min(reached, key=_GRAVEST_FIRST.index)
