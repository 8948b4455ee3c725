"""What the comparison of tests has to say about one place."""

from attrs import evolve, frozen

from evidence.kinds.change.weakening.outline import Unit
from evidence.model.findings import Advisory, Cause, Finding, Rule


@frozen
class EditRemark:
    path: str
    line: int
    message: str
    cause: Cause | None = None
    """None for a rewrite that leaves the assertions as they were."""
    test: str | None = None
    old: str | None = None
    new: str | None = None
    loses_case: bool = False
    """A row or an input was replaced. What looks like its expected value may be an input."""
    owner: str = ""
    """The test, helper or group that it is about."""
    old_line: int | None = None
    """Where the code was, if it was removed."""

    @property
    def blocks(self) -> bool:
        return self.loses_case or self.cause not in (None, Cause.EXPECTATION_CHANGED)

    def finding(self, why: str = "") -> Finding:
        message = f"{self.message} {why}".strip()
        return Finding(
            Rule.TEST_WEAKENED,
            message,
            self.path,
            self.line,
            cause=self.cause,
            test=self.test,
            old=self.old,
            new=self.new,
            old_line=self.old_line,
        )

    def advisory(self, why: str = "") -> Advisory:
        message = f"{self.message} {why}".strip()
        return Advisory(Rule.TEST_EDITED, message, self.path, self.line, self.old_line)

    def removed_from(self, old: Unit, line: int) -> "EditRemark":
        """The same remark, about a line that the old unit had, if that was in this file."""
        return evolve(self, old_line=line) if old.file.path == self.path else self


def remark(unit: Unit, line: int, what: str, cause: Cause | None = None) -> EditRemark:
    """A remark on a line of a unit. `what` is the rest of a sentence."""
    message = f"In `{unit.name}`, {what}." if unit.name else f"{what[0].upper()}{what[1:]}."
    test = unit.name if unit.is_test else None
    return EditRemark(unit.file.path, line, message, cause, test, owner=unit.name)
