"""Reading a git diff as hunks, which stay the same when the lines around them move."""

import re
from collections.abc import Iterable, Iterator

from evidence.model.codec import sha256
from evidence.model.hunks import Hunk
from evidence.model.text import decode_name, encode_name
from evidence.packet.diffs import path_of, sections

_BODY = re.compile(rb"^(?=@@ |GIT binary patch$)", re.MULTILINE)
_RANGE = re.compile(rb"@@ -(\d{1,18})(,0)?\S* \+(\d{1,18})(,0)?")
_MODES = re.compile(rb"^(?:old|new|new file|deleted file) mode \d+\n", re.MULTILINE)
_IDS = re.compile(rb"^index \w+\.\.\w+", re.MULTILINE)
_WHOLE = re.compile(rb"^(?:(?:new|deleted) file mode \d+|index \S+ 1[26]0000)$", re.MULTILINE)


def hunks_of(diff: bytes) -> list[Hunk]:
    """The hunks of a diff with full object ids and no renames, in order of path and line."""
    found: list[Hunk] = []
    for section in sections(diff):
        head, *rest = _BODY.split(section, maxsplit=1)
        path, body = decode_name(path_of(section)), b"".join(rest)
        header = b"".join(_MODES.findall(head))
        if body.startswith(b"GIT"):
            # The data is compressed, so its bytes may vary. `git apply` holds it to the ids.
            header, body = header + b"".join(_IDS.findall(head)) + b"\n", b""
        if header:
            found.append(Hunk(path, header=header))
        is_whole = bool(_WHOLE.search(head))
        for removed, added, *lines in _runs(body):
            old, new = (0, 0) if is_whole else lines
            found.append(Hunk(path, removed, added, old_line=old, new_line=new))
    return sorted(found, key=lambda hunk: hunk.path)


def _runs(body: bytes) -> Iterator[tuple[bytes, bytes, int, int]]:
    """Each run of changed lines: those removed, those added, and where it starts on each side."""
    run: dict[bytes, list[bytes]] = {b"-": [], b"+": []}
    old, new, last = 0, 0, b""
    for line in [*body.split(b"\n"), b""]:
        sign = line[:1]
        if sign in run:
            run[sign].append(line[1:] + b"\n")
        elif sign == b"\\":
            if last in run:
                run[last][-1] = run[last][-1].removesuffix(b"\n")
        else:
            removed, added = run.values()
            if removed or added:
                yield b"".join(removed), b"".join(added), old, new
                run = {b"-": [], b"+": []}
            old, new = old + len(removed) + 1, new + len(added) + 1
            if at := _RANGE.match(line):
                old, new = int(at[1]) + bool(at[2]), int(at[3]) + bool(at[4])
        last = sign


def edits_digest(hunks: Iterable[Hunk]) -> str:
    """A digest of all but the positions. Decisions hold it, so it must never change."""
    parts = (part for h in hunks for part in (encode_name(h.path), h.header, h.removed, h.added))
    return sha256(b"".join(b"%d:%b" % (len(part), part) for part in parts))
