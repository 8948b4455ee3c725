"""What a CI service reads: `junit.xml`, and GitHub Actions' annotations beside the code."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from evidence.model.findings import Finding, Rule
from evidence.model.text import counted, escape, shown, shown_lines
from evidence.report import inert, wording
from evidence.report.model import Report
from evidence.report.records import ReportedRecord, ResultWord, describe

_TAGS = {
    ResultWord.FAIL: "failure",
    ResultWord.ERROR: "error",
    ResultWord.KNOWN: "skipped",
    ResultWord.SKIPPED: "skipped",
}
_TOTALS = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
_NOT_XML = re.compile("[\ufffe\uffff]")
_REASONS = 50
_ANNOTATIONS = 10
"""GitHub silently drops a step's further errors."""
_DATA = str.maketrans({"%": "%25", "\n": "%0A"})
_PROPERTY = str.maketrans({"%": "%25", ":": "%3A", ",": "%2C"})
_RELATIVE_TO_SUITE = (Rule.PIN_MISMATCH, Rule.DIRTY_FIXTURE, Rule.STALE_DECISION)


def junit_xml(report: Report) -> bytes:
    """A test case for each record. Only a run that passed has no failure or error."""
    suites: dict[str, list[Element]] = defaultdict(list)
    for record in report.listed:
        suites[record.stored.suite].append(_test_case(record))
    if not report.measured_something:
        case = Element("testcase", classname="(run)", name="measured-something", time="0.000")
        SubElement(case, "failure", type="failed", message=wording.NOTHING_MEASURED)
        suites["(run)"].append(case)
    root, started = Element("testsuites", name="evidence"), report.run.started.removesuffix("Z")
    for name, cases in suites.items():
        suite = SubElement(root, "testsuite", name=name, timestamp=started)
        suite.extend(cases)
        _add_totals(suite)
    _add_totals(root)
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, "unicode")}\n'.encode()


def _test_case(record: ReportedRecord) -> Element:
    stored = record.stored
    time = f"{stored.duration_ms / 1000:.3f}"
    case = Element("testcase", classname=stored.suite, name=stored.id, time=time)
    if tag := _TAGS.get(record.result):
        reasons = wording.first(record.reasons, _REASONS)
        summary = ": ".join(reasons[:1] if record.passed else [record.verdict, *reasons[:1]])
        result = SubElement(case, tag, type=str(stored.outcome), message=_xml_text(summary))
        result.text = _xml_text("\n".join(reasons))
    return case


def _add_totals(holder: Element) -> None:
    for name, tag in _TOTALS.items():
        holder.set(name, str(sum(1 for _ in holder.iter(tag))))
    holder.set("time", f"{sum(float(case.attrib['time']) for case in holder.iter('testcase')):.3f}")


def _xml_text(text: str) -> str:
    return _NOT_XML.sub(escape, shown_lines(text))


def annotations(report: Report, project: Path, workspace: Path) -> list[str]:
    """Workflow commands: the worst first, and every record's gravest finding before any second."""
    lines = [] if report.measured_something else [_error(wording.NOTHING_MEASURED, "evidence")]
    causes = sorted(
        ((turn, one, cause) for one in report.failed for turn, cause in enumerate(_causes(one))),
        key=lambda item: item[0],
    )
    room = _ANNOTATIONS - len(lines)
    kept = causes if len(causes) <= room else causes[: room - 1]
    for _, record, cause in kept:
        title = f"{record.name}: {record.verdict}"
        message = describe(cause) if cause else "\n".join(record.reasons) or title
        places = _places(report, record, cause, project)
        within = ((file, line) for path, line in places if (file := _within(path, workspace)))
        lines.append(_error(message, title, *next(within, (None, None))))
    if rest := len(causes) - len(kept):
        lines.append(_error(f"The packet has {counted(rest, 'more finding')}.", "evidence"))
    return lines


def _causes(record: ReportedRecord) -> Sequence[Finding | None]:
    """Its new findings, or None for a record that had to be stopped and came out clean."""
    return [finding for finding in record.findings if not finding.known] or [None]


def _places(
    report: Report, record: ReportedRecord, finding: Finding | None, project: Path
) -> Iterator[tuple[Path, int | None]]:
    """The files that an annotation could stand in: the finding's own, then the suite's."""
    suites = (suite for suite in report.run.suites if suite.name == record.stored.suite)
    files = (project / name for suite in suites for name in suite.files)
    suite_file = next((file for file in files if file.name == "suite.toml"), None)
    # A control's findings are about a planted fault, which is in nobody's code.
    if finding and finding.path and not record.is_control:
        if finding.rule in _RELATIVE_TO_SUITE:
            if suite_file and os.path.isfile(suite_file.parent / finding.path):
                yield suite_file.parent / finding.path, finding.line
        elif record.change:
            path = project / record.change.folder / finding.path
            if finding.path in record.stored.writes or os.path.isfile(path):
                yield path, finding.line
    if suite_file:
        yield suite_file, None


def _within(path: Path, workspace: Path) -> str | None:
    """The path from the workspace. None if it is outside, or can't be printed as it is."""
    name = os.path.relpath(path, workspace)
    return name if name.split("/")[0] != ".." and inert.line(shown(name)) == name else None


def _error(message: str, title: str, file: str | None = None, line: int | None = None) -> str:
    given = {"file": file, "line": line, "title": title}.items()
    properties = ",".join(f"{key}={str(item).translate(_PROPERTY)}" for key, item in given if item)
    lines = wording.clipped(shown_lines(message), 2000).split("\n")
    return f"::error {properties}::" + "\n".join(map(inert.line, lines)).translate(_DATA)
