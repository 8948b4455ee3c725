"""Read what a change did to one file: its changed lines of code, its edits, and mutants."""

from bisect import bisect_left, bisect_right
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from evidence.languages import language_of
from evidence.languages.changed.compare import compare
from evidence.languages.changed.edits import LineDiff, code_edits, plain_edits
from evidence.languages.changed.mutants import mutants_of
from evidence.languages.changed.records import CodeChange, Mutant, Undo, Variant
from evidence.languages.changed.renames import follow_renames
from evidence.languages.changed.tokens import tokens_of
from evidence.languages.parsing import parse
from evidence.languages.python.syntax import module_of
from evidence.languages.shapes import Unparsable

if TYPE_CHECKING:
    from tree_sitter import Node

__all__ = ["CodeChange", "Mutant", "Undo", "Variant", "read_change"]

SIZE_LIMIT = 512 << 10
"""In bytes. A larger file is not read."""
_PARSE_LIMIT = 2 << 20
"""The bytes that are parsed to check one file's edits. The rest of them are undone as one."""


def read_change(path: str, before: bytes | None, after: bytes | None) -> CodeChange:
    """What changed in the file. A side is None where there is no such file."""
    before, after = before or b"", after or b""
    if before == after:
        return CodeChange(path=path, behaviour_changed=False)
    if max(len(before), len(after)) > SIZE_LIMIT:
        return CodeChange(path=path, unread=f"it is larger than {SIZE_LIMIT >> 10} KiB")
    if b"\0" in before or b"\0" in after:
        return CodeChange(path=path, unread="it is not text")
    diff, suffix = LineDiff(before, after), PurePosixPath(path).suffix.lower()
    language, old, new = language_of(path), _root(path, before), _root(path, after)
    if language is None or old is None or new is None or new.has_error:
        why = (
            "it doesn't parse" if language else f"there is no grammar for {suffix or 'such'} files"
        )
        edits = plain_edits(diff)
        return CodeChange(path=path, unread=why, behaviour_changed=bool(edits), edits=edits)
    running = language.running(suffix)
    was, now = tokens_of(old, before, running), tokens_of(new, after, running)
    comparison = compare(was, now)
    if follow_renames(was, now, comparison.swaps, running):
        comparison = compare(was, now)
    if not (comparison.added or comparison.removed) or suffix == ".pyi":
        return CodeChange(path=path, behaviour_changed=False)
    edits = code_edits(diff, comparison, _Checker(path, new, after))
    tried = {(edit.line, edit.new) for edit in edits if edit.constant_or_operator}
    mutants = mutants_of(comparison.changed, after, running)
    return CodeChange(
        path=path,
        lines=tuple(sorted({token.line for token in comparison.changed})),
        edits=edits,
        mutants=tuple(mutant for mutant in mutants if (mutant.line, mutant.new) not in tried),
    )


def _root(path: str, data: bytes) -> "Node | None":
    tree = parse(path, data + b"\n")
    return tree.root_node if tree else None


class _Checker:
    """Tells whether a variant parses, by parsing only the top-level items that it touches."""

    def __init__(self, path: str, root: "Node", source: bytes) -> None:
        starts = (n.start_byte for n in root.named_children if n.start_point[1] == 0)
        starts = (at for at in starts if not source.startswith((b"#", b"//"), at))
        self._cuts = [0, *starts, len(source)]
        self._path, self._left = path, _PARSE_LIMIT
        # Tree-sitter lets wrong indentation and empty blocks through.
        self._by_python = path.endswith(".py") and _is_python(source)

    def __call__(self, variant: Variant) -> bool:
        start, end = variant.span
        first = self._cuts[max(0, bisect_left(self._cuts, start) - 1)]
        last = self._cuts[min(len(self._cuts) - 1, bisect_right(self._cuts, end))]
        self._left -= last - first + len(variant.replacement)
        if self._left < 0:
            return False
        text = variant.source[first:start] + variant.replacement + variant.source[end:last]
        if self._by_python:
            return _is_python(text)
        root = _root(self._path, text)
        return root is not None and not root.has_error


def _is_python(text: bytes) -> bool:
    try:
        module_of(text)
    except Unparsable:
        return False
    return True
