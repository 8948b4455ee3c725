"""Keys for a team, and ledger entries as a program that skips every check would write them."""

import functools
import subprocess

from evidence.history.baselines import current_baselines
from evidence.history.entries import file_name, sign_entry
from evidence.history.keys import Role, signer_of, signing_key
from evidence.history.ledger import Ledger
from evidence.history.signers import Signers
from evidence.history.store import Store
from evidence.kinds import KINDS
from evidence.model.codec import sha256
from evidence.model.contract import ReviewRules
from evidence.model.ledger import Choice, Decision, Move, Promotion, Retirement
from evidence.packet.reading import read_packet
from evidence.trust.promotions import baseline_of

_review_key = functools.cache(functools.partial(signing_key, Role.REVIEW))


def make_key(path, *options):
    command = ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", *options, "-f", path]
    subprocess.run(command, check=True)
    return path


def public(key):
    return " ".join(key.with_suffix(".pub").read_text().split()[:2])


def baseline_packet(site):
    found = current_baselines(site.store)
    return found["s"][0].packet if found else None


def _write(site, key, kind, /, **keys):
    """The entry claims a time long ago."""
    store, signing = Store(site.store), _review_key(key)
    parents = Ledger(store, Signers()).heads()
    signer = signing.public.fingerprint
    body = kind(parents=parents, signer=signer, time="2001-01-01T00:00:00Z", **keys)
    envelope = sign_entry(body, signing)
    store.put(store.ledger / file_name(envelope.id, body), envelope.data)
    return envelope.id


def force_decision(site, key, view, choice="accept"):
    said = {"decision": Choice(choice), "notes": "", "waived": ()}
    return _write(site, key, Decision, packet=view.id, **said)


def force_retirement(site, key, target):
    fingerprint = _review_key(target).public.fingerprint
    return _write(site, key, Retirement, key=fingerprint, principals=(), notes="")


def force_promotion(site, key, view, approvals, needed=1):
    packet, _ = read_packet(view.packet, KINDS, lambda envelope: signer_of(envelope, Role.RUN))
    [suite] = packet.run.suites
    data = baseline_of(packet, suite)
    site.write({".evidence/baselines/s.json": data})
    return _write(
        site,
        key,
        Promotion,
        packet=view.id,
        baselines={"s": Move(before=suite.baseline, after=sha256(data))},
        approvals=tuple(approvals),
        contract=sha256(packet.contract_data),
        rules=ReviewRules(approvals=needed),
        signers=f'anyone namespaces="evidence-review" {public(key)}\n',
    )
