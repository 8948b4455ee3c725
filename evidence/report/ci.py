"""`junit.xml`: a test case for each record. Only a run that passed is without failures."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from evidence.kinds.change.details import ChangeDetails
from evidence.model.findings import Finding, Rule
from evidence.model.records import Record
from evidence.model.run import Run
from evidence.model.text import counted, escape, shown, shown_lines
from evidence.report import inert, wording
from evidence.rules.verdicts import measured_something

_TAGS = {"FAIL": "failure", "ERROR": "error", "known": "skipped", "skipped": "skipped"}
_TOTALS = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
_NOT_XML = re.compile("[\ufffe\uffff]")
_REASONS = 50


def junit_xml(run: Run, records: Sequence[Record]) -> bytes:
    suites: dict[str, list[Element]] = defaultdict(list)
    for record in wording.worth_listing(records):
        suites[record.suite].append(_case(record))
    if not measured_something(records):
        case = Element("testcase", classname="(run)", name="measured-something", time="0.000")
        SubElement(case, "failure", type="failed", message=wording.NOTHING_MEASURED)
        suites["(run)"].append(case)
    root = Element("testsuites", name="evidence")
    for name, cases in suites.items():
        suite = SubElement(root, "testsuite", name=name, timestamp=run.started.removesuffix("Z"))
        suite.extend(cases)
        _total(suite)
    _total(root)
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, "unicode")}\n'.encode()


def _case(record: Record) -> Element:
    time = f"{record.duration_ms / 1000:.3f}"
    case = Element("testcase", classname=record.suite, name=record.id, time=time)
    if tag := _TAGS.get(wording.result(record)):
        reasons = wording.first(wording.reasons(record), _REASONS)
        summary = reasons[:1] if record.passed else [wording.verdict(record), *reasons[:1]]
        result = SubElement(case, tag, type=str(record.outcome), message=_text(": ".join(summary)))
        result.text = _text("\n".join(reasons))
    return case


def _total(holder: Element) -> None:
    for name, tag in _TOTALS.items():
        holder.set(name, str(sum(1 for _ in holder.iter(tag))))
    holder.set("time", f"{sum(float(case.attrib['time']) for case in holder.iter('testcase')):.3f}")


def _text(text: str) -> str:
    return _NOT_XML.sub(escape, shown_lines(text))


_MOST = 10
"""GitHub drops a step's further errors without a word."""
_DATA = str.maketrans({"%": "%25", "\n": "%0A"})
_PROPERTY = str.maketrans({"%": "%25", ":": "%3A", ",": "%2C"})
_BESIDE_SUITE = (Rule.PIN_MISMATCH, Rule.DIRTY_FIXTURE, Rule.STALE_DECISION)


def annotations(run: Run, records: Sequence[Record], project: Path, workspace: Path) -> list[str]:
    """The worst first, and every record's gravest finding before any record's second."""
    lines = [] if measured_something(records) else [_error(wording.NOTHING_MEASURED, "evidence")]
    failed = wording.worst_first(record for record in records if not record.passed)
    causes = sorted(
        ((turn, record, cause) for record in failed for turn, cause in enumerate(_causes(record))),
        key=lambda item: item[0],
    )
    room = _MOST - len(lines)
    kept = causes if len(causes) <= room else causes[: room - 1]
    for _, record, cause in kept:
        title = f"{record.name}: {wording.verdict(record)}"
        message = wording.describe(cause) if cause else "\n".join(wording.reasons(record)) or title
        places = _places(run, record, cause, project)
        within = ((file, line) for path, line in places if (file := _within(path, workspace)))
        lines.append(_error(message, title, *next(within, (None, None))))
    if rest := len(causes) - len(kept):
        lines.append(_error(f"The packet has {counted(rest, 'more finding')}.", "evidence"))
    return lines


def _causes(record: Record) -> Sequence[Finding | None]:
    """A record that had to be stopped, and wasn't, has no finding to point at."""
    return [found for found in wording.gravest_first(record) if not found.known] or [None]


def _places(
    run: Run, record: Record, finding: Finding | None, project: Path
) -> Iterator[tuple[Path, int | None]]:
    """The finding's own file, then the suite's."""
    files = (name for suite in run.suites if suite.name == record.suite for name in suite.files)
    suite_file = next((project / name for name in files if name.endswith("/suite.toml")), None)
    # A control's findings are about a planted fault, which is in nobody's code.
    if finding and finding.path and not record.is_control:
        if finding.rule in _BESIDE_SUITE:
            if suite_file and os.path.isfile(suite_file.parent / finding.path):
                yield suite_file.parent / finding.path, finding.line
        elif isinstance(record.details, ChangeDetails):
            path = project / record.details.source / finding.path
            if finding.path in record.writes or os.path.isfile(path):
                yield path, finding.line
    if suite_file:
        yield suite_file, None


def _within(path: Path, workspace: Path) -> str | None:
    """None too for a name that can't be printed as it is."""
    name = os.path.relpath(path, workspace)
    return name if name.split("/")[0] != ".." and inert.line(shown(name)) == name else None


def _error(message: str, title: str, file: str | None = None, line: int | None = None) -> str:
    given = {"file": file, "line": line, "title": title}.items()
    properties = ",".join(f"{key}={str(item).translate(_PROPERTY)}" for key, item in given if item)
    lines = wording.clipped(shown_lines(message), 2000).split("\n")
    return f"::error {properties}::" + "\n".join(map(inert.line, lines)).translate(_DATA)
