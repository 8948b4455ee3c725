"""Finding the record that a user names."""

from collections.abc import Sequence
from difflib import get_close_matches

from evidence.model.errors import InvalidInput
from evidence.model.records import Record
from evidence.model.text import some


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
