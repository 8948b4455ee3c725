"""The framing of an SSH signature (OpenSSH's PROTOCOL.sshsig). The cryptography is ssh-keygen's."""

import base64
from collections.abc import Iterator

from attrs import frozen

_BEGIN = b"-----BEGIN SSH SIGNATURE-----\n"
_END = b"-----END SSH SIGNATURE-----\n"
_PREAMBLE = b"SSHSIG\0\0\0\1"
_WIDTH = 70


@frozen
class Claim:
    """What a signature says of itself, before anyone has checked it."""

    key: bytes
    namespace: str


def claim_of(armored: bytes) -> Claim:
    """Raises ValueError for every spelling but ssh-keygen's own.

    ssh-keygen itself overlooks the layout, a lower version and the reserved field, so a byte
    could change there unnoticed.
    """
    blob = base64.b64decode(armored.removeprefix(_BEGIN).removesuffix(_END))
    if armor(blob) != armored:
        raise ValueError("the signature is not armored as ssh-keygen writes it")
    if not blob.startswith(_PREAMBLE):
        raise ValueError("the signature is not an SSH signature of version 1")
    fields = list(strings(blob[len(_PREAMBLE) :]))
    if len(fields) != 5 or fields[2]:
        raise ValueError("the signature has unexpected fields")
    return Claim(fields[0], fields[1].decode(errors="replace"))


def armor(blob: bytes) -> bytes:
    text = base64.b64encode(blob)
    lines = (text[start : start + _WIDTH] + b"\n" for start in range(0, len(text), _WIDTH))
    return _BEGIN + b"".join(lines) + _END


def strings(blob: bytes) -> Iterator[bytes]:
    """The length-prefixed strings of SSH's wire format."""
    end = 0
    while end < len(blob):
        start = end + 4
        end = start + int.from_bytes(blob[end:start])
        if end > len(blob):
            raise ValueError("the SSH data is cut short")
        yield blob[start:end]
