"""One changed file, as the guards see it."""

from collections.abc import Iterable

from attrs import frozen

from evidence.languages.parsing import first_difference
from evidence.languages.shapes import Unparsable
from evidence.model.changes import Change, Node
from evidence.workspace.tree import Tree


@frozen
class Edit:
    """A file or link that changed. A side is None where there is no such file."""

    path: str
    before: bytes | None
    after: bytes | None
    link: bool = False
    """Whether either side is a link, whose bytes are then its target."""

    @property
    def only_reformatted(self) -> bool:
        if self.link or self.before is None or self.after is None:
            return False
        try:
            same = self.before == self.after
            return same or first_difference(self.path, self.before, self.after) is None
        except Unparsable:
            return False


def edits_of(tree: Tree, changes: Iterable[Change]) -> list[Edit]:
    def side(change: Change, node: Node | None) -> bytes | None:
        return tree.content(change.path, node) if node and change.blob(node) else None

    return [
        Edit(
            change.path,
            side(change, change.before),
            side(change, change.after),
            link=any(node and node.type == "symlink" for node in (change.before, change.after)),
        )
        for change in changes
        if change.in_diff
    ]


def original_content(tree: Tree, path: str) -> bytes | None:
    """A file as it was before the change, or None if there was no such file."""
    node = tree.before(path) if path in tree.inventory.entries else None
    return tree.content(path, node) if node and node.sha256 else None
