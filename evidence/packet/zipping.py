"""A packet as one file."""

import stat
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from evidence.packet import layout
from evidence.packet.durable import replacing

if TYPE_CHECKING:
    from evidence.packet.reading import Packet


def zip_packet(packet: "Packet", to: Path, extra: Mapping[str, bytes] | None = None) -> None:
    """Write the packet, and `extra` ledger entries, atomically. Equal input gives equal bytes."""
    extra = extra or {}
    if not all(map(layout.DECISION.fullmatch, extra)):
        raise ValueError("only decisions/<digest>.json can go beside a packet")
    with replacing(to) as file, zipfile.ZipFile(file, "w") as archive:
        _add(archive, layout.ENVELOPE, packet.envelope.data)
        for name in sorted(packet.names):
            _add(archive, name, packet.read(name))
        for name in sorted(extra):
            _add(archive, name, extra[name])


def _add(archive: zipfile.ZipFile, name: str, data: bytes) -> None:
    entry = zipfile.ZipInfo(name)
    entry.external_attr = (stat.S_IFREG | 0o644) << 16
    # What shrinks too well is stored, or the reader would take the zip for a bomb.
    too_well = len(data) > 4096 and len(data) > len(zlib.compress(data)) * layout.MAX_INFLATION
    archive.writestr(entry, data, zipfile.ZIP_STORED if too_well else zipfile.ZIP_DEFLATED)
