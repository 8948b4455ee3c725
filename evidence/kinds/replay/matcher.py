"""Turning recorded decisions into groups and associations. It does no I/O."""

import hashlib
import itertools
from collections.abc import Iterator, Sequence
from typing import get_args

from evidence.kinds.replay.fixture import (
    Association,
    Fixture,
    Group,
    Issue,
    Merge,
    Pair,
    RecordedDecision,
    Replay,
    Severity,
    compact,
)
from evidence.model.errors import InvalidInput

_Ids = tuple[str, str]


class StaleDecision(InvalidInput):
    """The fixture is valid, except that a decision was made about other records."""


def match(fixture: Fixture, where: str) -> Replay:
    pairs = _decided(fixture, where)
    ids = [finding.id for finding in fixture.findings]
    rank = {
        finding.id: (get_args(Severity).index(finding.severity), position)
        for position, finding in enumerate(fixture.findings)
    }
    same = [(pair.left_id, pair.right_id) for pair in pairs if pair.choice == "same"]
    cohort = fixture.task == "cohort"
    components = _components(ids, same) if cohort else {}
    issues = tuple(_issues(pairs, components))
    # One doubt anywhere and nothing is merged: a wrong merge would hide a finding.
    members = [(name,) for name in components] if issues else dict.fromkeys(components.values())
    groups = tuple(Group(min(group, key=rank.__getitem__), group) for group in members)
    codes = {issue.code for issue in issues}
    return Replay(
        task=fixture.task,
        status="error" if "error" in codes else "unresolved" if codes else "complete",
        findings=fixture.findings,
        threads=fixture.threads,
        pairs=pairs,
        groups=groups,
        associations=() if cohort else tuple(itertools.starmap(Association, same)),
        issues=issues,
        rollup_dedupe_log=tuple(_merge(group) for group in groups if group.member_ids[1:]),
        rollup_ordered_findings=tuple(
            sorted((group.representative_id for group in groups), key=rank.__getitem__)
        ),
    )


def _hashes(fixture: Fixture) -> dict[_Ids, str]:
    """Every pair, in the order of all output."""
    findings = {finding.id: compact(finding) for finding in fixture.findings}
    threads = {thread.id: compact(thread) for thread in fixture.threads if thread.eligible}
    hashes = {}
    for position, (left, record) in enumerate(findings.items(), 1):
        start = hashlib.sha256(
            b'{"schema_version":1,"task":"%s","left":%s,"right":' % (fixture.task.encode(), record)
        )
        others = list(findings.items())[position:] if fixture.task == "cohort" else threads.items()
        for right, other in others:
            digest = start.copy()
            digest.update(other + b"}")
            hashes[left, right] = digest.hexdigest()
    return hashes


def _decided(fixture: Fixture, where: str) -> tuple[Pair, ...]:
    hashes = _hashes(fixture)
    decided: dict[_Ids, RecordedDecision] = {}
    for index, decision in enumerate(fixture.decisions):
        ids = decision.left_id, decision.right_id
        if ids not in hashes and fixture.task == "cohort":
            ids = ids[1], ids[0]
        if ids not in hashes or ids in decided:
            why = "is already decided" if ids in decided else _no_pair(fixture, decision)
            raise InvalidInput(
                f"{where}: `decisions[{index}]`, for {_named(decision)}, {why}",
                "Correct that decision, or remove it.",
            )
        decided[ids] = decision
    if stale := [ids for ids, made in decided.items() if made.input_sha256 != hashes[ids]]:
        lines = [
            f"{where}: the decision for {_named(decided[ids])} is stale: "
            f"`input_sha256` should be {hashes[ids]}"
            for ids in stale[:10]
        ]
        lines += [f"and {len(stale) - 10:,} more"] if stale[10:] else []
        raise StaleDecision("\n".join(lines), "Restore the records, or decide those pairs again.")
    return tuple(
        Pair(*ids, digest, decided[ids].choice if ids in decided else "missing")
        for ids, digest in hashes.items()
    )


def _named(decision: RecordedDecision) -> str:
    return f"`{decision.left_id}` and `{decision.right_id}`"


def _no_pair(fixture: Fixture, decision: RecordedDecision) -> str:
    left, right = decision.left_id, decision.right_id
    threads = {thread.id for thread in fixture.threads}
    known = threads | {finding.id for finding in fixture.findings}
    if left == right:
        return "names one id twice"
    if unknown := [name for name in (left, right) if name not in known]:
        return f"names the unknown id `{unknown[0]}`"
    if left in threads:
        return "has a thread on the left"
    return "names an ineligible thread" if right in threads else "needs a thread on the right"


def _components(ids: Sequence[str], same: Sequence[_Ids]) -> dict[str, tuple[str, ...]]:
    """Each id's connected component. Both the ids and the members are by position."""
    found: dict[str, tuple[str, ...]] = {name: (name,) for name in ids}
    for left, right in same:
        if right not in found[left]:
            joined = tuple(sorted(found[left] + found[right], key=ids.index))
            found.update(dict.fromkeys(joined, joined))
    return found


def _issues(pairs: Sequence[Pair], components: dict[str, tuple[str, ...]]) -> Iterator[Issue]:
    for pair in pairs:
        if pair.choice not in ("same", "different"):
            yield Issue(pair.choice, pair.left_id, pair.right_id)
        elif pair.choice == "different" and pair.right_id in components.get(pair.left_id, ()):
            yield Issue("contradiction", pair.left_id, pair.right_id)


def _merge(group: Group) -> Merge:
    kept = group.representative_id
    return Merge(kept, tuple(name for name in group.member_ids if name != kept))
