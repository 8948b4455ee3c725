"""Reading a patch, so that all of it is applied or it is refused.

`git apply` skips whatever it doesn't recognise, and exits 0. So each line is accounted for here
first, as part of a file's diff or as text around the diffs that describes no change.
"""

import codecs
import re
from typing import Literal

from attrs import define, field, frozen

from evidence.model.errors import InvalidInput

WRITE_IT = "Give the output of `git diff`, `git format-patch` or `diff -u`, with no colour."

_HUNK = re.compile(rb"@@ -(\d{1,9})(?:,(\d{1,9}))? \+\d{1,9}(?:,(\d{1,9}))? @@")
_GIT_ACTION = re.compile(rb"(?:old|new|new file|deleted file) mode |(?:copy|rename) (?:from|to) ")
_GIT_DETAIL = re.compile(rb"(?:(?:dis)?similarity )?index ")
_SUBMODULE = re.compile(rb"(?:index \S+|[a-z ]+ mode) 160000\s*$")
_FULL_DELETION = re.compile(rb"index [0-9a-f]{40,64}\.\.0{40,64}\s*$")
_BINARY_BLOCK = re.compile(rb"(?:literal|delta) \d+\s*$")
_BINARY_DATA = re.compile(rb"[A-Za-z][!-~]{5,65}$")
_FENCE = re.compile(rb"\s*+(`{3,}+|~{3,}+)\s*+([^`\s]*+)[^`]*+$")
_MAIL = re.compile(rb"From [0-9a-f]{40,64} |Subject: ")
_COMMIT = re.compile(rb"commit [0-9a-f]{7,64}\b")
_RECURSIVE = re.compile(rb"diff (?:-\S+ )*(?:-[A-Za-z]*r|--recursive)")

_EXCESS = (
    "lies past the end of its hunk",
    "The counts in the `@@` line above it are too low. Make the patch again with `git diff`.",
)
_NO_HEADER = (
    "is a change with no file or hunk header right above it",
    "Make the patch again with `git diff`.",
)
_NO_CONTENT = (
    "names a change, but doesn't hold it",
    "Use `git diff --binary`, or `diff -ruN` for text files (with `-x .git` in a repository).",
)
_IN_SUBMODULE = (
    "changes a submodule, which a patch can't do",
    "Commit the change, and judge it with `try --base`.",
)
# Lines that describe a change, and that git would skip.
_SKIPPED = {
    re.compile(pattern): refusal
    for pattern, refusal in {
        rb"Only in .+: .|(?:Binary files|Files|Symbolic links) .+ differ\s*$"
        rb"|File .+ while file |Common subdirectories: |Binary file .+ has changed"
        rb"|Cannot display: |Property changes on: |\* Unmerged path ": _NO_CONTENT,
        rb"Submodule .+ (?:[0-9a-f]{7,64}\.\.|contains \w+ content)": _IN_SUBMODULE,
        rb"(?:[\s>]|\xc2\xa0|\xef\xbb\xbf)+(?:diff --git |@@ -\d|\+\+\+ \S)": (
            "is part of a diff that is indented or quoted",
            "Remove what stands before each of its lines.",
        ),
        rb"\s*(?:diff --(?:cc|combined) |@@@ -\d|\*{15}\s*$|\d+(?:,\d+)?[acd]\d+(?:,\d+)?\s*$"
        rb"|\*\*\* (?:Add|Update|Delete) File: |<{7} SEARCH|\x1b\[[\d;]*m(?:diff|@@) )": (
            "is not in the unified format",
            WRITE_IT,
        ),
        rb"@@(?:\s|$)|\+\+\+ \S|GIT binary patch|(?:old|new|new file|deleted file) mode \d{6}"
        rb"|(?:copy|rename) (?:from|to) \S+\s*$": _NO_HEADER,
    }.items()
}


class BadPatch(InvalidInput):
    """A patch that can't be applied whole. Its `problem` is worded to follow "the patch"."""


@define
class FileDiff:
    line: int
    """Where it starts, from 1."""
    git_header: bytes | None = None
    names: list[bytes] = field(factory=list)
    """From its `---` and `+++` lines, as written, less `/dev/null`."""
    crlf: bool = False
    """Whether the lines that it expects in the file end in CRLF."""


@frozen
class Hunk:
    start: int
    removed: int
    context: int


@frozen
class Patch:
    text: bytes
    """For `git apply`. The text around the diffs is blanked, so lines keep their numbers."""
    files: tuple[FileDiff, ...]
    hunks: tuple[Hunk, ...]

    @property
    def lacks_context(self) -> bool:
        """Whether it was written with `-U0`. Otherwise only a whole file has no context."""
        bare = [hunk for hunk in self.hunks if not hunk.context]
        inside_a_file = any(hunk.start > (1 if hunk.removed else 0) for hunk in bare)
        return inside_a_file or len(bare) == len(self.hunks)

    @property
    def inserts_unchecked(self) -> bool:
        """Whether a hunk has only a line number to say where it goes."""
        return any(hunk.start and not hunk.removed and not hunk.context for hunk in self.hunks)


def parse(data: bytes) -> Patch:
    """The files and hunks of a patch. Raises `BadPatch` at a line that git would skip."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise BadPatch("is saved as UTF-16.", "Write it with `git diff --output=FILE`.")
    text = data.removeprefix(codecs.BOM_UTF8)
    # Git ends its own header lines with LF, so a patch with no bare LF was converted whole.
    if text.count(b"\r\n") == text.count(b"\n"):
        text = text.replace(b"\r\n", b"\n")
    try:
        return _Reader(text.removesuffix(b"\n").split(b"\n")).read()
    except BadPatch as error:
        if signs := damage(data):
            problem = f"{error.problem} Possible cause: {signs}."
            raise BadPatch(problem, error.mend) from None
        raise


def damage(data: bytes) -> str:
    """What an editor, a terminal or a mail program may have done to a patch that is refused."""
    signs = {
        "it is empty": not data.strip(),
        "its lines end in CR, not LF": b"\r" in data and b"\n" not in data.rstrip(),
        "it has mixed line ends": 0 < data.count(b"\r\n") < data.count(b"\n"),
        "it has trailing spaces added": re.search(rb"(?m)^@@ .*[ \t]\r?$", data),
        "it has colour codes": re.search(rb"(?m)^\x1b\[[\d;]*m", data),
        "it has no-break spaces": re.search(rb"(?m)^(?:[a-z@]*|---|\+\+\+)\xc2\xa0", data),
    }
    return " and ".join(sign for sign, seen in signs.items() if seen)


class _Reader:
    def __init__(self, lines: list[bytes]) -> None:
        self.lines, self.at = lines, 0
        self.files: list[FileDiff] = []
        self.hunks: list[Hunk] = []
        self.place: Literal["prose", "mail", "commit", "after diff", "signature"] = "prose"
        self.fence: re.Match[bytes] | None = None
        # `diff -r` translates its notices, so no unknown line can be let through in its output.
        self.only_diffs = any(map(_RECURSIVE.match, lines))
        self.is_wrapped = any(line.startswith((b"```", b"~~~", b"Subject: ")) for line in lines)

    def peek(self, ahead: int = 0) -> bytes:
        return self.lines[self.at + ahead] if self.at + ahead < len(self.lines) else b""

    def refusal(self, why: str, mend: str, at: int | None = None) -> BadPatch:
        at = self.at if at is None else at
        shown = self.lines[at][:200].decode(errors="replace").rstrip()
        shown = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in shown)
        return BadPatch(f"can't be applied whole: line {at + 1} {why}: `{shown}`.", mend)

    def read(self) -> Patch:
        kept: list[bytes] = []
        while self.at < len(self.lines):
            start = self.at
            if self.peek().startswith(b"diff --git "):
                self.git_diff()
            elif self.at_names() and self.peek(2).startswith(b"@@"):
                self.files.append(FileDiff(start + 1))
                self.names_and_hunks()
            else:
                self.surroundings()
                kept.append(b"")
                self.at += 1
                continue
            kept += self.lines[start : self.at]
            self.place = "after diff"
        if not self.files:
            raise BadPatch("is not a patch: it holds no unified diff.", WRITE_IT)
        return Patch(b"\n".join(kept) + b"\n", tuple(self.files), tuple(self.hunks))

    def at_names(self) -> bool:
        return self.peek().startswith(b"--- ") and self.peek(1).startswith(b"+++ ")

    def git_diff(self) -> None:
        start = self.at
        self.files.append(FileDiff(start + 1, self.peek()))
        self.at += 1
        while _GIT_ACTION.match(self.peek()) or _GIT_DETAIL.match(self.peek()):
            if _SUBMODULE.match(self.peek()):
                raise self.refusal(*_IN_SUBMODULE)
            self.at += 1
        header = self.lines[start : self.at]
        if self.at_names():
            self.names_and_hunks()
        elif self.peek() == b"GIT binary patch":
            self.binary()
        elif self.peek().startswith(b"Binary files "):
            # A deletion needs no content, if git can check the file against its full id.
            if not any(map(_FULL_DELETION.match, header)):
                raise self.refusal(*_NO_CONTENT)
            self.at += 1
        elif not any(map(_GIT_ACTION.match, header)) or any(map(_promises_content, header)):
            raise self.refusal("starts a diff whose hunks don't follow", WRITE_IT, start)

    def binary(self) -> None:
        self.at += 1
        if not _BINARY_BLOCK.match(self.peek()):
            raise self.refusal(*_NO_CONTENT, self.at - 1)
        for _direction in ("forward", "reverse"):
            if _BINARY_BLOCK.match(self.peek()):
                self.at += 1
                while _BINARY_DATA.match(self.peek()):
                    self.at += 1
                if self.peek():
                    raise self.refusal("is not binary data as git writes it", WRITE_IT)
                if self.at == len(self.lines):
                    self.lines.append(b"")
                self.at += 1

    def names_and_hunks(self) -> None:
        names = (self.peek(n)[4:].partition(b"\t")[0].strip().strip(b'"') for n in (0, 1))
        self.files[-1].names = [name for name in names if name != b"/dev/null"]
        self.at += 2
        if not self.peek().startswith(b"@@"):
            raise self.refusal("has no hunk right below it", WRITE_IT, self.at - 1)
        while self.peek().startswith(b"@@"):
            self.hunk()

    def hunk(self) -> None:
        start, header = self.at, _HUNK.match(self.peek())
        if header is None:
            raise self.refusal("is not a hunk header such as `@@ -1,3 +1,4 @@`", WRITE_IT)
        old, new = int(header[2] or 1), int(header[3] or 1)
        removed = context = 0
        self.at += 1
        while old or new:
            line = self.peek()
            # Editors strip the space from an empty line of context, and git allows that.
            mark = line[:1] or b" "
            if self.at == len(self.lines) or mark not in b" +-":
                why = f"counts more lines than its hunk has, which ends at line {self.at}"
                raise self.refusal(why, "Make the patch again with `git diff`.", start)
            old, new = old - (mark != b"+"), new - (mark != b"-")
            if old < 0 or new < 0:
                raise self.refusal(*_EXCESS)
            removed, context = removed + (mark == b"-"), context + (mark == b" ")
            self.files[-1].crlf |= mark != b"+" and line.endswith(b"\r")
            self.at += 2 if self.peek(1).startswith(b"\\ ") else 1
        self.hunks.append(Hunk(int(header[1]), removed, context))
        if self.peek().startswith(b" ") and self.peek().strip():
            raise self.refusal(*_EXCESS)

    def surroundings(self) -> None:
        """Refuses the current line if it describes a change."""
        line = self.peek()
        if self.place == "mail":
            # A commit message may quote anything.
            self.place = "prose" if line.rstrip() == b"---" else "mail"
        elif self.place == "commit" and line.startswith(b"    "):
            pass
        elif _MAIL.match(line) and (self.place == "prose" or line.startswith(b"From ")):
            self.place = "mail"
        elif _COMMIT.match(line):
            self.place = "commit"
        elif fence := _FENCE.match(line):
            if self.fence is None or fence[1].startswith(self.fence[1]):
                self.fence, self.place = None if self.fence else fence, "prose"
        elif self.place == "after diff" and self.at_signature():
            self.place = "signature"
        else:
            self.check_prose(line)

    def at_signature(self) -> bool:
        """`-- ` could also remove the line `- `, but then no signature follows."""
        follows = self.peek(1)[:1] not in b" +-@\\" and not self.peek(1).startswith(b"diff ")
        return self.peek().rstrip() == b"--" and follows

    def check_prose(self, line: bytes) -> None:
        for pattern, refusal in _SKIPPED.items():
            # The patterns backtrack, and no path is longer than this.
            if pattern.match(line[:10_000]):
                raise self.refusal(*refusal)
        is_change = line.startswith((b"+", b"-"))
        if self.place == "after diff" and (is_change or line.startswith(b"\\ ")):
            raise self.refusal(*_EXCESS)
        if self.place == "signature" and line.startswith(b"+") and not line[1:2].isdigit():
            raise self.refusal(*_EXCESS)
        in_diff_fence = self.fence and self.fence[2].lower() in (b"diff", b"patch")
        # A mail's `---` and a diffstat may stand in the fence too.
        if in_diff_fence and line.lstrip().startswith((b"+", b"-")) and line.strip() != b"---":
            raise self.refusal(*_NO_HEADER)
        from_diff = self.only_diffs and (in_diff_fence or not self.is_wrapped)
        if from_diff and line.strip() and not line.startswith(b"diff "):
            raise self.refusal("is no part of a diff, in the output of `diff -r`", _NO_CONTENT[1])


def _promises_content(line: bytes) -> bool:
    """Whether an `index` line says that the bytes change, other than to or from an empty file."""
    ids = re.match(rb"index ([0-9a-f]+)\.\.([0-9a-f]+)", line)
    # No file, and git's ids of an empty one, in SHA-1 and in SHA-256.
    empty = (b"0000", b"e69d", b"473a")
    return bool(ids and ids[1] != ids[2] and not all(n.startswith(empty) for n in ids.groups()))
