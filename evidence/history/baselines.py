"""Baselines are believed only as far as signed promotions name them."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from evidence.history.entries import Entries
from evidence.history.ledger import Ledger
from evidence.history.signers import Signers
from evidence.history.store import Store
from evidence.model.codec import dump, load, sha256
from evidence.model.errors import Refused
from evidence.model.ledger import Promotion
from evidence.model.records import Baseline
from evidence.model.run import SuiteRun
from evidence.packet.reading import Packet
from evidence.trust import ancestry, policy
from evidence.trust.policy import Signed


def promotions_in_force(ledger: Ledger) -> dict[str, Promotion] | None:
    """By suite. None if only a reading of the whole ledger can tell."""
    history = ledger.history
    promotions = history.of_kind(Promotion)
    newest = ancestry.latest(history.links, promotions)
    if promotions and not newest:
        return None
    listed = set(newest)
    for entry in newest:
        body = _promotion(history, entry)
        if body is None or body.earlier is None or not _counts(ledger, entry):
            return None
        listed.update(*body.earlier.values())
    claims: defaultdict[str, dict[str, Promotion]] = defaultdict(dict)
    for entry in listed:
        if (body := _promotion(history, entry)) is None:
            return None
        for suite in body.baselines:
            claims[suite][entry] = body
    found = {}
    for suite, own in claims.items():
        tips = ancestry.latest(history.links, own)
        if len(tips) != 1 or not _counts(ledger, tips[0]):
            return None
        if not _leads_to_all(history, suite, tips[0], set(own)):
            return None
        found[suite] = own[tips[0]]
    return found


def _leads_to_all(history: Entries, suite: str, start: str, wanted: set[str]) -> bool:
    """Step back through a suite's promotions. After a merge, that is the length of a branch."""
    reached, last = {start}, {start}
    while last and not wanted <= reached:
        bodies = filter(None, (_promotion(history, entry) for entry in last))
        last = {entry for body in bodies for entry in (body.earlier or {}).get(suite, ())} - reached
        reached |= last
    return wanted <= reached


def _promotion(history: Entries, entry: str) -> Promotion | None:
    body = history.get(entry)
    return body if isinstance(body, Promotion) else None


def _counts(ledger: Ledger, promotion: str) -> bool:
    return ledger.signers.knows(ledger.history[promotion].signer) and not ledger.flaw(promotion)


# A baseline of format 1 as first released. Fields added since must not disown the old digests.
_FIRST_KEYS = ("version", "suite", "kind", "packet", "scenarios")
_FIRST_SCENARIO_KEYS = ("outcome", "definition", "metrics", "failing")


def current_baselines(store: Path) -> dict[str, tuple[Baseline, str]]:
    """Each suite's baseline, with the digest of its file."""
    files = Store(store)
    try:
        return _read(files)
    except (Refused, FileNotFoundError):
        # A promotion may have been under way. Only a second look, in the lock, can tell.
        with files.locked():
            return _read(files)


def _read(store: Store) -> dict[str, tuple[Baseline, str]]:
    ledger = Ledger(store, Signers.of(store.root), lazy=True)
    files = store.read_baselines()
    if not _as_indexed(ledger, files):
        ledger.history.open_all()
        for suite in sorted(files.keys() | ledger.promoted_suites()):
            believed(ledger, suite, files)
    return {
        suite: (load(data, Baseline, _name(suite)), sha256(data))
        for suite, data in sorted(files.items())
    }


def _as_indexed(ledger: Ledger, files: Mapping[str, bytes]) -> bool:
    """Whether every baseline is believed, by a few entries. A no is for `believed` to explain."""
    if (found := promotions_in_force(ledger)) is None:
        return False
    signed = {suite: body.baselines[suite].after for suite, body in found.items()}
    return all(_digest(files.get(suite)) == signed.get(suite) for suite in {*files, *signed})


def believed(ledger: Ledger, suite: str, files: Mapping[str, bytes]) -> str | None:
    """The digest of a suite's baseline, if it has one and the ledger agrees with the file."""
    digest = _digest(files.get(suite))
    tips = ledger.latest_promotions(suite)
    # After a fork, the file that the user restored chooses between the promotions.
    if digest in policy.in_force(suite, (tip.body for tip in tips)):
        return digest
    raise _disagreement(ledger, suite, digest, tips)


def baseline_of(packet: Packet, suite: SuiteRun) -> bytes | None:
    """The file that promoting a suite writes. None if the suite is gone."""
    if not suite.files:
        return None
    scenarios = {
        record.id: record.observation()
        for record in sorted(packet.records, key=lambda record: record.id)
        if record.is_scenario and record.suite == suite.name
    }
    return dump(Baseline(suite=suite.name, kind=suite.kind, packet=packet.id, scenarios=scenarios))


def require_follows(
    packet: Packet, promotion: Promotion, name: str, replaceable: Collection[str | None]
) -> None:
    """A signed move is the one that `promote` makes. `replaceable` are its time's baselines."""
    if packet.run.command == "try":
        raise Refused("A packet from `evidence try` is never promoted.")
    if promotion.contract != sha256(packet.contract_data):
        raise Refused("The contract that it names is not the packet's.")
    move = promotion.baselines[name]
    suite = next((suite for suite in packet.run.suites if suite.name == name), None)
    if suite is None:
        raise Refused(f"The packet has no suite `{name}`.")
    policy.require_promotable(suite, move.before)
    if move.before not in replaceable:
        raise Refused(f"The packet was stale: `{name}` had another baseline by then.")
    if move.after not in _spellings(baseline_of(packet, suite)):
        raise Refused(f"Its baseline of `{name}` does not follow from the packet.")


def _spellings(baseline: bytes | None) -> set[str | None]:
    """The digests that releases have given this baseline."""
    if baseline is None:
        return {None}
    table = json.loads(baseline)
    first = {key: table[key] for key in _FIRST_KEYS}
    first["scenarios"] = {
        id: {key: seen[key] for key in _FIRST_SCENARIO_KEYS}
        for id, seen in table["scenarios"].items()
    }
    return {sha256(baseline), sha256(dump(first))}


def restore(
    ledger: Ledger, packet: Packet, suites: Iterable[SuiteRun]
) -> dict[str, Signed[Promotion]]:
    """Write again each spoiled baseline whose latest promotion is of this packet."""
    store, restored = ledger.store, {}
    files = store.read_baselines()
    for suite in suites:
        tips = {
            tip.body.baselines[suite.name].after: tip
            for tip in ledger.latest_promotions(suite.name)
        }
        data = baseline_of(packet, suite)
        if _digest(files.get(suite.name)) in tips or _digest(data) not in tips:
            continue
        if data is None:
            store.baseline_file(suite.name).unlink()
        else:
            store.put(store.baseline_file(suite.name), data)
        restored[suite.name] = tips[_digest(data)]
    return restored


def _digest(data: bytes | None) -> str | None:
    return None if data is None else sha256(data)


def _disagreement(
    ledger: Ledger, suite: str, digest: str | None, tips: list[Signed[Promotion]]
) -> Refused:
    name = _name(suite)
    restore = " or ".join(
        f"`evidence promote {tip.body.packet[:12]} --suite {suite}`" for tip in tips
    )
    for entry, body in ledger.promotions(suite).items():
        if body.baselines[suite].after == digest and digest and (flaw := ledger.flaw(entry)):
            back = f"Restore the last valid baseline with {restore}" if tips else f"Delete {name}"
            return Refused(
                f"{name} comes from a promotion that doesn't count, {entry[:12]}: {flaw}.",
                f"{back}, then run, review and promote. Or, if you trust the keys behind it, "
                "list them with `evidence signers add`, and end one only with `signers retire`.",
            )
    if len(tips) > 1:
        return Refused(
            f"The baseline of `{suite}` has forked: it was promoted on {len(tips)} branches, and "
            f"{name} is none of their baselines.",
            f"Restore one side's file, from git or with {restore}. "
            "The next promotion ends the fork.",
        )
    if not tips:
        return Refused(
            f"No promotion in the ledger names {name}.",
            "Restore .evidence/ledger/ from git, or delete that file: "
            "only `evidence promote` makes baselines.",
        )
    if tips[0].body.baselines[suite].after is None:
        return Refused(f"{name} is there, but a promotion retired it.", "Delete that file.")
    if digest is None:
        what = "was deleted"
    elif any(body.baselines[suite].after == digest for body in ledger.promotions(suite).values()):
        what = "was rolled back to an earlier baseline"
    else:
        what = "was edited"
    return Refused(
        f"{name} {what}: it is not what the suite's latest promotion signed.",
        f"Restore it from git, or with {restore}.",
    )


def _name(suite: str) -> str:
    return f".evidence/baselines/{suite}.json"
