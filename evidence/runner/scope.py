"""Observed writes, judged against the scope."""

from collections.abc import Iterable

from evidence.model.outcomes import Finding, Rule
from evidence.model.patterns import outside


def check_scope(scope: tuple[str, ...], writes: Iterable[str]) -> tuple[Finding, ...]:
    return tuple(
        Finding(Rule.OUT_OF_SCOPE_WRITE, "written outside the scope", path)
        for path in outside(scope, writes)
    )
