"""Reading baselines. One is trusted only if a promotion in force signed its digest."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from evidence.history.ledger import Ledger
from evidence.history.signers import Signers
from evidence.history.store import Store
from evidence.model.codec import load, sha256
from evidence.model.errors import Refused
from evidence.model.ledger import Promotion
from evidence.model.records import Baseline
from evidence.model.run import SuiteRun
from evidence.packet.reading import Packet
from evidence.trust import promotions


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
    ledger, files = Ledger(store, Signers.of(store.root)), store.read_baselines()
    for suite in sorted(files.keys() | ledger.promotions.keys()):
        verified_digest(ledger, suite, files)
    return {
        suite: (load(data, Baseline, _name(suite)), sha256(data))
        for suite, data in sorted(files.items())
    }


def verified_digest(ledger: Ledger, suite: str, files: Mapping[str, bytes]) -> str | None:
    """The digest of a suite's baseline, or None if it has none. A file not in force is refused."""
    digest, latest = _digest(files.get(suite)), list(ledger.in_force(suite).values())
    # After a fork, the file that the user restored chooses between the promotions.
    if digest not in promotions.baseline_digests(suite, latest):
        raise _disagreement(ledger, suite, digest, latest)
    return digest


def restore(ledger: Ledger, packet: Packet, suites: Iterable[SuiteRun]) -> dict[str, str]:
    """Write again each spoiled baseline that is in force from this packet.

    Returns the id of the promotion behind each, by suite.
    """
    store, restored = ledger.store, {}
    files = store.read_baselines()
    for suite in suites:
        name, data = suite.name, promotions.baseline_of(packet, suite)
        signed = {body.baselines[name].after: id for id, body in ledger.in_force(name).items()}
        if _digest(files.get(name)) in signed or _digest(data) not in signed:
            continue
        if data is None:
            store.baseline_file(name).unlink()
        else:
            store.put(store.baseline_file(name), data)
        restored[name] = signed[_digest(data)]
    return restored


def _digest(data: bytes | None) -> str | None:
    return None if data is None else sha256(data)


def _disagreement(
    ledger: Ledger, suite: str, digest: str | None, latest: list[Promotion]
) -> Refused:
    name, own = _name(suite), ledger.promotions.get(suite, {})
    restore = " or ".join(
        f"`evidence promote {body.packet[:12]} --suite {suite}`" for body in latest
    )
    for entry, body in own.items():
        if body.baselines[suite].after == digest and digest and (reason := ledger.why_void(entry)):
            back = f"Restore the last valid baseline with {restore}" if latest else f"Delete {name}"
            return Refused(
                f"{name} comes from a promotion that doesn't count, {entry[:12]}: {reason}.",
                f"{back}, then run, review and promote. Or, if you trust the keys behind it, "
                "list them with `evidence signers add`, and end one only with `signers retire`.",
            )
    if len(latest) > 1:
        return Refused(
            f"The baseline of `{suite}` has forked: it was promoted on {len(latest)} branches, and "
            f"{name} is none of their baselines.",
            f"Restore one side's file, from git or with {restore}. "
            "The next promotion ends the fork.",
        )
    if not latest:
        return Refused(
            f"No promotion in the ledger names {name}.",
            "Restore .evidence/ledger/ from git, or delete that file: "
            "only `evidence promote` makes baselines.",
        )
    if latest[0].baselines[suite].after is None:
        return Refused(f"{name} is there, but a promotion retired it.", "Delete that file.")
    if digest is None:
        what = "was deleted"
    elif any(body.baselines[suite].after == digest for body in own.values()):
        what = "was rolled back to an earlier baseline"
    else:
        what = "was edited"
    return Refused(
        f"{name} {what}: it is not what the suite's latest promotion signed.",
        f"Restore it from git, or with {restore}.",
    )


def _name(suite: str) -> str:
    return f".evidence/baselines/{suite}.json"
