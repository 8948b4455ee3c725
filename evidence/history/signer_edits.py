"""Listing, adding and retiring the keys in `allowed_signers`."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from attrs import evolve

from evidence.history.baselines import verified_digest
from evidence.history.entries import now, sign_entry
from evidence.history.keys import PublicKey, Role, public_half, signing_key
from evidence.history.ledger import Ledger, reviewer_of
from evidence.history.project import StrPath
from evidence.history.signers import Grant, Signers, has_second_key, line_for, with_valid_before
from evidence.history.store import Store
from evidence.model.codec import decode
from evidence.model.errors import InvalidInput, Refused
from evidence.model.ledger import Retirement
from evidence.model.results import SignerList, SignerView
from evidence.model.text import counted, shown, storable

_NAME = re.compile(r'[^\s"#,*?!][^",*?]*(?<! )')
_PUBLIC = "Give --key a .pub file, or its one line in quotes."


def add_signer(
    store: Store, name: str, role: Role, key: StrPath | None, aliases: Sequence[str] = ()
) -> SignerList:
    """List a key, inside `Store.writing`. The result's notes say what follows from that."""
    before = Ledger(store, Signers.of(store.root))
    names = list(dict.fromkeys([name, *aliases]))
    for given in names:
        if not (_NAME.fullmatch(given) and given.isprintable()):
            raise InvalidInput(
                f"`{shown(given)}` can't be a signer's name.",
                "Give one name, such as an email address, without quotes, commas, `*` or `?`. "
                "Give each other name with --alias.",
            )
    public = signing_key(role).public if key is None else _read_public_key(os.fspath(key))
    signer = before.identify(public, role)
    if signer.retired:
        raise Refused(
            f"The key {signer.key} went out of service at {signer.retired}, for good.",
            "Make a new key with ssh-keygen, and give it to --key.",
        )
    if signer.listed and signer.principals.issuperset(names):
        return evolve(_listing(before), notes=(f"{name} already has this key for {role.word}.",))
    text = before.signers.text or ""
    end = "\r\n" if "\r\n" in text else "\n"
    text += ("" if text[-1:] in "\n" else end) + line_for(",".join(names), role, public) + end
    after = Ledger(store, Signers.parse(text.encode(), str(store.signers)))
    notes = list(_consequences(before, after))
    if others := sorted(signer.principals.difference(names)):
        notes.append(f"{name} and {others[0]} share this key, so they count as one person.")
    store.put(store.signers, text.encode())
    return evolve(_listing(after), changed=(signer.key,), notes=tuple(notes))


def _read_public_key(given: str) -> PublicKey:
    if "PRIVATE KEY" in given:
        raise InvalidInput("That is a private key, which must stay secret.", _PUBLIC)
    path = os.path.expanduser(given)
    if os.path.isfile(path):
        if b"PRIVATE KEY" in (data := Path(path).read_bytes()):
            return public_half(Path(path))
        given = decode(data, path)
    elif " " not in given.strip():
        raise InvalidInput(f"There is no key file at {shown(path):.200}.", _PUBLIC)
    try:
        [line] = given.strip().splitlines()
        public = PublicKey.parse(line)
        if has_second_key(line):
            raise ValueError
    except ValueError:
        raise InvalidInput(f"{shown(path):.200} is not one SSH public key.", _PUBLIC) from None
    public.require_valid()
    return public


def _consequences(before: Ledger, after: Ledger) -> Iterator[str]:
    if not before.signers.checked:
        yield (
            "Self-review has ended: only listed keys count now, and nobody accepts a packet that "
            "they ran. If you work alone, set `self_review = true` in the contract's [review]."
        )
    for role in Role:
        if not any(after.identify(grant.key, role).listed for grant in after.signers.grants):
            yield (
                f"No {role.word} key is listed yet, so no packet can be accepted. List yours with "
                f"`evidence signers add NAME --role {role.word}`."
            )
    files = after.store.read_baselines()
    for suite in sorted(files):
        if not _has_valid_baseline(after, suite, files):
            yield (
                f"The baseline of `{suite}` doesn't count, so runs stop. List the review keys that "
                "accepted and promoted it; or delete it, then run, review and promote."
            )
        elif not before.signers.checked or not _has_valid_baseline(before, suite, files):
            yield f"The baseline of `{suite}` counts: listed keys accepted and promoted it."


def _has_valid_baseline(ledger: Ledger, suite: str, files: dict[str, bytes]) -> bool:
    try:
        return verified_digest(ledger, suite, files) is not None
    except Refused:
        return False


def retire_signer(
    store: Store, name: str, role: Role | None, key: StrPath | None, notes: str
) -> SignerList:
    """Retire a name's keys, inside `Store.writing`. The review key `key` signs for it."""
    ledger = Ledger(store, Signers.of(store.root))
    grants = ledger.signers.grants
    named = {
        grant.key.fingerprint
        for grant in grants
        if name in (*grant.principals, grant.key.fingerprint) and (not role or grant.admits(role))
    }
    if not named:
        raise InvalidInput(
            f"`{shown(name)}` has no {f'{role.word} ' if role else ''}key in {store.signers}.",
            "Give a name or a fingerprint that `evidence signers list` shows.",
        )
    due = sorted(found for found in named if not ledger.retirements.of(found))
    if due:
        signing, reviewer = reviewer_of(ledger, key)
        if reviewer.key in due:
            raise Refused(
                f"The key {reviewer.key} can't sign its own retirement: a thief could do the same.",
                "Ask another reviewer, or list a new review key and sign with it (--key). "
                "To retire one key of several, give its fingerprint or --role.",
            )
    # The entries come first: they alone end a key, and doing this again completes the file.
    for found in due:
        owners = {who for g in grants if g.key.fingerprint == found for who in g.principals}
        body = Retirement(
            parents=ledger.heads(),
            signer=reviewer.key,
            time=now(),
            key=found,
            principals=tuple(sorted(owners)),
            notes=storable(notes),
        )
        ledger.add(sign_entry(body, signing))
    lines = (ledger.signers.text or "").split("\n")
    for grant in grants:
        if grant.key.fingerprint in named:
            time = min(found.body.time for found in ledger.retirements.of(grant.key.fingerprint))
            lines[grant.line - 1] = with_valid_before(
                lines[grant.line - 1], grant, min(time, now())
            )
    store.put(store.signers, "\n".join(lines).encode())
    kept = sum(body.signer in due for body in ledger.history.values())
    said = (
        f"What the ledger holds now stays valid, with {counted(kept, 'signature')} by the retired. "
        "Whatever they signed on a branch that is merged later does not."
    )
    return evolve(
        list_signers(store),
        changed=tuple(due),
        notes=(said if due else f"{name} is already retired.",),
    )


def list_signers(store: Store) -> SignerList:
    return _listing(Ledger(store, Signers.of(store.root)))


def _listing(ledger: Ledger) -> SignerList:
    return SignerList(
        file=ledger.store.signers if ledger.signers.checked else None,
        signers=tuple(_view(ledger, grant) for grant in ledger.signers.grants),
    )


def _view(ledger: Ledger, grant: Grant) -> SignerView:
    retirement = next((found.id for found in ledger.retirements.of(grant.key.fingerprint)), None)
    expired = grant.valid_before is not None and grant.valid_before <= now()
    pending = (grant.valid_after or "") > now()
    return SignerView(
        principals=grant.principals,
        roles=tuple(role.word for role in Role if grant.admits(role)),
        key=grant.key.fingerprint,
        key_type=grant.key.type,
        state="retired"
        if retirement
        else "expired"
        if expired
        else "pending"
        if pending
        else "active",
        valid_after=grant.valid_after,
        valid_before=grant.valid_before,
        retirement=retirement,
    )
