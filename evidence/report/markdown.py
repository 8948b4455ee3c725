"""`report.md`: the worst first, and short enough for a pull-request comment."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

from evidence.kinds.change.details import ChangeDetails
from evidence.kinds.locate.details import LOCATE_METRICS
from evidence.model.records import Record
from evidence.model.run import Run
from evidence.model.text import counted, shown
from evidence.report import accuracy, trial, wording
from evidence.rules.verdicts import measured_something

T = TypeVar("T")
_TOKEN = re.compile(r"`(?P<code>[^`]+)`(?P<after>[.,;:)]*)(?!\S)|\S+")
_AUTOLINK = re.compile(r"www\.|\bgh-\d|\b[0-9a-f]{7,40}\b", re.I)
_PLAIN = re.compile(r"[(\"']*[^\W_]+(?:[-_'/,.][^\W_]+)*[)\"'%,.;:]*|\.\.\.|→")
_LIST_MARK = re.compile(r"^(\d+)([.)])")


def _fence(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def code(text: str) -> str:
    text = shown(text)
    fence = _fence(text, 1)
    return f"{fence} {text} {fence}" if "`" in text else f"{fence}{text}{fence}"


def prose(text: str) -> str:
    """Any word that could be markup goes in a code span.

    Backslashes would not do: GitHub still makes mentions and links of escaped text.
    """

    def safe(token: re.Match[str]) -> str:
        if token["code"]:
            return code(token["code"]) + token["after"]
        if _PLAIN.fullmatch(token[0]) and not _AUTOLINK.search(token[0]):
            return token[0]
        word = token[0].rstrip(".,;:") or token[0]
        return code(word) + token[0][len(word) :]

    return _LIST_MARK.sub(r"\1\\\2", _TOKEN.sub(safe, wording.clipped(shown(text.strip()))))


def render(
    run: Run, records: Sequence[Record], answer_diffs: Mapping[str, str] | None = None
) -> str:
    ordered = wording.worst_first(wording.worth_listing(records))
    failed = [record for record in ordered if not record.passed]
    tried = trial.change_and_canary(run, records)
    limitations = trial.limitations(run) if tried else run.limitations
    answers = list((answer_diffs or {}).items())
    benches = accuracy.accuracies(records)
    # Each section has its own room in bytes, 62,000 in all, so none crowds out another.
    sections = [
        f"# Evidence: {run.status}\n",
        _change(*tried) if tried else f"{wording.headline(records)}.\n",
        "" if measured_something(records) else f"**{wording.NOTHING_MEASURED}**\n",
        _section("Did not pass", _fitted(failed, _failure, 22_000)),
        _section("Changed answers", _fitted(answers, lambda pair: _answer(*pair), 7_000)),
        _section("Not proven", _fitted(limitations, _bullet, 6_000)),
        _section("Accuracy", _totals(benches)),
        _section("Notes", _fitted(wording.remarks(records), _bullet, 4_000)),
        _folded("Accuracy by scenario", _marks(benches)),
        _folded(counted(len(ordered), "record"), _records(ordered)),
        _folded(
            "Source, baselines, tools and counters",
            _fitted([*_facts(run, records)], _bullet, 5_000),
        ),
        f"This is the run's own report, written before any review. {wording.NO_AUTHORITY} "
        "`evidence show` checks the packet, and gives its signer and decisions.\n",
    ]
    return "\n".join(filter(None, sections))


def _fitted(items: Sequence[T], write: Callable[[T], str], room: int, head: str = "") -> str:
    kept: list[str] = []
    for text in map(write, items):
        room -= len(text.encode())
        if room < 0:
            rest = len(items) - len(kept)
            kept.append(f"\n{rest:,} more {'is' if rest == 1 else 'are'} in the packet.\n")
            break
        kept.append(text)
    return head + "".join(kept) if kept else ""


def _section(title: str, body: str) -> str:
    return body and f"## {title}\n\n{body}"


def _folded(title: str, body: str) -> str:
    return body and f"<details><summary>{title}</summary>\n\n{body}\n</details>\n"


def _head(columns: Sequence[str]) -> str:
    return f"{_cells(columns)}{'|---' * len(columns)}|\n"


def _cells(cells: Iterable[str]) -> str:
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |\n"


def _bullet(line: str) -> str:
    return f"- {prose(line)}\n"


def _change(change: Record, canary: Record) -> str:
    facts = {
        "Files": prose(trial.files(change)),
        "Tests": prose(trial.tests(change)),
        "Canary": prose(trial.canary_result(change, canary)),
    }
    if isinstance(change.details, ChangeDetails):
        facts = {"Change": code(wording.clipped(shown(change.details.candidate), 200)), **facts}
    return _fitted(list(facts), lambda label: f"- **{label}:** {facts[label]}\n", 3_000)


def _failure(record: Record) -> str:
    reasons = (f"  {_bullet(line)}" for line in wording.first(wording.reasons(record), 8))
    return f"- {code(record.name)}: **{wording.verdict(record)}**\n{''.join(reasons)}"


def _answer(name: str, diff: str) -> str:
    lines = diff.removeprefix("--- old\n+++ new\n").removesuffix("\n").expandtabs().split("\n")
    text = "\n".join(wording.clipped(shown(line), 120) for line in wording.first(lines, 12))
    fence = _fence(text, 3)
    return f"{code(name)}\n\n{fence}diff\n{text}\n{fence}\n\n"


def _totals(benches: Sequence[accuracy.Accuracy]) -> str:
    totals = [
        (code(bench.suite), mode, *map(str, bench.totals[mode].values()))
        for bench in benches
        for mode in accuracy.MODES
    ]
    caveats = [f"{bench.suite}: {bench.caveat}" for bench in benches if bench.caveat]
    warning = "".join(f"{prose(line)}\n\n" for line in wording.first(caveats, 3))
    return _fitted(totals, _cells, 1_500, warning + _head(("Suite", "Mode", *LOCATE_METRICS)))


def _marks(benches: Sequence[accuracy.Accuracy]) -> str:
    def line(row: accuracy.AccuracyRow) -> str:
        marks = map(row.marks, accuracy.MODES)
        return _cells((code(row.record.name), *marks, row.pick and code(row.pick)))

    head = f"{accuracy.LEGEND}\n\n{_head(('Scenario', *accuracy.MODES, 'Pick'))}"
    return _fitted([row for bench in benches for row in bench.telling()], line, 4_500, head)


def _records(records: Sequence[Record]) -> str:
    graded = wording.any_graded(records)

    def row(record: Record) -> str:
        cells = [wording.result(record), code(record.name), record.outcome, record.expected]
        return _cells([*cells, *map(prose, wording.graded(record))] if graded else cells)

    columns = ["Result", "Record", "Outcome", "Expected", *(("Grade", "Latency") if graded else ())]
    return _fitted(records, row, 9_000, _head(columns))


def _facts(run: Run, records: Sequence[Record]) -> Iterator[str]:
    yield f"Source: {wording.source(run)}"
    yield f"Contract: {run.contract or 'the built-in default'}"
    yield f"Isolation: {wording.isolation(run)}"
    if workers := wording.workers(records):
        yield f"Workers: {workers}"
    yield f"Time: `{run.started}` to `{run.finished}`, by evidence {run.evidence_version}"
    yield f"Results digest: `{run.results_digest}`"
    yield from (f"{meaning}: {value}" for _, meaning, value in wording.counters(run))
    if run.command == "run":
        yield from wording.comparisons(run.suites)
    for tool in run.tools:
        version = tool.version or "of unknown version"
        version = re.sub(f"^{re.escape(tool.name)} ", "", version, flags=re.I)
        yield f"Tool: {tool.name} {version}, SHA-256 `{tool.sha256[:12]}`{wording.whose(tool)}"
