"""Which of the user's files a sandbox shows."""

import os
import pwd
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from evidence.workspace.environment import manager_folders

_MOST_LINKS = 40


class Visibility:
    def __init__(self, workspaces: Path, secrets: Sequence[Path]) -> None:
        self._private = _private(workspaces)
        self._emptied = _outermost(self._private - {Path("/")})
        hidden = [*secrets, *(home / name for home in _homes() for name in (".ssh", ".gnupg"))]
        if agent := os.environ.get("SSH_AUTH_SOCK"):
            hidden.append(Path(agent))
        if cargo := manager_folders().get("CARGO_HOME"):
            hidden += [Path(cargo, "credentials"), Path(cargo, "credentials.toml")]
        self._secrets = _outermost({_real(path) for path in hidden if os.path.exists(path)})

    def secrets_in(self, root: Path) -> list[str]:
        """No mount covers these: a command could move the folder above. They must be removed."""
        return [str(path.relative_to(root)) for path in self._secrets if root in path.parents]

    def mounts(self, needs: Iterable[Path], root: Path) -> Iterator[str]:
        """The options that empty the private folders, and show these paths again, read-only."""
        present = [need for need in needs if os.path.exists(need)]
        # Only real paths are mounted, so that a secret has one name to be covered under.
        shown = _outermost(
            path
            for path in map(_real, present)
            if _within(path, self._emptied)
            and not _within(path, [root, *self._secrets])
            and not any(_within(folder, [path]) for folder in self._private)
        )
        for folder in self._emptied:
            yield from ("--tmpfs", str(folder))
        for path in shown:
            yield from ("--ro-bind", str(path), str(path))
        for link in sorted({link for need in present for link in _links(need)}):
            if _within(link, self._emptied) and not _within(link, [root, *shown]):
                yield from ("--symlink", os.readlink(link), str(link))
        for secret in self._secrets:
            in_sight = not _within(secret, self._emptied) or _within(secret, shown)
            if in_sight and root not in secret.parents and os.path.exists(secret):
                yield from ("--tmpfs",) if secret.is_dir() else ("--ro-bind", os.devnull)
                yield str(secret)


def never_shown(path: str) -> Path | None:
    """The emptied folder that this path is, or holds."""
    inside = (folder for folder in _private() if _within(folder, [_real(Path(path))]))
    return min(inside, default=None)


def _homes() -> list[Path]:
    return [Path.home(), *(Path(user.pw_dir) for user in _this_user())]


def _private(*more: Path) -> set[Path]:
    temporary = map(Path, ("/run", "/tmp", "/var/tmp", tempfile.gettempdir()))
    return {_real(path) for path in (*_homes(), *temporary, *more) if os.path.isdir(path)}


def _links(path: Path) -> list[Path]:
    """Every link that is followed on the way to a path."""
    links: list[Path] = []
    ways = [path]
    for way in ways:
        for step in filter(os.path.islink, (way, *way.parents)):
            link = _real(step.parent) / step.name
            if link not in links and len(links) < _MOST_LINKS:
                links.append(link)
                ways.append(link.parent / link.readlink())
    return links


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _this_user() -> list[pwd.struct_passwd]:
    try:
        return [pwd.getpwuid(os.getuid())]
    except KeyError:
        return []


def _within(path: Path, folders: Iterable[Path]) -> bool:
    return any(path.parts[: len(folder.parts)] == folder.parts for folder in folders)


def _outermost(paths: Iterable[Path]) -> list[Path]:
    kept: list[Path] = []
    for path in sorted(paths):
        if not _within(path, kept[-1:]):
            kept.append(path)
    return kept
