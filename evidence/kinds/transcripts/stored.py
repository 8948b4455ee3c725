"""A scan as a file: one JSON line for each transcript."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal

from attrs import field, fields_dict, frozen, validators

from evidence.model.codec import converter, decode, encode, parse_json, structure
from evidence.model.errors import InvalidInput
from evidence.model.limits import Size
from evidence.model.transcripts import LINE_LIMIT, Transcript

_MEND = "Give a file written by `evidence transcripts scan DIR --output FILE`."
_LINE = Size(LINE_LIMIT, _MEND)


@frozen(kw_only=True)
class Line:
    """What a comparison reads. It needs only two keys, so another scanner's output will do."""

    version: Literal[1] = 1
    tool_call_count: int = field(validator=validators.ge(0))
    pre_graph_grep: bool
    sha256: str | None = None
    thread: int = 0
    copy: int = 0


def as_lines(records: Iterable[Transcript]) -> Iterator[bytes]:
    for record in records:
        yield encode(json.dumps(converter.unstructure(record), ensure_ascii=False) + "\n")


def read_lines(file: Path, name: str) -> list[Line]:
    try:
        with file.open("rb") as stream:
            lines = enumerate(iter(lambda: stream.readline(LINE_LIMIT + 1), b""), 1)
            found = [_line(data, f"{name}, line {number}") for number, data in lines]
    except OSError as error:
        raise InvalidInput(f"{name} can't be read: {error.strerror}.", _MEND) from None
    first: dict[tuple[str, int, int], int] = {}
    for number, line in enumerate(found, 1):
        if line and line.sha256:
            earlier = first.setdefault((line.sha256, line.thread, line.copy), number)
            if earlier != number:
                raise InvalidInput(
                    f"{name}, line {number} is the transcript of line {earlier} again.",
                    "Scans that overlap can't be joined. Scan once, with more --days.",
                )
    return [line for line in found if line]


def _line(data: bytes, where: str) -> Line | None:
    _LINE.check(len(data), where)
    if not (text := decode(data, where).strip()):
        return None
    try:
        table = parse_json(text.encode(), where)
        if not isinstance(table, dict):
            raise InvalidInput(f"{where} is not a JSON object.")
        return structure(
            {key: table[key] for key in fields_dict(Line) if key in table}, Line, where
        )
    except InvalidInput as error:
        raise InvalidInput(error.problem, _MEND) from None
