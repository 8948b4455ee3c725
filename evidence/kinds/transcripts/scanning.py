"""Finding the transcripts that qualify, and counting those left out by reason."""

import json
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import Literal

from attrs import evolve, field, fields_dict, frozen, validators

from evidence.kinds.transcripts.details import LINE_LIMIT, ScanCounts, Tokens, Transcript
from evidence.kinds.transcripts.reading import (
    AgentTally,
    LineReader,
    ToolNames,
    TranscriptFile,
    find,
    tally,
)
from evidence.model.codec import converter, decode, encode, parse_json, structure
from evidence.model.errors import InvalidInput
from evidence.model.limits import Size
from evidence.model.results import Progress
from evidence.model.text import counted, some

LineFilter = Callable[[Iterable[bytes]], Iterable[bytes]]
_DAY = 86_400
_PLAIN_NAME = re.compile(r"[\w.:-]{1,128}(/[\w.:-]{1,128})?")
_SHELLS = frozenset({"Bash", "exec", "exec_command", "local_shell", "shell", "shell_command"})
_MEND = "Give a file written by `evidence transcripts scan DIR --output FILE`."
_LINE = Size(LINE_LIMIT, _MEND)


@frozen(kw_only=True)
class Rules:
    days: int
    """0 for no window."""
    min_calls: int
    tools: tuple[str, ...]
    before: tuple[str, ...]


@frozen
class FolderScan:
    counts: ScanCounts
    records: tuple[Transcript, ...]
    files: tuple[TranscriptFile, ...]
    """The file of each record."""
    until: datetime | None
    """What the window counted back from."""

    def with_paths(self, folder: str) -> tuple[Transcript, ...]:
        pairs = zip(self.records, self.files, strict=True)
        return tuple(evolve(one, path=os.path.relpath(file.path, folder)) for one, file in pairs)


@frozen
class _Candidate:
    record: Transcript
    file: TranscriptFile
    first_use_id: str | None


def scan_folder(
    folder: str, rules: Rules, until: datetime | None, progress: Progress | None = None
) -> FolderScan:
    """Scan a folder. The window counts back from `until`, or else from the newest transcript."""
    counts = Counter[str]()
    return scan_files(find(folder, counts), rules, until, progress, counts=counts)


def scan_files(
    files: Sequence[TranscriptFile],
    rules: Rules,
    until: datetime | None,
    progress: Progress | None = None,
    *,
    counts: Counter[str] | None = None,
    edit: LineFilter = iter,
) -> FolderScan:
    counts = Counter(counts)
    seen = list(_read(files, rules, counts, progress or (lambda *_: None), edit))
    until = until or max((end for end, _ in seen if end), default=None)
    candidates = []
    for end, one in seen:
        if rules.days and end is None:
            counts["undated"] += 1
        elif rules.days and until and end and (until - end).total_seconds() > rules.days * _DAY:
            counts["outside_window"] += 1
        elif isinstance(one, str):
            counts[one] += 1
        else:
            candidates.append(one)
    kept = sorted(_without_forks(candidates), key=_order)
    counts.update(transcripts=len(seen), forks=len(candidates) - len(kept), qualifying=len(kept))
    records, used = tuple(_numbered(one.record for one in kept)), tuple(one.file for one in kept)
    return FolderScan(ScanCounts(**counts), records, used, until)


def _read(
    files: Sequence[TranscriptFile],
    rules: Rules,
    counts: Counter[str],
    progress: Progress,
    edit: LineFilter,
) -> Iterator[tuple[datetime | None, _Candidate | str]]:
    """Each transcript's end, with its record or the reason that it has none."""
    tools, done, total = ToolNames(rules.tools, rules.before), 0, sum(file.size for file in files)

    def tell(read: int) -> None:
        progress((done + read) >> 20, total >> 20, "MiB of transcripts")

    for file in files:
        stream = LineReader(file, tell)
        try:
            threads, bad = tally(edit(stream), tools)
        except OSError:
            threads = []
            counts["unreadable"] += 1
        else:
            counts.update(files=1, bad_lines=bad, long_lines=stream.long_lines)
        for number, thread in enumerate(threads):
            if thread.counts.total() < rules.min_calls:
                yield thread.end, "too_few_calls"
            elif thread.first_use is None:
                yield thread.end, "without_tool"
            else:
                record = _record(thread, thread.first_use, stream.digest.hexdigest(), number)
                yield thread.end, _Candidate(record, file, thread.first_use_id)
        done += file.size
        tell(0)


def _record(thread: AgentTally, first_use: int, digest: str, number: int) -> Transcript:
    return Transcript(
        sha256=digest,
        thread=number,
        subagent=thread.subagent,
        start=_stamp(thread.start),
        end=_stamp(thread.end),
        tool_call_count=thread.counts.total(),
        tool_counts=_by_plain_name(thread.counts),
        first_graph_call_index=first_use,
        pre_graph_grep=thread.searches > 0,
        pre_graph_grep_n=thread.searches,
        tokens=Tokens(*thread.tokens),
    )


def _by_plain_name(counts: Counter[str]) -> dict[str, int]:
    """The counts, with odd names as `(other)`: a garbled name can hold arguments and paths."""
    plain = Counter[str]()
    for name, count in counts.items():
        plain[name if _PLAIN_NAME.fullmatch(name) else "(other)"] += count
    return dict(sorted(plain.items()))


def _numbered(records: Iterable[Transcript]) -> Iterator[Transcript]:
    """The records with `copy` set, so that a repeated line shows that two scans were joined."""
    seen = Counter[tuple[str, int]]()
    for record in records:
        yield evolve(record, copy=seen[record.sha256, record.thread])
        seen[record.sha256, record.thread] += 1


def _stamp(time: datetime | None) -> str | None:
    return time.isoformat(timespec="milliseconds").replace("+00:00", "Z") if time else None


def _order(one: _Candidate) -> tuple[str, str, int]:
    return one.record.start or "", one.record.sha256, one.record.thread


def _without_forks(candidates: list[_Candidate]) -> Iterable[_Candidate]:
    """The longest of each set of transcripts that share their first use of the tool."""
    shortest_first = sorted(candidates, key=lambda one: (one.record.tool_call_count, _order(one)))
    return {one.first_use_id or index: one for index, one in enumerate(shortest_first)}.values()


def warnings(found: FolderScan, rules: Rules) -> tuple[str, ...]:
    """What a scan left out or may have miscounted, in sentences."""
    counts = found.counts
    said = (
        (counts.unreadable, "path", "that could not be read"),
        (counts.not_followed, "path", "to a link, pipe or device"),
        (counts.bad_lines, "line", "cut off, or not a JSON object in UTF-8"),
        (counts.long_lines, "line", f"over {LINE_LIMIT >> 20} MiB"),
        (counts.undated, "transcript", "with no timestamp"),
        (counts.forks, "fork", "made after the first use of the tool"),
    )
    lines = [f"Left out {counted(count, noun)} {why}." for count, noun, why in said if count]
    if not counts.qualifying:
        lines.append(
            f"Nothing qualifies in {counted(counts.files, '.jsonl file')}: "
            f"{counts.outside_window:,} outside the window, {counts.too_few_calls:,} with too few "
            f"calls, {counts.without_tool:,} without the tool."
        )
    if copies := sum(record.copy > 0 for record in found.records):
        lines.append(f"Counted {counted(copies, 'transcript')} whose file has another's bytes.")
    return (*lines, *blind_spots(found, rules))


def blind_spots(found: FolderScan, rules: Rules) -> tuple[str, ...]:
    """A warning if agents may have searched in a way that isn't counted, which favours a PASS."""
    tools = ToolNames(rules.tools, rules.before)
    never = [
        record
        for record in found.records
        if not record.pre_graph_grep
        and not any(tools.is_search(n) and not tools.is_studied(n) for n in record.tool_counts)
    ]
    searches = f"a search by hand ({some(rules.before)})"
    if never and len(never) == len(found.records):
        return (
            f"The rate of 0% may mean nothing: no qualifying transcript has {searches} at any "
            "point. Check that `before` has the names in `tool_counts`, with their case.",
        )
    if shelled := sum(not _SHELLS.isdisjoint(record.tool_counts) for record in never):
        return (
            f"The rate may be too low: a shell is used, and never {searches}, in "
            f"{counted(shelled, 'transcript')}. A shell counts only if `before` names it.",
        )
    return ()


@frozen(kw_only=True)
class ScanLine:
    """One transcript's line in a scan. Only two keys are required, so other scanners fit."""

    version: Literal[1] = 1
    tool_call_count: int = field(validator=validators.ge(0))
    pre_graph_grep: bool
    sha256: str | None = None
    thread: int = 0
    copy: int = 0


def as_lines(records: Iterable[Transcript]) -> Iterator[bytes]:
    for record in records:
        yield encode(json.dumps(converter.unstructure(record), ensure_ascii=False) + "\n")


def read_lines(file: Path, name: str) -> list[ScanLine]:
    """The lines of a saved scan. Raises if one is invalid, or repeats a transcript."""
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


def _line(data: bytes, where: str) -> ScanLine | None:
    _LINE.check(len(data), where)
    if not (text := decode(data, where).strip()):
        return None
    try:
        table = parse_json(text.encode(), where)
        if not isinstance(table, dict):
            raise InvalidInput(f"{where} is not a JSON object.")
        return structure(
            {key: table[key] for key in fields_dict(ScanLine) if key in table}, ScanLine, where
        )
    except InvalidInput as error:
        raise InvalidInput(error.problem, _MEND) from None
