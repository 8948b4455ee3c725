"""Do accepted diffs lead from the base to a tree, with no gap? No I/O: facts in, a verdict out."""

from collections import defaultdict
from collections.abc import Collection, Mapping

from attrs import frozen

from evidence.model.changes import Blob, Edits


@frozen(eq=False)
class AcceptedChange:
    """An accepted change from one whole tree to another. Trees go by their inventory's digest."""

    before: str
    after: str
    shown: Edits
    hidden: frozenset[str] = frozenset()
    """Files that differ between the two trees, and that the diff doesn't truly show."""


def gaps(
    end: str, links: Collection[AcceptedChange], since_base: Mapping[str, Edits]
) -> tuple[str, ...]:
    """The files that keep the links from leading to `end`. Empty if a chain of them does.

    `since_base` says how `end`, and the tree before each link that leads there, differ from the
    base. Of several broken chains, the one that leaves the fewest files counts.
    """
    into = defaultdict(list)
    for link in links:
        into[link.after].append(link)
    hidden: dict[str, frozenset[str]] = {end: frozenset()}
    queue = [end]
    for tree in queue:
        for link in into[tree]:
            paths = hidden[tree] | link.hidden
            if link.before not in hidden or len(paths) < len(hidden[link.before]):
                hidden[link.before] = paths
                queue.append(link.before)
    tree = min(reversed(hidden), key=lambda tree: len(hidden[tree].union(since_base[tree])))
    left = hidden[tree].union(since_base[tree])
    # Diffs on the far side of a gap still show their files, so those are not the ones to name.
    unseen = {path for path, edit in since_base[tree].items() if not _leads(links, path, *edit)}
    return tuple(sorted(hidden[tree] | unseen or left))


def _leads(
    links: Collection[AcceptedChange], path: str, start: Blob | None, end: Blob | None
) -> bool:
    edits = [link.shown[path] for link in links if path in link.shown]
    reached = {start}
    while more := {after for before, after in edits if before in reached} - reached:
        reached |= more
    return end in reached
