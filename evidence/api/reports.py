"""A scenario's answers, read from verified packets."""

import itertools
import re
import tempfile
import weakref
from collections.abc import Callable, Sequence
from difflib import get_close_matches
from pathlib import Path

from attrs import field, frozen

from evidence.history.ledger import Ledger
from evidence.history.packets import OpenPacket
from evidence.history.project import Project, StrPath
from evidence.kinds.change.details import ChangeDetails
from evidence.languages.testfiles import is_test
from evidence.model.answers import Answers, as_text
from evidence.model.codec import sha256
from evidence.model.errors import EvidenceError, InvalidInput
from evidence.model.patterns import matcher
from evidence.model.records import Baseline, Record
from evidence.model.results import PacketView
from evidence.model.run import Run
from evidence.model.text import decode_name, encode_name, some
from evidence.packet.atomic import replacing
from evidence.packet.diffs import path_of, sections
from evidence.packet.layout import ENVELOPE, LATEST, RUN
from evidence.packet.reading import Packet
from evidence.report.html.cards import LOG_BYTES, PageFiles
from evidence.report.html.packet import Subject, render
from evidence.rules.baseline import has_new_answer
from evidence.trust import policy

_DIFFS_IN_A_VIEW = 3


def text_of(packet: Packet, name: str | None) -> str | None:
    return as_text(packet.read(name)) if name and name in packet.names else None


def answers_of(packet: Packet, record: Record) -> Answers:
    """The baseline's answer and the record's."""
    new = text_of(packet, record.answer_file)
    if record.baseline and record.baseline.result_hash == record.observation().result_hash:
        return Answers(new, new)
    return Answers(text_of(packet, record.baseline_answer_file), new)


def first_diffs(records: Sequence[Record], answers: Callable[[Record], Answers]) -> dict[str, str]:
    """By record name, for the first few answers that differ from the baseline's."""
    failed_first = sorted(filter(has_new_answer, records), key=lambda record: record.passed)
    diffs = ((record.name, answers(record).diff()) for record in failed_first)
    return dict(itertools.islice(((n, diff) for n, diff in diffs if diff), _DIFFS_IN_A_VIEW))


def diffs_of(packet: Packet) -> dict[str, str]:
    return first_diffs(packet.records, lambda record: answers_of(packet, record))


def fresh_diffs(view: PacketView) -> dict[str, str]:
    """Of a packet that this process has just sealed, and so needn't verify."""

    def read(name: str) -> bytes | None:
        return (view.packet / name).read_bytes() if (view.packet / name).is_file() else None

    return first_diffs(view.records, lambda record: Answers.of(record, read))


def keep_old_answers(
    project: Project,
    baseline: Baseline,
    records: Sequence[Record],
    store: Callable[[str, bytes], None],
) -> list[str]:
    """Copy each answer that changed from the baseline's packet. Returns limitations."""
    wanted = [r for r in records if r.suite == baseline.suite and has_new_answer(r)]
    if not wanted:
        return []
    lacking = (
        f"The old answers of {baseline.suite} are not shown: the archive has no intact copy of "
        f"the baseline's packet, {baseline.packet[:12]}."
    )
    try:
        packet = OpenPacket.archived(baseline.packet, project).packet
    except (EvidenceError, OSError):
        return [lacking]
    files = {record.name: record.answer_file for record in packet.records}
    for record in wanted:
        if record.baseline and (name := files.get(record.name)):
            data = packet.read(name)
            if sha256(data) == record.baseline.result_hash:
                store(record.baseline_answer_file, data)
    return []


_IN_MEMORY = 16 << 20


class Spool:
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
class KeptAnswers:
    _store: Callable[[str, bytes], None]
    _kept: Spool = field(factory=Spool, init=False)

    def add(self, name: str, data: bytes) -> None:
        self._store(name, data)
        if name.endswith(("answer.txt", "answer.json")):
            self._kept[name] = data

    def diffs(self, records: Sequence[Record]) -> dict[str, str]:
        return first_diffs(records, lambda record: Answers.of(record, self._kept.get))


def one_record(records: Sequence[Record], name: str) -> Record:
    found = [record for record in records if name in (record.id, record.name)]
    if len(found) == 1:
        return found[0]
    if found:
        names = some([record.name for record in found])
        raise InvalidInput(f"More than one suite has `{name}`.", f"Name one of {names}.")
    known = [record.name if "/" in name else record.id for record in records]
    close = get_close_matches(name, known, n=1)
    mend = f"Did you mean `{close[0]}`?" if close else f"It has {some(known, 10)}."
    raise InvalidInput(f"The packet has no scenario `{name}`.", mend)


_BODY = re.compile(rb"^(?:@@ |GIT binary patch$)", re.MULTILINE)
_is_configuration = matcher(
    (
        "**/.*",
        "**/.*/**",
        "**/*.{toml,ini,cfg,conf,yml,yaml,lock,mk,gradle,pth}",
        "**/*.config.*",
        "**/{conftest,setup,noxfile}.py",
        "**/{package,package-lock,tsconfig*}.json",
        "**/{Makefile,Dockerfile,CMakeLists.txt,requirements*.txt,go.mod,go.sum,pom.xml}",
    )
)


def is_sensitive(path: str) -> bool:
    """A test or configuration, which a reviewer should read early."""
    return is_test(path) or _is_configuration(path)


def with_diffs(records: Sequence[Record]) -> list[Record]:
    return [r for r in records if isinstance(r.details, ChangeDetails) and r.details.diff]


def record_with_diff(records: Sequence[Record], scenario: str | None) -> Record:
    chosen = records if scenario is None else [one_record(records, scenario)]
    found = with_diffs(chosen)
    if len(found) > 1:
        raise InvalidInput(
            f"The packet has {len(found):,} diffs.",
            f"Choose one with --scenario: {some([record.name for record in found], 10)}.",
        )
    if not found:
        holder = "The packet" if scenario is None else chosen[0].name
        raise InvalidInput(f"{holder} has no diff.", "`evidence show` says what happened.")
    return found[0]


def diff_of(packet: Packet, record: Record) -> bytes:
    """With paths from the git root. Files with findings lead, then tests and configuration."""
    assert isinstance(record.details, ChangeDetails)
    prefix, flagged = encode_name(record.details.git_prefix), {f.path for f in record.findings}
    parts = sections(packet.read(f"{record.folder}/proposed.diff"))

    def urgency(section: bytes) -> int:
        path = decode_name(path_of(section))
        return 0 if path in flagged else 1 if is_sensitive(path) else 2

    return b"".join(_below(prefix, section) for section in sorted(parts, key=urgency))


def _below(prefix: bytes, section: bytes) -> bytes:
    if not prefix:
        return section
    path = prefix + path_of(section)
    old, new = _quoted(b"a/" + path), _quoted(b"b/" + path)
    body = _BODY.search(section)
    end = body.start() if body else len(section)
    lines = [b"diff --git %s %s" % (old, new)]
    for line in section[:end].split(b"\n")[1:]:
        name = {b"--- ": old, b"+++ ": new}.get(line[:4])
        lines.append(line[:4] + name if name and line[4:] != b"/dev/null" else line)
    return b"\n".join(lines) + section[end:]


def _quoted(name: bytes) -> bytes:
    escaped = re.sub(rb'[^ -~]|["\\]', lambda match: b"\\%03o" % match[0][0], name)
    return b'"%s"' % escaped if escaped != name or b" " in name else name


@frozen
class StoredPage:
    """Stands before a packet's writer, and keeps what `report.html` will quote."""

    _store: Callable[[str, bytes], None]
    _kept: Spool = field(factory=Spool, init=False)

    def add(self, name: str, data: bytes) -> None:
        self._store(name, data)
        if name.endswith(".log"):
            self._kept[name] = data[-LOG_BYTES - 1 :]
        elif name.startswith("suites/") and not name.endswith("/changes.json"):
            self._kept[name] = data

    def write(self, run: Run, records: Sequence[Record], project: Project, out_dir: Path) -> None:
        # A path outside the project means nothing to a reader on another machine.
        inside = out_dir.is_relative_to(project.root)
        latest = str(out_dir.relative_to(project.root) / LATEST) if inside else "PACKET"
        subject = Subject(
            run=run,
            records=records,
            files=PageFiles(self._kept.get, is_sensitive),
            name=f"./{latest}" if latest.startswith("-") else latest,
            self_reviewed=not (project.store / "allowed_signers").exists(),
        )
        self._store("report.html", render(subject))


def verified_page(opened: OpenPacket, ledger: Ledger, view: PacketView) -> bytes:
    # A run has no use for the terminal's library, which is slow to import.
    from evidence.report.terminal import near

    packet = opened.packet
    refusal = policy.unacceptable(opened.facts(ledger))
    homes = (opened.project.out_dir.resolve(), opened.store.archive.resolve())
    subject = Subject(
        run=view.run,
        records=view.records,
        files=PageFiles(
            lambda name: packet.read(name) if name in packet.names else None, is_sensitive
        ),
        name=view.id[:12] if packet.path.parent in homes else near(packet.path),
        self_reviewed=view.self_reviewed,
        view=view,
        obstacle=refusal.problem if refusal else None,
    )
    return render(subject)


def _target(file: StrPath, project: Project) -> Path:
    """Where a page may go: never into a packet or the store, which would then fail to verify."""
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


def write_page(file: StrPath, page: bytes, project: Project) -> None:
    with replacing(_target(file, project)) as stream:
        stream.write(page)
