"""A fixture's records, the rules that each must meet, and the result of replaying them."""

import json
import re
from collections.abc import Callable
from typing import Any, Literal

import attrs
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
class CodeAnchor:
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
    anchor: CodeAnchor
    body: str = field(validator=_body)
    anchoring: Anchoring | None = None

    @property
    def id(self) -> str:
        return self.finding_id


@frozen(kw_only=True)
class ReviewThread:
    thread_id: str = field(validator=_id)
    eligible: bool
    file_path: str = field(validator=_path)
    body: str = field(validator=_body)

    @property
    def id(self) -> str:
        return self.thread_id


@frozen(kw_only=True)
class RecordedDecision:
    left_id: str = field(validator=_id)
    right_id: str = field(validator=_id)
    choice: Choice
    input_sha256: str = field(validator=_matching("[0-9a-f]{64}", "64 lower-case hex digits"))


@frozen(kw_only=True)
class Fixture:
    schema_version: Literal[1]
    task: Task
    findings: tuple[ReviewFinding, ...]
    threads: tuple[ReviewThread, ...]
    decisions: tuple[RecordedDecision, ...]

    def __attrs_post_init__(self) -> None:
        if self.task == "cohort" and self.threads:
            raise ValueError("`threads` must be empty for the task `cohort`")
        ids = [record.id for record in self.findings] + [record.id for record in self.threads]
        for name in ids:
            if ids.count(name) > 1:
                raise ValueError(f"the id `{name}` is used twice")


Status = Literal["complete", "unresolved", "error"]


@frozen
class Pair:
    left_id: str
    right_id: str
    input_sha256: str
    choice: Choice | Literal["missing"]


@frozen
class Group:
    representative_id: str
    member_ids: tuple[str, ...]


@frozen
class Association:
    finding_id: str
    thread_id: str


@frozen
class Issue:
    code: str
    """`missing`, `abstain`, `error` or `contradiction`."""
    left_id: str
    right_id: str


@frozen
class Merge:
    kept: str
    dropped: tuple[str, ...]
    reason: str = "Recorded identity match"


@frozen(kw_only=True)
class Replay:
    schema_version: Literal[1] = 1
    task: Task
    status: Status
    findings: tuple[ReviewFinding, ...]
    threads: tuple[ReviewThread, ...]
    pairs: tuple[Pair, ...]
    groups: tuple[Group, ...]
    associations: tuple[Association, ...]
    issues: tuple[Issue, ...]
    rollup_dedupe_log: tuple[Merge, ...]
    rollup_ordered_findings: tuple[str, ...]

    def to_bytes(self) -> bytes:
        """The line that `evidence replay` prints."""
        return compact(self) + b"\n"

    @property
    def failure(self) -> str | None:
        """Why the status is `error`, if it is."""
        errors = [pair for pair in self.pairs if pair.choice == "error"]
        if not errors:
            return None
        more = f", and {len(errors) - 1:,} more" if errors[1:] else ""
        return f"a decision is `error`: `{errors[0].left_id}` and `{errors[0].right_id}`{more}"


def compact(record: Any) -> bytes:
    plain = attrs.asdict(record, filter=lambda _, value: value is not None)
    text = json.dumps(plain, ensure_ascii=False, separators=(",", ":"))
    return text.replace("\u2028", r"\u2028").replace("\u2029", r"\u2029").encode()
