"""Answers on their way into a packet, so that `report.md` can show how they changed."""

from collections.abc import Callable, Sequence

from attrs import field, frozen

from evidence.api.answers import first_diffs
from evidence.api.spool import Spool
from evidence.model.answers import Answers
from evidence.model.records import Record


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
