"""`allowed_signers`, in OpenSSH's format: whose each key is, and the roles that it may sign in."""

import contextlib
import re
from fnmatch import fnmatchcase
from pathlib import Path

from attrs import frozen

from evidence.authority.keys import PublicKey, Role
from evidence.authority.policy import Signer
from evidence.model.codec import decode
from evidence.model.errors import InvalidInput, Refused

_LINE = re.compile(
    r'(?P<principals>"[^"]+"|[^\s"]+)\s+(?i:namespaces)="(?P<namespaces>[^"]+)"'
    r"\s+(?P<key>.+)"
)


@frozen
class _Grant:
    principals: tuple[str, ...]
    namespaces: tuple[str, ...]
    key: PublicKey

    def admits(self, role: Role) -> bool:
        matched = [name for name in self.namespaces if fnmatchcase(role, name.removeprefix("!"))]
        return bool(matched) and not any(name.startswith("!") for name in matched)


@frozen
class Signers:
    text: str | None = None
    """None if there is no such file."""
    _grants: tuple[_Grant, ...] = ()

    @classmethod
    def of(cls, store: Path, chosen: Path | None = None) -> "Signers":
        path = chosen or store / "allowed_signers"
        if not path.is_file():
            if chosen or path.is_symlink() or path.exists():
                raise InvalidInput(f"There is no file of signers at {path}.", "Check the path.")
            return cls()
        text = decode(path.read_bytes(), str(path))
        lines = enumerate(map(str.strip, text.split("\n")), start=1)
        grants = (_grant(line, f"{path}:{n}") for n, line in lines if line and line[0] != "#")
        return cls(text, tuple(grants))

    @property
    def checked(self) -> bool:
        return self.text is not None

    def identify(self, key: PublicKey, role: Role) -> Signer:
        grants = [grant for grant in self._grants if grant.key == key]
        principals = frozenset(name for grant in grants for name in grant.principals)
        return Signer(key.fingerprint, principals, any(grant.admits(role) for grant in grants))

    def require(self, signer: Signer, role: Role, whose: str) -> None:
        if self.checked and not signer.listed:
            raise Refused(
                f"{whose}, {signer.key}, is not listed for `{role}` in the allowed signers.",
                f'Use a listed key, or have this one listed with namespaces="{role}".',
            )


def _grant(line: str, where: str) -> _Grant:
    if match := _LINE.fullmatch(line):
        with contextlib.suppress(ValueError):
            return _Grant(
                tuple(match["principals"].strip('"').split(",")),
                tuple(match["namespaces"].split(",")),
                PublicKey.parse(match["key"]),
            )
    raise InvalidInput(
        f"{where} is not a signer with `namespaces=` as its one option.",
        'Write it as: NAME namespaces="evidence-review" ssh-ed25519 AAAA... '
        "(or `evidence-run`, or both with a comma).",
    )
