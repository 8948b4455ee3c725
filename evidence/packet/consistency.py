"""A signature shows who wrote a packet, not that it adds up. This derives its verdicts again."""

from collections import Counter
from collections.abc import Iterator, Mapping

import attrs

from evidence.model.details import ChangeDetails
from evidence.model.outcomes import Outcome
from evidence.model.records import CONTROLS, NAME, Record
from evidence.model.run import Run
from evidence.model.verdicts import counters_of, results_digest, settle, status_of
from evidence.packet.inventory import inventory_file
from evidence.packet.layout import RUN


def contradictions(
    run: Run, records: Mapping[str, Record], digests: Mapping[str, str]
) -> Iterator[str]:
    """`records` and `digests` are by file name."""
    kinds = {suite.name: suite.kind for suite in run.suites}
    for name, record in records.items():
        for problem in (*_identity(name, record, kinds), *_verdict(record)):
            yield f"{name}: {problem}"
        for file in _files_named(record):
            if file not in digests:
                yield f"{name}: it names {file}, which the packet lacks"
    for problem in _summary(run, [settle(record) for record in records.values()]):
        yield f"{RUN}: {problem}"
    if (source := inventory_file(run.source.inventory)) not in digests:
        yield f"{RUN}: it names {source}, which the packet lacks"
    for name, digest in digests.items():
        if name.startswith("inventories/") and name != inventory_file(digest):
            yield f"{name}: its content has another digest, {digest}"


def _identity(name: str, record: Record, kinds: Mapping[str, str]) -> Iterator[str]:
    if name != record.file or not NAME.fullmatch(record.id):
        yield f"it holds the record of {record.name}"
    if record.suite not in kinds:
        yield f"{RUN} does not list its suite"
    elif record.is_scenario and record.kind != kinds[record.suite]:
        yield f"its kind is {record.kind}, but its suite's is {kinds[record.suite]}"
    if record.is_control and record.is_scenario:
        yield "it is both a control and a scenario"


def _verdict(record: Record) -> Iterator[str]:
    if record.expected is not CONTROLS.get(record.id, record.expected):
        yield f"this control must expect {CONTROLS[record.id]}, not {record.expected}"
    elif record.expected is Outcome.ERROR:
        yield "no scenario may expect an error"
    derived = settle(record)
    yield from _differs("outcome", record.outcome, derived.outcome, "findings")
    yield from _differs("passed", record.passed, derived.passed, "findings")
    if record.findings != derived.findings:
        yield "the findings marked `known` are not those that its baseline fails"


def _files_named(record: Record) -> Iterator[str]:
    yield from map(inventory_file, dict.fromkeys(record.inventories.values()))
    if isinstance(record.details, ChangeDetails) and record.details.diff:
        yield f"{record.folder}/proposed.diff"


def _summary(run: Run, records: list[Record]) -> Iterator[str]:
    for name, count in Counter(suite.name for suite in run.suites).items():
        if count > 1:
            yield f"it lists the suite {name} twice"
        if not NAME.fullmatch(name):
            yield f"{name} can't be the name of a suite"
    yield from _differs("status", run.status, status_of(records), "records")
    yield from _differs("results_digest", run.results_digest, results_digest(records), "records")
    for counter, derived in attrs.asdict(counters_of(records)).items():
        yield from _differs(counter, getattr(run.counters, counter), derived, "records")


def _differs(key: str, stated: object, derived: object, source: str) -> Iterator[str]:
    if stated != derived:
        yield f"`{key}` is {str(stated).lower()}, but the {source} give {str(derived).lower()}"
