"""A scenario's two scans and its verdict, and the faults planted in them."""

import json
import tempfile
from collections.abc import Iterable, Iterator
from fractions import Fraction

from attrs import evolve, frozen

from evidence.kinds.protocol import Fault, Measurement, NothingToPlant
from evidence.kinds.stray import stray_write
from evidence.kinds.transcripts.judging import judge, rates
from evidence.kinds.transcripts.reading import Tools, agent_of, parse
from evidence.kinds.transcripts.scanning import (
    Found,
    blind_spots,
    scan_files,
    scan_folder,
    warnings,
)
from evidence.kinds.transcripts.spec import Spec
from evidence.kinds.transcripts.stored import as_lines
from evidence.model.details import TranscriptDetails
from evidence.model.outcomes import failed_check
from evidence.model.records import Gate
from evidence.model.text import counted
from evidence.workspace.lab import Lab

_NO_CAUSE = (
    "A change in the rate of searching by hand does not show its cause: "
    "tasks, models and prompts may differ between the transcripts."
)
_UNREAD = "Some transcripts could not be read, and the rates leave them out."
_UNSEEN = "Some agents may have searched by hand with a tool that `before` does not name."


@frozen
class _Scans:
    post: Found
    baseline: Found | Fraction


def measure(spec: Spec, lab: Lab) -> Measurement:
    def tell(done: int, total: int, unit: str) -> None:
        lab.say(f"{done:,} of {total:,} {unit}")

    def scan(folder: str) -> Found:
        key = ("transcripts", folder, spec.rules)
        return lab.once(key, lambda: scan_folder(folder, spec.rules, None, tell))

    baseline = scan(spec.baseline) if isinstance(spec.baseline, str) else spec.baseline
    return _judged(spec, _Scans(scan(spec.post), baseline))


def _judged(spec: Spec, scans: _Scans) -> Measurement:
    post, baseline = scans.post, scans.baseline
    sides = {"post": post} | ({"baseline": baseline} if isinstance(baseline, Found) else {})
    then = rates(baseline.records) if isinstance(baseline, Found) else baseline
    verdict = judge(rates(post.records), then, spec.limits)
    rate = verdict.post.all.rate
    return Measurement(
        metrics={
            # Unrounded, 10/60 to 13/60 is a hair over a tolerance of 5%.
            "rate": None if rate is None else round(rate, 12),
            "baseline_rate": verdict.baseline_rate,
            "drop": verdict.drop,
            "transcripts": verdict.post.all.transcripts,
        },
        gates={"rate": Gate("lower", float(spec.tolerance))},
        findings=tuple(failed_check(c.name, c.message) for c in verdict.conditions if not c.met),
        files={f"{side}.jsonl": b"".join(as_lines(one.records)) for side, one in sides.items()},
        notes=tuple(f"{side}: {line}" for side, one in sides.items() for line in _notes(one, spec)),
        limitations=(
            _NO_CAUSE,
            *[_UNREAD] * any(one.counts.unreadable for one in sides.values()),
            *[_UNSEEN] * bool(blind_spots(post, spec.rules)),
        ),
        details=TranscriptDetails(
            comparison=verdict, scans={side: one.counts for side, one in sides.items()}
        ),
        raw=scans,
    )


def _notes(found: Found, spec: Spec) -> Iterator[str]:
    rate = rates(found.records).all
    if rate.rate is not None:
        yield (
            f"{rate.searched_first:,} of {rate.transcripts:,} searched by hand first: "
            f"{rate.rate:.1%}, with a 95% interval of {rate.low:.1%} to {rate.high:.1%}."
        )
    if found.until and found.counts.outside_window:
        # One wrong clock moves the window, and the date shows it.
        yield (
            f"Left out {counted(found.counts.outside_window, 'transcript')} from over "
            f"{counted(spec.rules.days, 'day')} before the newest, of {found.until.date()}."
        )
    yield from warnings(found, spec.rules)


def plant(fault: Fault, spec: Spec, first: Measurement, lab: Lab) -> Measurement:
    if fault is Fault.STRAY_WRITE:
        # Measuring needs no workspace, so an empty one will do, however large the transcripts.
        with lab.workspace(tempfile.mkdtemp(dir=lab.site.folder)) as workspace:
            return stray_write(workspace, spec.scope, first)
    scans = first.raw
    assert isinstance(scans, _Scans)
    files, until = sorted(set(scans.post.files)), scans.post.until
    if fault is Fault.NOTHING:
        post = scan_files(files, spec.rules, until)
        return evolve(_judged(spec, evolve(scans, post=post)), files={})
    tools = Tools(spec.rules.tools, spec.rules.before)
    names = (name for name in spec.rules.before if tools.is_search(name))
    if (name := next((name for name in names if not tools.is_studied(name)), None)) is None:
        raise NothingToPlant("`before` names no tool plainly")
    records = scans.post.records
    if sum(not record.pre_graph_grep for record in records) <= spec.tolerance * len(records):
        raise NothingToPlant("the rate is already within `tolerance` of 100%")
    post = scan_files(files, spec.rules, until, edit=lambda lines: _searching_first(lines, name))
    note = f"Planted: every agent begins with a call of {name}"
    return evolve(_judged(spec, evolve(scans, post=post)), files={}, notes=(note,))


def _searching_first(lines: Iterable[bytes], tool: str) -> Iterator[bytes]:
    begun: set[str | None] = set()
    call = {"type": "assistant", "message": {"content": [{"type": "tool_use", "name": tool}]}}
    for line in lines:
        if (entry := parse(line)) is not None and agent_of(entry) not in begun:
            begun.add(agent_of(entry))
            agent = {key: entry.get(key) for key in ("isSidechain", "agentId")}
            yield json.dumps(call | agent).encode()
        yield line
