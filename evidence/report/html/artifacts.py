"""A record's artifacts on the page. An image is only ever an `<img>`, where no script runs."""

import base64
from collections.abc import Iterator

from attrs import frozen
from markupsafe import Markup

from evidence.model.answers import Answers
from evidence.model.artifacts import image_type, moves, short_text
from evidence.model.display import ReadFile
from evidence.model.records import Record

_PAGE_BYTES = 16 << 20
_ROWS = 50
_LINES = 40
_CHARACTERS = 4_000
_OMITTED = {
    "too-large": "too large: only its digest is kept",
    "no-room": "past the scenario's limit: only its digest is kept",
    "secret": "not kept: it holds a secret",
}


@frozen
class Picture:
    label: str
    source: Markup | None
    """None if the page has no room for it."""


@frozen(kw_only=True)
class ShownArtifact:
    path: str
    move: str
    facts: str
    pictures: tuple[Picture, ...] = ()
    text: str = ""
    """Its start or, if it changed, the start of the diff."""


class Gallery:
    """Lays out the artifacts of one page, within the room that it has for images."""

    def __init__(self) -> None:
        self._room = _PAGE_BYTES

    def of(self, record: Record, read: ReadFile) -> tuple[list[ShownArtifact], int]:
        """Those that are shown, the ones that moved first, and how many are left out."""
        if not record.is_scenario:
            return [], 0
        now = {artifact.path: artifact for artifact in record.details.artifacts}
        then = record.baseline.artifacts if record.baseline else {}
        moved = dict(moves(then, record.observation().artifacts)) if record.baseline else {}
        paths = sorted(now.keys() | then.keys(), key=lambda path: (path not in moved, path))
        shown = list(self._answer(record, read))
        for path in paths[:_ROWS]:
            artifact, move = now.get(path), moved.get(path, "same" if path in then else "")
            old = read(record.baseline_artifact_file(then[path])) if path in then else None
            new, facts = None, []
            if artifact:
                file = artifact.file and f"{record.folder}/{artifact.file}"
                new = read(file) if file else None
                digest = artifact.sha256 and f"SHA-256 {artifact.sha256[:12]}"
                where = file or _OMITTED.get(artifact.omitted or "")
                facts = [f"{artifact.size:,} bytes", digest, where]
                move = move if digest else ""
            if move in ("changed", "gone") and old is None:
                facts.append(f"the baseline's, {then[path][:12]}, is not shown")
            shown.append(self._shown(path, move, " · ".join(filter(None, facts)), old, new))
        return shown, len(paths[_ROWS:])

    def _answer(self, record: Record, read: ReadFile) -> Iterator[ShownArtifact]:
        name = record.answer_file or ""
        if name.endswith(".bin") and (new := read(name)) and image_type(name, new):
            old = read(record.baseline_answer_file)
            yield self._shown("The answer", "changed" if old else "", name, old, new)

    def _shown(
        self, path: str, move: str, facts: str, old: bytes | None, new: bytes | None
    ) -> ShownArtifact:
        label = "Now, and in the baseline" if move == "same" else "Now"
        sides = (("Baseline", None if move == "same" else old), (label, new))
        pictures = tuple(
            Picture(side, self._source(kind, data))
            for side, data in sides
            if data and (kind := image_type(path, data))
        )
        was, text = (None if pictures or data is None else short_text(data) for data in (old, new))
        whole = Answers(was, text).diff("file") or text or ""
        start = "".join(whole[:_CHARACTERS].splitlines(keepends=True)[:_LINES])
        start += "\n[…]" * (start != whole)
        return ShownArtifact(path=path, move=move, facts=facts, pictures=pictures, text=start)

    def _source(self, kind: str, data: bytes) -> Markup | None:
        if len(data) > self._room:
            return None
        self._room -= len(data)
        return Markup(f"data:{kind};base64,{base64.b64encode(data).decode()}")
