"""Symbolic links in `.evidence/`. Git stores links, so a commit could point one anywhere."""

import os
from collections.abc import Iterator
from pathlib import Path

from evidence.model.errors import Refused
from evidence.model.text import shown
from evidence.packet.layout import LATEST, PARTIAL

_RECORD = ("ledger", "archive", "baselines", "pending")


def links_in(store: Path) -> list[Path]:
    """The links that a command could meet in a store, or the store itself if it is one."""
    if store.is_symlink():
        return [store]
    found = []
    for entry in _entries(store):
        if entry.is_symlink():
            found.append(Path(entry))
        elif entry.name in _RECORD:
            found += _below(Path(entry))
        else:
            # An output folder. Links inside a packet are refused by whatever reads the packet.
            links = (Path(inner) for inner in _entries(Path(entry)) if inner.is_symlink())
            found += (link for link in links if not _names_latest_packet(link))
    return sorted(found)


def require_no_links(store: Path) -> None:
    if links := links_in(store):
        raise link_refused(str(links[0]))


def link_refused(where: str) -> Refused:
    return Refused(
        f"{shown(where)} is a symbolic link, and no link in .evidence/ is followed.",
        "Remove the link. If you trust what it points to, put a copy of that in its place.",
    )


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(folder))
    except (FileNotFoundError, NotADirectoryError):
        return []


def _below(folder: Path) -> Iterator[Path]:
    folders = [folder]
    while folders:
        for entry in _entries(folders.pop()):
            if entry.is_symlink():
                yield Path(entry)
            elif entry.is_dir():
                folders.append(Path(entry))


def _names_latest_packet(link: Path) -> bool:
    """A run's own `latest`, which holds only the name of a folder beside it."""
    if link.name != LATEST and not link.name.startswith(PARTIAL):
        return False
    try:
        target = os.readlink(link)
    except FileNotFoundError:
        return True  # A run has just renamed it.
    return "/" not in target and not target.startswith(".")
