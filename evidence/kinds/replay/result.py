"""What a replay gives, and the one encoding of results and of hashed pairs."""

import json
from typing import Any, Literal

import attrs
from attrs import frozen

from evidence.kinds.replay.fixture import Choice, ReviewFinding, Task, Thread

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
    threads: tuple[Thread, ...]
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
