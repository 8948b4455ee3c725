"""A scenario's keys, and a fixture's bytes to a measurement. The controls come this way too."""

from collections.abc import Iterable, Iterator
from typing import Literal

from attrs import frozen

from evidence.kinds.protocol import Keys, Measurement
from evidence.kinds.replay.matcher import StaleDecision
from evidence.kinds.replay.reading import replay_bytes
from evidence.kinds.replay.result import Replay
from evidence.model.codec import sha256
from evidence.model.details import ReplayDetails
from evidence.model.errors import InvalidInput
from evidence.model.outcomes import Finding, Rule, failed_check
from evidence.model.text import some

_ANSWER = "answer.txt"


@frozen(kw_only=True)
class ReplayKeys(Keys):
    fixture: str
    expect_status: Literal["complete", "unresolved"] | None = None
    expect_groups: tuple[tuple[str, ...], ...] | None = None
    expect_associations: dict[str, tuple[str, ...]] | None = None


def grade(keys: ReplayKeys, data: bytes) -> Measurement:
    try:
        result = replay_bytes(data, keys.fixture)
    except InvalidInput as error:
        rule = Rule.STALE_DECISION if isinstance(error, StaleDecision) else Rule.CRASH
        problems = tuple(Finding(rule, line) for line in error.problem.split("\n"))
        return Measurement(findings=problems, notes=(error.mend,) if error.mend else ())
    checks = dict(_checks(keys, result))
    answer = "".join(f"{line}\n" for line in _answer(result)).encode()
    return Measurement(
        metrics={name: problem is None for name, problem in checks.items()}
        | {
            "pair_count": len(result.pairs),
            "group_count": len(result.groups),
            "association_count": len(result.associations),
            "issue_count": len(result.issues),
        },
        findings=tuple(failed_check(name, problem) for name, problem in checks.items() if problem),
        files={_ANSWER: answer, "result.json": result.to_bytes()},
        details=ReplayDetails(
            result_hash=sha256(answer),
            answer=_ANSWER,
            exact=True,
            fixture=keys.fixture,
            fixture_sha256=sha256(data),
            task=result.task,
            status=result.status,
        ),
        raw=data,
    )


def _answer(result: Replay) -> Iterator[str]:
    """What is compared with the baseline. No pair hash covers a choice, so each is here."""
    yield f"task {result.task}"
    yield f"status {result.status}"
    for group in result.groups:
        yield f"group {' '.join(group.member_ids)}: represented by {group.representative_id}"
    for link in result.associations:
        yield f"association {link.finding_id} {link.thread_id}"
    for pair in result.pairs:
        yield f"pair {pair.left_id} {pair.right_id}: {pair.choice}"


def _checks(keys: ReplayKeys, result: Replay) -> Iterator[tuple[str, str | None]]:
    yield "no_errors", result.failure
    if keys.expect_status is not None:
        problem = f"the status is {result.status}, not {keys.expect_status}"
        yield "status", None if result.status == keys.expect_status else problem
    if keys.expect_groups is not None:
        groups = (sorted(group.member_ids) for group in result.groups)
        yield "groups", _differences("groups", groups, map(sorted, keys.expect_groups))
    if keys.expect_associations is not None:
        found = ((link.finding_id, link.thread_id) for link in result.associations)
        stated = keys.expect_associations.items()
        wanted = ((finding, thread) for finding, threads in stated for thread in threads)
        yield "associations", _differences("associations", found, wanted)


def _differences(
    what: str, found: Iterable[Iterable[str]], wanted: Iterable[Iterable[str]]
) -> str | None:
    have, want = ({tuple(ids) for ids in side} for side in (found, wanted))
    parts = [
        f"{label} {some([f'[{some(ids)}]' for ids in sorted(odd)])}"
        for label, odd in (("missing", want - have), ("unexpected", have - want))
        if odd
    ]
    return f"the {what} differ: {'; '.join(parts)}" if parts else None
