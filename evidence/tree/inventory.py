"""An inventory: every file of a tree, by SHA-256. It is the same in every clone."""

import functools
from collections.abc import Iterable, Mapping
from json.encoder import encode_basestring as _quote
from typing import Literal, NamedTuple

from evidence.model.changes import Change, Node, NodeType, ancestors, path_keys, with_exact_path
from evidence.model.codec import encode, parse_json, sha256
from evidence.model.errors import InvalidInput
from evidence.model.patterns import in_git_folder

VERSION: Literal[1] = 1
DIRTY = "-dirty"
"""The suffix of a submodule's commit when its files differ from that commit."""


class FileEntry(NamedTuple):
    type: NodeType
    executable: bool
    size: int
    sha256: str | None
    target: str | None = None

    @classmethod
    def of(cls, node: Node) -> "FileEntry":
        return cls(node.type, node.executable, node.size, node.sha256, node.target)

    @classmethod
    def of_submodule(cls, commit: str) -> "FileEntry":
        return cls("submodule", False, len(commit), sha256(commit.encode()), commit)


class Inventory:
    def __init__(self, entries: Mapping[str, FileEntry]) -> None:
        self.entries = entries

    @classmethod
    def of_file(cls, name: str, data: bytes) -> "Inventory":
        return cls({name: FileEntry("file", False, len(data), sha256(data))})

    @functools.cached_property
    def data(self) -> bytes:
        # Written by hand, a line an entry: the converter takes ten times as long on a large tree.
        lines = ",\n".join([_line(path, self.entries[path]) for path in sorted(self.entries)])
        return encode(f'{{"version":{VERSION},"entries":[\n{lines}\n]}}\n')

    @functools.cached_property
    def digest(self) -> str:
        return sha256(self.data)

    def changed_by(self, changes: Iterable[Change]) -> "Inventory":
        entries = dict(self.entries)
        for change in changes:
            if change.after is None or change.after.type == "directory":
                entries.pop(change.path, None)
            elif not in_git_folder(change.path):
                entries[change.path] = FileEntry.of(change.after)
        return self if entries == self.entries else Inventory(entries)

    def differences(self, other: "Inventory") -> dict[str, Literal["changed", "missing", "extra"]]:
        """How the other tree differs from this one. Either may leave submodules unfetched."""
        ours, theirs = self.entries, other.entries
        paths = [p for p in ours.keys() | theirs.keys() if not _same(ours.get(p), theirs.get(p))]
        for folder in {up for path in paths for up in ancestors(path)} & ours.keys():
            if self._checked_out_in_one(folder, other):
                paths = [path for path in paths if not path.startswith(f"{folder}/")]
        return {
            path: "extra" if path not in ours else "missing" if path not in theirs else "changed"
            for path in sorted(paths)
        }

    def holds_below(self, folder: str) -> bool:
        prefix = f"{folder}/"
        return any(path.startswith(prefix) for path in self.entries)

    def _checked_out_in_one(self, folder: str, other: "Inventory") -> bool:
        """Whether both have this submodule at one commit, and only one has it checked out."""
        entry = self.entries[folder]
        return (
            entry.type == "submodule"
            and _same(entry, other.entries.get(folder))
            and not str(entry.target).endswith(DIRTY)
            and not (self.holds_below(folder) and other.holds_below(folder))
        )

    @classmethod
    def parse(cls, data: bytes, where: str) -> "Inventory":
        document = parse_json(data, where)
        try:
            inventory = cls(
                {
                    row["path"]: FileEntry(
                        row["type"],
                        row["executable"],
                        row["size"],
                        row["sha256"],
                        row.get("target"),
                    )
                    for row in map(with_exact_path, document["entries"])
                }
            )
            if inventory.data == data:
                return inventory
        except (KeyError, TypeError, ValueError, AttributeError):
            pass
        raise InvalidInput(f"{where} is not an inventory of version {VERSION}.")


def inventory_file(digest: str) -> str:
    return f"inventories/{digest}.json"


def _same(left: FileEntry | None, right: FileEntry | None) -> bool:
    # A link's text is stored for people to read; its digest is what counts.
    return left is not None and right is not None and left[:4] == right[:4]


def _line(path: str, entry: FileEntry) -> str:
    kind, executable, size, digest, target = entry
    if path.isascii():
        name = f'"path":{_quote(path)}'
    else:
        name = ",".join(f'"{key}":{_quote(value)}' for key, value in path_keys(path).items())
    digest = f'"{digest}"' if digest else "null"
    target = "" if target is None else f',"target":{_quote(target)}'
    return (
        f'{{{name},"type":"{kind}","executable":{"true" if executable else "false"},'
        f'"size":{size},"sha256":{digest}{target}}}'
    )
