"""Which names stand for one person."""

import re
import unicodedata
from collections.abc import Iterable

_WITH_ADDRESS = re.compile(r"([^<>]*)<([^<>]+)>")
_NOREPLY = re.compile(r"(?:[0-9]+\+)?([^@]+)@users\.noreply\.github\.com")


def spellings(names: Iterable[str]) -> frozenset[str]:
    """The forms in which names are compared.

    Case doesn't matter. `NAME <ADDRESS>`, as git writes it, is both. `@LOGIN` and GitHub's private
    address for a login are that login.
    """
    found = set()
    for name in names:
        folded = unicodedata.normalize("NFKC", name).casefold().strip()
        both = _WITH_ADDRESS.fullmatch(folded)
        for part in map(str.strip, both.groups() if both else [folded]):
            private = _NOREPLY.fullmatch(part)
            found.add(private[1] if private else part.removeprefix("@"))
    return frozenset(found - {""})


def people(keys: Iterable[tuple[str, Iterable[str]]]) -> dict[str, frozenset[str]]:
    """All the names and keys of each key's owner, given fingerprints and their listed names.

    Keys that share a name, and names that share a key, are one person.
    """
    owner: dict[str, set[str]] = {}
    fingerprints = []
    for key, listed in keys:
        fingerprints.append(key)
        groups = [owner.setdefault(name, {name}) for name in (key, *spellings(listed))]
        whole = max(groups, key=len)
        for group in groups:
            if group is not whole:
                whole |= group
                owner.update(dict.fromkeys(group, whole))
    final = {id(group): group for group in owner.values()}
    frozen = {at: frozenset(group) for at, group in final.items()}
    return {key: frozen[id(owner[key])] for key in fingerprints}
