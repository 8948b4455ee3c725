"""Connects packets to their reports: reads the files that a report quotes, and writes reports."""

import re
import tempfile
import weakref
from collections.abc import Callable, Sequence
from difflib import get_close_matches
from pathlib import Path

from attrs import field, frozen

from evidence.history.packets import OpenPacket
from evidence.history.project import Project, StrPath
from evidence.model.answers import as_text
from evidence.model.artifacts import FOLDER, image_type, short_text
from evidence.model.codec import sha256
from evidence.model.environments import Environment, library_changes
from evidence.model.errors import EvidenceError, InvalidInput
from evidence.model.findings import Rule
from evidence.model.records import Baseline, Record
from evidence.model.results import PacketView
from evidence.model.run import Run
from evidence.model.text import decode_name, encode_name, some
from evidence.packet.atomic import replacing
from evidence.packet.diffs import path_of, sections
from evidence.packet.layout import ENVELOPE, RUN
from evidence.packet.reading import Packet
from evidence.report import advice, ci, markdown
from evidence.report.model import Report
from evidence.report.records import EXCERPT_BYTES, ReportedRecord
from evidence.report.wording import packet_name
from evidence.rules.baseline import has_new_answer

_IN_MEMORY = 16 << 20
_DIFF_BODY = re.compile(rb"^(?:@@ |GIT binary patch$)", re.MULTILINE)


def verified_report(packet: Packet, view: PacketView) -> Report:
    """The report of a packet that has been verified."""
    return Report.of(view, lambda name: packet.read(name) if name in packet.names else None)


def fresh_report(view: PacketView) -> Report:
    """The report of a packet that this process has just sealed, and so need not verify."""

    def read(name: str) -> bytes | None:
        return (view.packet / name).read_bytes() if (view.packet / name).is_file() else None

    return Report.of(view, read)


def text_of(packet: Packet, name: str | None) -> str | None:
    return as_text(packet.read(name)) if name and name in packet.names else None


def find_record(report: Report, name: str) -> ReportedRecord:
    """The one record that a user names, as ID or SUITE/ID."""
    found = [record for record in report.records if name in (record.stored.id, record.name)]
    if len(found) == 1:
        return found[0]
    if found:
        names = some([record.name for record in found])
        raise InvalidInput(f"More than one suite has `{name}`.", f"Name one of {names}.")
    known = [record.name if "/" in name else record.stored.id for record in report.records]
    close = get_close_matches(name, known, n=1)
    mend = f"Did you mean `{close[0]}`?" if close else f"It has {some(known, 10)}."
    raise InvalidInput(f"The packet has no scenario `{name}`.", mend)


def one_diff(report: Report, scenario: str | None) -> bytes:
    """The diff of that scenario, or else the packet's only diff."""
    chosen = report.records if scenario is None else [find_record(report, scenario)]
    found = diffs_to_apply(chosen)
    if len(found) > 1:
        raise InvalidInput(
            f"The packet has {len(found):,} diffs.",
            f"Choose one with --scenario: {some(list(found), 10)}.",
        )
    if not found:
        holder = "The packet" if scenario is None else chosen[0].name
        name = packet_name(report.view) if report.view else "PACKET"
        raise InvalidInput(f"{holder} has no diff.", f"`evidence show {name}` says what happened.")
    return found.popitem()[1]


def diffs_to_apply(records: Sequence[ReportedRecord]) -> dict[str, bytes]:
    """Each record's diff by its name, with paths from the git root.

    Files with findings or advisories come first, then tests and configuration.
    """
    diffs = {}
    for record in records:
        if (change := record.change) and (diff := record.diff) is not None:
            flagged = {finding.path for finding in (*record.findings, *record.advisories)}
            files = [(decode_name(path_of(section)), section) for section in sections(diff)]
            ranked = sorted(
                (0 if path in flagged else 1 if change.is_sensitive(path) else 2, index, section)
                for index, (path, section) in enumerate(files)
            )
            prefix = encode_name(change.git_prefix)
            diffs[record.name] = b"".join(_prefixed(prefix, section) for *_, section in ranked)
    return diffs


def _prefixed(prefix: bytes, section: bytes) -> bytes:
    if not prefix:
        return section
    path = prefix + path_of(section)
    old, new = _quoted(b"a/" + path), _quoted(b"b/" + path)
    body = _DIFF_BODY.search(section)
    end = body.start() if body else len(section)
    lines = [b"diff --git %s %s" % (old, new)]
    for line in section[:end].split(b"\n")[1:]:
        name = {b"--- ": old, b"+++ ": new}.get(line[:4])
        lines.append(line[:4] + name if name and line[4:] != b"/dev/null" else line)
    return b"\n".join(lines) + section[end:]


def _quoted(name: bytes) -> bytes:
    escaped = re.sub(rb'[^ -~]|["\\]', lambda match: b"\\%03o" % match[0][0], name)
    return b'"%s"' % escaped if escaped != name or b" " in name else name


def take_from_baseline(
    project: Project,
    baseline: Baseline,
    records: Sequence[Record],
    environments: Sequence[Environment],
    store: Callable[[str, bytes], None],
) -> list[str]:
    """Copy each answer and artifact that changed from the baseline's packet.

    Returns limitations, which name the libraries that differ if a result does.
    """
    own = [record for record in records if record.suite == baseline.suite and record.is_scenario]
    wanted = [record for record in own if has_new_answer(record) or record.artifact_moves]
    if not wanted and not (environments and any(record.flagged(Rule.WORSE) for record in own)):
        return []
    what = "answers and artifacts" if any(r.artifact_moves for r in wanted) else "answers"
    lacking = (
        f"The old {what} of {baseline.suite} are not shown: the archive has no intact copy of "
        f"the baseline's packet, {baseline.packet[:12]}."
    )
    try:
        packet = OpenPacket.archived(baseline.packet, project).packet
    except (EvidenceError, OSError):
        return [lacking] if wanted else []
    olds = {record.name: record for record in packet.records}
    for record in wanted:
        if old := olds.get(record.name):
            _keep_old_files(packet, old, record, store)
    changes = library_changes(packet.run.environments, environments)
    if differing := [str(change) for change in changes if baseline.suite in change.suites]:
        return [f"The baseline of {baseline.suite} had other libraries: {some(differing, 8)}."]
    return []


def _keep_old_files(
    packet: Packet, old: Record, record: Record, store: Callable[[str, bytes], None]
) -> None:
    assert record.baseline
    if has_new_answer(record) and old.answer_file:
        data = packet.read(old.answer_file)
        if sha256(data) == record.baseline.result_hash:
            store(record.baseline_answer_file, data)
    moved = dict(record.artifact_moves)
    for artifact in old.details.artifacts:
        if artifact.file and artifact.path in moved:
            data = packet.read(f"{old.folder}/{artifact.file}")
            wanted = record.baseline.artifacts.get(artifact.path)
            can_be_shown = image_type(artifact.path, data) or short_text(data) is not None
            if can_be_shown and (digest := sha256(data)) == wanted:
                store(record.baseline_artifact_file(digest), data)


class Spool:
    """Bytes by name, kept in a temporary file once they are many."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115
        self._places: dict[str, tuple[int, int]] = {}
        self._end = 0
        weakref.finalize(self, self._file.close)

    def __setitem__(self, name: str, data: bytes) -> None:
        self._file.seek(self._end)
        self._places[name] = self._end, self._file.write(data)
        self._end += len(data)

    def get(self, name: str) -> bytes | None:
        if name not in self._places:
            return None
        start, size = self._places[name]
        self._file.seek(start)
        return self._file.read(size)


@frozen
class ReportWriter:
    """Passes files on to a packet's writer, and keeps those that its reports will quote."""

    _store: Callable[[str, bytes], None]
    _kept: Spool = field(factory=Spool, init=False)

    def add(self, name: str, data: bytes) -> None:
        self._store(name, data)
        if name.split("/")[3:4] == [FOLDER]:
            self._kept[name] = data
        elif name.endswith(".log"):
            self._kept[name] = data[-EXCERPT_BYTES - 1 :]
        elif name.startswith("suites/") and not name.endswith("/changes.json"):
            self._kept[name] = data

    def write(
        self, run: Run, records: Sequence[Record], project: Project, out_dir: Path, digest: str
    ) -> None:
        """Add `report.md`, `junit.xml` and `report.html`, which name the packet by `digest`."""
        from evidence.report.html.packet import render

        report = Report(run, records, self._kept.get)
        # A path outside the project means nothing to a reader on another machine.
        name = f"@{digest[:12]}"
        if out_dir != project.out_dir and out_dir.is_relative_to(project.root):
            name = f"./{out_dir.relative_to(project.root) / name}"
        self_reviewed = not (project.store / "allowed_signers").exists()
        refusal = advice.unacceptable(report)
        obstacle = refusal.problem if refusal else None
        page = render(report, name, self_reviewed=self_reviewed, obstacle=obstacle)
        self._store("report.md", markdown.render(report, name).encode())
        self._store("junit.xml", ci.junit_xml(report))
        self._store("report.html", page)


def verified_page(packet: Packet, view: PacketView) -> bytes:
    """The page of a verified packet, with the decisions so far."""
    from evidence.report.html.packet import render

    refusal = view.prospects.unacceptable
    return render(
        verified_report(packet, view),
        packet_name(view),
        self_reviewed=view.self_reviewed,
        obstacle=refusal.problem if refusal else None,
    )


def write_page(file: StrPath, page: bytes, project: Project) -> None:
    with replacing(_target(file, project)) as stream:
        stream.write(page)


def _target(file: StrPath, project: Project) -> Path:
    """The page's path. One in a packet or the store is refused: that would no longer verify."""
    target = Path(file).resolve()
    for folder in target.parents:
        is_packet = (folder / ENVELOPE).is_file() and (folder / RUN).is_file()
        if is_packet or folder == project.store.resolve():
            raise InvalidInput(
                f"{file} is inside {'the packet ' * is_packet}{folder}, which must not change.",
                "Write the page somewhere else, such as build/review.html.",
            )
    if target.suffix.lower() not in (".html", ".htm") or target.is_dir():
        raise InvalidInput(
            f"{file} is not an .html file.", "Give --html a name such as build/review.html."
        )
    if not target.parent.is_dir():
        raise InvalidInput(
            f"There is no folder {Path(file).parent}.", "Make it, or choose another."
        )
    return target
