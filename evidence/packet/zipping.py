"""A packet as one file."""

import hashlib
import os
import stat
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path

from evidence.model.errors import Refused
from evidence.packet import layout
from evidence.packet.durable import replacing
from evidence.packet.reading import Packet

_CHECKSUM = b"sha256:"
_COMMENT_BYTES = len(_CHECKSUM) + 64


def zip_packet(packet: Packet, to: Path, extra: Mapping[str, bytes] | None = None) -> None:
    """Write the packet, and `extra` ledger entries, atomically. Equal input gives equal bytes."""
    extra = extra or {}
    if not all(map(layout.DECISION.fullmatch, extra)):
        raise ValueError("only decisions/<digest>.json can go beside a packet")
    if extra:
        _require_room(packet, extra)
    with replacing(to) as file:
        with zipfile.ZipFile(file, "w") as archive:
            archive.comment = bytes(_COMMENT_BYTES)
            _add(archive, layout.ENVELOPE, packet.envelope.data)
            for name in sorted(packet.names):
                _add(archive, name, packet.read(name))
            for name in sorted(extra):
                _add(archive, name, extra[name])
        file.flush()
        file.seek(-_COMMENT_BYTES, os.SEEK_END)
        file.write(_comments(Path(file.name))[0])


def _require_room(packet: Packet, extra: Mapping[str, bytes]) -> None:
    carried = list(map(len, extra.values()))
    excess = layout.limit_passed([*packet.sizes(), *carried])
    if excess or not layout.may_carry(carried):
        raise Refused(
            f"With its ledger entries, the zip would hold {excess or 'too many bytes of them'}, "
            "which is past the limit.",
            "Hand over a copy of .evidence/ instead: `evidence audit` checks that too.",
        )


def is_as_written(path: Path) -> bool:
    """Whether a zip still has the bytes that `zip_packet` gave it.

    Signatures cover the files, not the headers or the spare bits of a deflate stream, and
    another zlib would compress differently. So the zip's comment is a checksum of all before it.
    """
    due, found = _comments(path)
    return due == found


def _comments(path: Path) -> tuple[bytes, bytes]:
    """The comment that the zip should end with, and the bytes that it does end with."""
    digest, left = hashlib.sha256(), path.stat().st_size - _COMMENT_BYTES
    with path.open("rb") as file:
        while left > 0 and (chunk := file.read(min(left, 1 << 20))):
            digest.update(chunk)
            left -= len(chunk)
        return _CHECKSUM + digest.hexdigest().encode(), file.read()


def _add(archive: zipfile.ZipFile, name: str, data: bytes) -> None:
    entry = zipfile.ZipInfo(name)
    entry.external_attr = (stat.S_IFREG | 0o644) << 16
    # What shrinks too well is stored, or the reader would take the zip for a bomb.
    too_well = len(data) > 4096 and len(data) > len(zlib.compress(data)) * layout.MAX_INFLATION
    archive.writestr(entry, data, zipfile.ZIP_STORED if too_well else zipfile.ZIP_DEFLATED)
