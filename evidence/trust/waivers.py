"""Findings' ids, and what a decision's waivers cover.

A waiver is a record's name, which covers the whole record, or the id of one finding.
"""

import json
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from fnmatch import fnmatchcase

from evidence.model.codec import sha256
from evidence.model.errors import InvalidInput
from evidence.model.findings import Cause, Finding
from evidence.model.records import Record
from evidence.model.text import some

_ID_LENGTH = 8
_FAILING_TEST = frozenset({Cause.TEST_BROKE, Cause.BEHAVIOUR_CHANGED, Cause.NEW_TEST_FAILS})
# Addresses, positions, durations and temporary folders, in the output that a message quotes.
_VARYING = re.compile(
    r"(?<=\bat )0x[0-9a-fA-F]+|\blines? \d+(?: to \d+)?|(?<=[a-z]):\d+(?::\d+)?\b"
    r"|(?<=\bin )\d+(?:\.\d+)? ?m?s\b|/tmp/[^\s/]+"
)


def finding_ids(record: Record) -> list[str]:
    """The id of each of a record's findings, in their order. A rerun or a rebase keeps them.

    Signed decisions hold these ids, so how they are derived must never change.
    """
    ids: dict[int, str] = {}
    taken: set[str] = set()
    seen: Counter[str] = Counter()
    # Findings that differ only in their line are numbered from the top of the file.
    for index, finding in sorted(enumerate(record.findings), key=lambda pair: pair[1].line or 0):
        identity = _identity(record, finding)
        while index not in ids:
            seen[identity] += 1
            id = sha256(f"{identity}{seen[identity]}".encode())[:_ID_LENGTH]
            if id not in taken:
                ids[index] = id
                taken.add(id)
    return [ids[index] for index in range(len(ids))]


def _identity(record: Record, finding: Finding) -> str:
    parts = [record.name, finding.rule, finding.cause, finding.check, finding.test]
    # The rest of a failing test's finding comes from its output, which may differ in each run.
    if not (finding.test and finding.cause in _FAILING_TEST):
        parts += [finding.path, finding.old, finding.new, _VARYING.sub("", finding.message)]
    return json.dumps(parts)


def open_findings(record: Record, waived: Collection[str]) -> list[str]:
    """The ids of a failed record's findings that these waivers don't cover."""
    if record.passed or record.name in waived:
        return []
    return [id for id in finding_ids(record) if id not in waived]


def unwaived(records: Iterable[Record], waived: Collection[str]) -> list[Record]:
    """The records that neither passed nor are waived. One with no finding needs its name."""
    waived = frozenset(waived)
    return [
        record
        for record in records
        if not record.passed and record.name not in waived
        if not record.findings or open_findings(record, waived)
    ]


def still_to_waive(records: Iterable[Record], waived: Collection[str]) -> list[str]:
    """The waivers that are lacking: ids where a record is partly waived, and otherwise its name."""
    waived, lacking = frozenset(waived), []
    for record in unwaived(records, waived):
        ids = open_findings(record, waived)
        lacking += ids if len(ids) < len(record.findings) else [record.name]
    return lacking


def matching(records: Sequence[Record], patterns: Sequence[str]) -> tuple[str, ...]:
    """The waivers that `--waive` asks for: findings by their ids, and failed records by glob."""
    failed = [record for record in records if not record.passed]
    names = [record.name for record in failed]
    ids = Counter(id for record in failed for id in finding_ids(record))
    waived: set[str] = set()
    for pattern in patterns:
        id = pattern.strip("[] ").lower()
        if ids[id] > 1:
            raise InvalidInput(
                f"Several findings have the id {id}.", "Waive their records by name."
            )
        matched = [id] if ids[id] else [name for name in names if fnmatchcase(name, pattern)]
        if not matched:
            findings = f" Their findings are {some(list(ids), 10)}." if ids else ""
            raise InvalidInput(
                f"--waive `{pattern}` matches no record that has not passed, nor a finding of one.",
                f"Those are {some(names, 10)}.{findings}"
                if failed
                else "All have passed: leave it out.",
            )
        waived.update(matched)
    return tuple(sorted(waived))
