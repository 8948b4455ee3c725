"""What travels: each input as a list of paths and digests, and its bytes in pieces."""

import os
import re
import stat
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from attrs import field, frozen

from evidence.kinds import kind_named
from evidence.kinds.protocol import Stays
from evidence.model.changes import Node, ancestors
from evidence.model.errors import CouldNotMeasure
from evidence.model.patterns import in_git_folder
from evidence.packet.git import try_git
from evidence.packet.listing import CACHE_FOLDERS
from evidence.packet.snapshot import describe
from evidence.runner.pins import check_pins
from evidence.runner.suites import Scenario
from evidence.workspace.lab import Lab
from evidence.workspace.source import Source

Piece = tuple[str, int, bytes]
"""A file's digest, an offset, and bytes from there."""

_LOAD = 4 << 20
_PRIVATE_KEY = re.compile(rb"-----BEGIN [A-Z ]*PRIVATE KEY-----")
_GIT_CONFIG = re.compile(r"(?:^|/)\.git/(?:modules/.+/)?config(?:\.worktree)?$")
_GIT_PRIVATE = re.compile(r"(?:^|/)\.git/(?:modules/.+/)?(?:hooks|logs|worktrees|FETCH_HEAD)$")
_GIT_SETTINGS = (
    r"^(extensions\..*|core\.(repositoryformatversion|filemode|bare|autocrlf|eol|symlinks))$"
)


@frozen
class Item:
    path: str
    node: Node
    mtime_ns: int
    listed: bool = False
    """Whether it is in the inventory."""


@frozen
class Parcel:
    """A file, or a folder with all that a workspace would show of it."""

    root: str
    items: list[Item]
    inventory: str | None = None
    """A folder's digest."""
    git_root: Path | None = None
    ignored: frozenset[str] = frozenset()
    """The topmost paths in it that git ignores, as the packet names them."""


@frozen
class Packer:
    _lab: Lab
    _keys: tuple[Path, ...]
    _parcels: dict[str, Parcel | Stays] = field(factory=dict, init=False)
    _origins: dict[str, str] = field(factory=dict, init=False)

    def parcels(self, scenario: Scenario) -> list[Parcel]:
        """Raises `Stays` unless a worker can measure it."""
        try:
            if check_pins(scenario, self._lab):
                raise Stays("a pin does not hold")
            needs = kind_named(scenario.kind).needs(scenario.spec, self._lab)
            return [self._parcel(path) for path in dict.fromkeys(needs)]
        except (CouldNotMeasure, OSError):
            raise Stays("an input can't be read") from None

    def suite_files(self) -> list[Parcel]:
        """Which paths are protected depends on the suites that there are."""
        return [self._parcel(file) for file in self._suite_files()]

    def loads(self, digests: Iterable[str]) -> Iterator[list[Piece]]:
        """These files, a few MiB at a time. One that can't be read is missed on arrival."""
        load: list[Piece] = []
        size = 0
        for digest in digests:
            for offset, data in _pieces(self._origins[digest]):
                load.append((digest, offset, data))
                size += len(data) + 100
                if size >= _LOAD:
                    yield load
                    load, size = [], 0
        if load:
            yield load

    def _suite_files(self) -> list[str]:
        files = self._lab.project.glob("scenarios/*/suite.toml")
        return [str(file) for file in files if file.is_file()]

    def _parcel(self, root: str) -> Parcel:
        if root not in self._parcels:
            try:
                self._parcels[root] = self._pack(root)
            except Stays as why:
                self._parcels[root] = why
        if isinstance(parcel := self._parcels[root], Stays):
            raise Stays(*parcel.args)
        return parcel

    def _pack(self, root: str) -> Parcel:
        if self._is_key(root) or self._is_key(os.path.realpath(root)):
            raise Stays("an input holds a key")
        if not os.path.isdir(root):
            return Parcel(root, [self._item(root, os.path.realpath(root))])
        source = self._lab.source(root)
        items = [self._item(root, root), *self._below(source)]
        if source.snapshot.stored.forms or source.snapshot.stored.filtering:
            raise Stays("an input has a submodule, a git filter or a sparse checkout")
        # Those are sent first, as plain files, and would stand where the link belongs.
        links = [item.path for item in items if item.node.target]
        if any(_within(file, links) for file in self._suite_files()):
            raise Stays("an input holds a link to a suite")
        digest = source.snapshot.inventory.digest
        ignored = (name.removeprefix(f"{self._lab.project}/") for name in _ignored(items, source))
        return Parcel(root, items, digest, self._lab.git_root(Path(root)), frozenset(ignored))

    def _below(self, source: Source) -> Iterator[Item]:
        entries, folders = source.snapshot.inventory.entries, [""]
        for folder in folders:
            for path in source.children(folder):
                full = f"{source.root}/{path}"
                if path in entries or path in source.folders:
                    if self._is_key(full):
                        raise Stays("an input holds a key")
                    item: Item | None = self._item(full, full, source.node(path), path in entries)
                else:
                    item = None if path in source.omitted else self._unlisted(full)
                if item:
                    _check_portable(item, source.root)
                    folders += [path] * (item.node.type == "directory")
                    yield item

    def _unlisted(self, path: str) -> Item | None:
        """What git ignores is in a workspace too, and a proof may need it."""
        unwanted = os.path.basename(path) in CACHE_FOLDERS or _GIT_PRIVATE.search(path)
        if unwanted or self._is_key(path) or os.path.isfile(f"{path}/pyvenv.cfg"):
            return None
        try:
            mode = os.lstat(path).st_mode
            if stat.S_ISDIR(mode) and not os.access(path, os.R_OK | os.X_OK):
                return None
            if stat.S_ISREG(mode):
                if _GIT_CONFIG.search(path):
                    return self._item(path, self._without_credentials(path))
                with open(path, "rb") as file:
                    if _PRIVATE_KEY.match(file.read(64)):
                        return None
            item = self._item(path, path)
        except (PermissionError, FileNotFoundError):
            return None
        return None if item.node.type in ("socket", "device") else item

    def _without_credentials(self, config: str) -> str:
        """A CI checkout keeps its token there."""
        copy = self._lab.site.folder / f"git-config-{len(self._origins)}"
        said = try_git(copy.parent, "config", "-f", config, "--get-regexp", _GIT_SETTINGS).stdout
        copy.write_bytes(re.sub(rb"(?m)^(\w+)\.(\w+) ?(.*)$", rb"[\1]\n\t\2 = \3", said))
        return str(copy)

    def _item(self, path: str, origin: str, node: Node | None = None, listed: bool = False) -> Item:
        status = os.lstat(origin)
        node = node or describe(origin, status)
        if node.type == "file" and node.sha256:
            self._origins.setdefault(node.sha256, origin)
        return Item(path, node, status.st_mtime_ns, listed)

    def _is_key(self, path: str) -> bool:
        return _within(path, (*self._lab.site.secrets, *self._keys))


def _ignored(items: Iterable[Item], source: Source) -> Iterator[str]:
    unlisted = [item.path for item in items if item.node.type == "file" and not item.listed]
    names = [path[len(source.root) + 1 :] for path in unlisted]
    for name in source.snapshot.exclusions.keep(Path(source.root), names, tracked=True):
        if not in_git_folder(name):
            above = (f"{folder}/" for folder in ancestors(name) if folder not in source.folders)
            yield f"{source.root}/{min(above, key=len, default=name)}"


def _check_portable(item: Item, root: str) -> None:
    name, target = item.path[len(root) + 1 :], item.node.target
    if item.node.type in ("socket", "device"):
        raise Stays(f"{name} is a {item.node.type}")
    if (name == ".git" and item.node.type != "directory") or name == ".git/objects/info/alternates":
        raise Stays("an input's git repository lies elsewhere")
    if target and os.path.exists(item.path):
        inside = _within(os.path.realpath(item.path), [root])
        if os.path.isabs(target) or not inside:
            raise Stays(f"the link {name} is absolute, or leaves its input")


def _within(path: str, folders: Collection[str | Path]) -> bool:
    return any(f"{path}/".startswith(f"{folder}/") for folder in folders)


def _pieces(path: str) -> Iterator[tuple[int, bytes]]:
    try:
        with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
            yield 0, file.read(_LOAD)
            while data := file.read(_LOAD):
                yield file.tell() - len(data), data
    except OSError:
        return
