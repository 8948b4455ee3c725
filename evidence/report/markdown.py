"""`report.md`: the worst first, and short enough for a pull-request comment."""

import re
from collections.abc import Iterable, Iterator, Sequence

import attrs

from evidence.model.details import LOCATE_METRICS
from evidence.model.records import Record
from evidence.model.run import Run
from evidence.model.text import shown
from evidence.report import accuracy, wording

_TOKEN = re.compile(r"`(?P<code>[^`]+)`(?P<after>[.,;:)]*)(?!\S)|\S+")
_PLAIN = re.compile(
    r"(?![(\"']*www\.)[(\"']*[^\W_]+(?:[-_'/,.][^\W_]+)*[)\"'%,.;:]*|\.\.\.|→", re.I
)
_LIST_MARK = re.compile(r"^(\d+)([.)])")


def code(text: str) -> str:
    text = shown(text)
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text else f"{fence}{text}{fence}"


def prose(text: str) -> str:
    """Any word that could be markup goes in a code span.

    Backslashes would not do: GitHub still makes mentions and links of escaped text.
    """

    def safe(token: re.Match[str]) -> str:
        if token["code"]:
            return code(token["code"]) + token["after"]
        if _PLAIN.fullmatch(token[0]):
            return token[0]
        word = token[0].rstrip(".,;:") or token[0]
        return code(word) + token[0][len(word) :]

    return _LIST_MARK.sub(r"\1\\\2", _TOKEN.sub(safe, shown(wording.clipped(text.strip()))))


def render(run: Run, records: Sequence[Record]) -> str:
    ordered = wording.worst_first(records)
    failed = [record for record in ordered if not record.passed]
    counters = attrs.asdict(run.counters).items()
    compared = run.suites if run.command == "run" else ()
    graded = wording.any_graded(records)
    columns = ["Result", "Record", "Outcome", "Expected", *(("Grade", "Latency") if graded else ())]
    table, benches = _head(columns), accuracy.accuracies(records)
    # Each section has its own room, so none crowds out another. GitHub allows 65,536 in all.
    sections = [
        f"# Evidence: {run.status}\n\n{wording.headline(records)}.\n",
        f"This is the run's own report, written before any review. {wording.NO_AUTHORITY}\n"
        "`evidence show` checks the packet, and gives its signer and decisions.\n",
        _section("Did not pass", map(_failure, failed), 20_000 if benches else 28_000),
        *_accuracy(benches),
        _section("Not proven", _bullets(run.limitations), 7_000),
        _section("Baselines", _bullets(map(wording.comparison, compared)), 4_000),
        _section("Notes", _bullets(wording.remarks(records)), 6_000),
        _section("Records", (_row(record, graded) for record in ordered), 12_000, table),
        _section("Counters", (f"- `{name}`: {str(n).lower()}\n" for name, n in counters), 500),
        _section("Run", _bullets(_facts(run)), 5_000),
    ]
    return "\n".join(filter(None, sections))


def _section(title: str, items: Iterable[str], room: int, head: str = "") -> str:
    kept, left_out = [], 0
    for item in items:
        room -= len(item.encode())
        if room < 0:
            left_out += 1
        else:
            kept.append(item)
    if left_out:
        kept.append(f"\n{left_out:,} more are in the packet.\n")
    return f"## {title}\n\n{head}{''.join(kept)}" if kept else ""


def _head(columns: Sequence[str]) -> str:
    return f"{_cells(columns)}{'|---' * len(columns)}|\n"


def _cells(cells: Iterable[str]) -> str:
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |\n"


def _accuracy(benches: Sequence[accuracy.Accuracy]) -> Iterator[str]:
    totals = (
        _cells((code(bench.suite), mode, *map(str, bench.totals[mode].values())))
        for bench in benches
        for mode in accuracy.MODES
    )
    caveats = [f"{bench.suite}: {bench.caveat}" for bench in benches if bench.caveat]
    warning = "".join(f"{prose(line)}\n\n" for line in wording.first(caveats, 3))
    yield _section("Accuracy", totals, 1_500, warning + _head(("Suite", "Mode", *LOCATE_METRICS)))
    rows = (
        _cells(
            (code(row.record.name), *map(row.marks, accuracy.MODES), row.pick and code(row.pick))
        )
        for bench in benches
        for row in bench.telling()
    )
    head = f"{accuracy.LEGEND}\n\n{_head(('Scenario', *accuracy.MODES, 'Pick'))}"
    yield _section("Accuracy by scenario", rows, 5_500, head)


def _bullets(lines: Iterable[str], indent: str = "") -> Iterator[str]:
    return (f"{indent}- {prose(line)}\n" for line in lines)


def _failure(record: Record) -> str:
    reasons = _bullets(wording.first(wording.reasons(record), 8), "  ")
    return f"- {code(record.name)}: **{wording.verdict(record)}**\n{''.join(reasons)}"


def _row(record: Record, graded: bool) -> str:
    name = code(record.name).replace("|", r"\|")
    cells = [wording.result(record), name, record.outcome, record.expected]
    if graded:
        cells += map(prose, wording.graded(record))
    return f"| {' | '.join(cells)} |\n"


def _facts(run: Run) -> Iterator[str]:
    yield f"Source: {wording.source(run)}"
    yield f"Contract: {run.contract or 'the built-in default'}"
    yield f"Isolation: {wording.isolation(run)}"
    yield f"Time: `{run.started}` to `{run.finished}`, by evidence {run.evidence_version}"
    yield f"Results digest: `{run.results_digest}`"
    for tool in run.tools:
        version = (tool.version or "of unknown version").removeprefix(f"{tool.name} ")
        yield f"Tool: {tool.name} {version}, SHA-256 `{tool.sha256[:12]}`"
