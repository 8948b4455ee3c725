"""Does a change touch what judges it?"""

import os
from collections.abc import Iterator, Sequence

from attrs import frozen

from evidence.kinds.change.spec import Spec
from evidence.model.outcomes import Finding, Rule
from evidence.model.patterns import matcher, outside
from evidence.workspace.lab import Lab

is_test = matcher(("**/tests/**", "**/test_*.py", "**/*_test.py", "**/*_test.go", "**/*.test.*"))
_RULES = ("contracts/*.toml", "scenarios/*/suite.toml", ".evidence/**")


@frozen
class Edit:
    """A file or link that changed. A side is None where there is no such file."""

    path: str
    before: bytes | None
    after: bytes | None


class Guards:
    def __init__(self, spec: Spec, lab: Lab) -> None:
        self._scope = spec.keys.scope
        self._protected = matcher((*_RULES, *lab.contract.protected))
        self._rule_files = {os.path.relpath(path, spec.source) for path in lab.rule_files}

    def by_name(self, path: str) -> Finding | None:
        """What is unsafe whatever the file comes to hold."""
        if self._protected(path) or path in self._rule_files:
            return Finding(Rule.PROTECTED_PATH, "this path is protected", path)
        if is_test(path) and outside(self._scope, [path]):
            return Finding(Rule.PROTECTED_PATH, "a test file, outside the scope", path)
        return None

    def inspect(self, edits: Sequence[Edit]) -> Iterator[Finding]:
        for edit in edits:
            if finding := self.by_name(edit.path):
                yield finding
            elif is_test(edit.path) and edit.before is not None:
                yield Finding(Rule.PROTECTED_PATH, "a test file changed", edit.path)
