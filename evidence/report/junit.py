"""`junit.xml`: a test case for each record. Only a run that passed is without failures."""

import re
from collections import defaultdict
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from evidence.model.records import Record
from evidence.model.run import Run
from evidence.model.text import escape, shown_lines
from evidence.report import wording
from evidence.rules.verdicts import measured_something

_TAGS = {"FAIL": "failure", "ERROR": "error", "known": "skipped", "skipped": "skipped"}
_TOTALS = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
_NOT_XML = re.compile("[\ufffe\uffff]")
_REASONS = 50


def render(run: Run, records: Sequence[Record]) -> bytes:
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
