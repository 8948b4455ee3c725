"""A fixture's records, and the rules that each must meet by itself. Fields are in hash order."""

import re
from collections.abc import Callable
from typing import Any, Literal

from attrs import Attribute, field, frozen

Task = Literal["cohort", "prior_threads"]
Severity = Literal["blocking", "major", "minor", "nits"]
Choice = Literal["same", "different", "abstain", "error"]
Anchoring = Literal["inline", "file-level-native", "file-level-fallback", "rollup-only"]
_Validator = Callable[[object, "Attribute[Any]", str], None]

# Unicode's White_Space. Python's \s also takes U+001C to U+001F.
_NOT_BLANK = re.compile(r"[\S\x1c-\x1f]")
_LAST_LINE = 2**63 - 1


def _matching(pattern: str, wanted: str) -> _Validator:
    def check(_: object, key: "Attribute[Any]", value: str) -> None:
        if not re.fullmatch(pattern, value):
            raise ValueError(f"needs {wanted} in `{key.name}`, not {value!r:.70}")

    return check


def _text(limit: int) -> _Validator:
    def check(_: object, key: "Attribute[Any]", value: str) -> None:
        if not _NOT_BLANK.search(value):
            raise ValueError(f"has a blank `{key.name}`")
        if len(value.encode()) > limit:
            raise ValueError(f"has a `{key.name}` of over {limit:,} bytes")

    return check


_id = _matching(r"[A-Za-z0-9._-]{1,128}", "1 to 128 of A-Z a-z 0-9 . _ -")
_path, _body = _text(4096), _text(16_384)


@frozen(kw_only=True)
class Anchor:
    kind: Literal["file", "line"]
    side: Literal["LEFT", "RIGHT"] | None = None
    line: int | None = None

    def __attrs_post_init__(self) -> None:
        if self.kind == "file":
            if self.side is not None or self.line is not None:
                raise ValueError("is of kind `file`, which takes no `side` or `line`")
        elif self.side is None or self.line is None:
            raise ValueError("is of kind `line`, which needs `side` and `line`")
        elif not 1 <= self.line <= _LAST_LINE:
            raise ValueError(f"needs a `line` from 1 to {_LAST_LINE}, not {self.line}")


@frozen(kw_only=True)
class ReviewFinding:
    finding_id: str = field(validator=_id)
    severity: Severity
    file_path: str = field(validator=_path)
    anchor: Anchor
    body: str = field(validator=_body)
    anchoring: Anchoring | None = None

    @property
    def id(self) -> str:
        return self.finding_id


@frozen(kw_only=True)
class Thread:
    thread_id: str = field(validator=_id)
    eligible: bool
    file_path: str = field(validator=_path)
    body: str = field(validator=_body)

    @property
    def id(self) -> str:
        return self.thread_id


@frozen(kw_only=True)
class Decision:
    left_id: str = field(validator=_id)
    right_id: str = field(validator=_id)
    choice: Choice
    input_sha256: str = field(validator=_matching("[0-9a-f]{64}", "64 lower-case hex digits"))


@frozen(kw_only=True)
class Fixture:
    schema_version: Literal[1]
    task: Task
    findings: tuple[ReviewFinding, ...]
    threads: tuple[Thread, ...]
    decisions: tuple[Decision, ...]

    def __attrs_post_init__(self) -> None:
        if self.task == "cohort" and self.threads:
            raise ValueError("`threads` must be empty for the task `cohort`")
        ids = [record.id for record in self.findings] + [record.id for record in self.threads]
        for name in ids:
            if ids.count(name) > 1:
                raise ValueError(f"the id `{name}` is used twice")
