"""Files that a scenario's command wrote, and that its record keeps."""

from collections.abc import Iterator, Mapping
from typing import Literal

from attrs import frozen

FOLDER = "artifacts"
BASELINE_FOLDER = "baseline-artifacts"
"""Both are in the scenario's folder. The baseline's files are named by their digests."""
TEXT_BYTES = 256 << 10
"""A larger text is not quoted or diffed on the page."""

_IMAGES = {b"\x89PNG\r\n\x1a\n": "png", b"\xff\xd8\xff": "jpeg", b"GIF87a": "gif", b"GIF89a": "gif"}


@frozen(kw_only=True)
class Artifact:
    path: str
    """Where the command wrote it, from the top of the workspace."""
    size: int
    sha256: str | None
    """None if it holds a secret, which could be guessed from a digest."""
    file: str | None = None
    """Its copy, from the scenario's folder."""
    omitted: Literal["too-large", "no-room", "secret"] | None = None
    """Why there is no copy. `no-room`: the scenario's other artifacts reached the limit."""


def moves(then: Mapping[str, str], now: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Each path whose digest differs, with `changed`, `new` or `gone`."""
    for path in sorted(then.keys() | now.keys()):
        if then.get(path) != now.get(path):
            yield path, "new" if path not in then else "gone" if path not in now else "changed"


def image_type(path: str, data: bytes) -> str | None:
    """The media type of an image that browsers draw. None for any other file."""
    if data[:4] == b"RIFF" and data[8:12] == b"WEBP":
        return "image/webp"
    if path.lower().endswith(".svg") and b"<svg" in data:
        return "image/svg+xml"
    return next((f"image/{kind}" for mark, kind in _IMAGES.items() if data.startswith(mark)), None)


def short_text(data: bytes) -> str | None:
    """The file's text, if it is UTF-8 text that is short enough to show."""
    try:
        return None if len(data) > TEXT_BYTES or b"\0" in data else data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return None
