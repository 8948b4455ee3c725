"""Answers on their way into a packet, so that `report.md` can show how they changed."""

from collections.abc import Callable, Sequence

from attrs import field, frozen

from evidence.api.answers import as_text, first_diffs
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
        return first_diffs(
            records,
            lambda r: Answers(self._text(r.baseline_answer_file), self._text(r.answer_file)),
        )

    def _text(self, name: str | None) -> str | None:
        return as_text(self._kept.get(name))
