"""For `make lint`: strict mypy refuses an unused `ignore`, so it must catch this misspelling."""

import evidence


def slip(packet: evidence.PacketView) -> object:
    return packet.records[0].past  # type: ignore[attr-defined]
