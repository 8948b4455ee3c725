"""Finding each suite's latest promotion in a few entries, so that `run` needn't open them all.

File names say where to look, but anyone can change them. So one promotion is taken to replace
another only where its signed `earlier` leads there. Whatever the names claim, the answer is then
that of the ledger, or of the ledger without its last entries.
"""

from collections import defaultdict

from evidence.authority import ancestry
from evidence.authority.entries import Entries
from evidence.authority.ledger import Ledger
from evidence.model.ledger import Promotion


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
