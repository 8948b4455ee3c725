"""A scenario's answers, read from verified packets."""

import itertools
import tempfile
import weakref
from collections.abc import Callable, Sequence

from attrs import field, frozen

from evidence.history.packets import OpenPacket
from evidence.history.project import Project
from evidence.model.answers import Answers, as_text
from evidence.model.codec import sha256
from evidence.model.errors import EvidenceError
from evidence.model.records import Baseline, Record
from evidence.model.results import PacketView
from evidence.packet.reading import Packet
from evidence.rules.baseline import has_new_answer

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
