"""A scenario's answers, read from verified packets."""

import itertools
from collections.abc import Callable, Sequence

from evidence.api.packets import Opened
from evidence.api.project import Project
from evidence.model.answers import Answers, as_text
from evidence.model.codec import sha256
from evidence.model.comparison import has_new_answer
from evidence.model.errors import EvidenceError
from evidence.model.records import Baseline, Record
from evidence.model.results import PacketView
from evidence.packet.reading import Packet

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
        packet = Opened.archived(baseline.packet, project).packet
    except (EvidenceError, OSError):
        return [lacking]
    files = {record.name: record.answer_file for record in packet.records}
    for record in wanted:
        if record.baseline and (name := files.get(record.name)):
            data = packet.read(name)
            if sha256(data) == record.baseline.result_hash:
                store(record.baseline_answer_file, data)
    return []
