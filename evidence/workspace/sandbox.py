"""Bubblewrap: what a command can see, and whether this machine can do it."""

import os
import pwd
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import attrs

from evidence.model.outcomes import Finding, Rule
from evidence.workspace.overlay import make_opaque
from evidence.workspace.process import Finished

_CONFINED = (
    "--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try",
    "--cap-drop", "ALL", "--die-with-parent", "--as-pid-1",
    "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc",
)  # fmt: skip

# As process 1 the shell outlives the command, and the kernel ends every other process of the
# sandbox before bubblewrap returns.
_INIT = ("/bin/sh", "-c", '"$@"; exit $?', "evidence-sandbox")
_CREDENTIALS = (".cargo/credentials", ".cargo/credentials.toml", ".ssh", ".gnupg")


class Sandbox:
    def __init__(self, bwrap: str, workspaces: Path, secrets: Sequence[Path]) -> None:
        self._bwrap = bwrap
        homes = [Path.home(), *(Path(user.pw_dir) for user in _this_user())]
        private = [*homes, *map(Path, ("/run", "/tmp", "/var/tmp", tempfile.gettempdir()))]
        folders = {folder.resolve() for folder in (*private, workspaces) if folder.is_dir()}
        self._emptied = _outermost(folders - {Path("/")})
        self._never_shown = folders
        agent = [Path(path) for path in [os.environ.get("SSH_AUTH_SOCK")] if path]
        usual = [home / name for home in homes for name in _CREDENTIALS]
        self._secrets = _outermost({p.resolve() for p in (*secrets, *agent, *usual) if p.exists()})

    def mounts(self, needs: Iterable[Path], root: Path) -> tuple[str, ...]:
        """The options that empty the private folders, and show these paths again, read-only."""
        shown = _outermost(
            path
            for need in needs
            for path in (Path(os.path.normpath(need)), need.resolve())
            if _within(path, self._emptied)
            and not _within(path, [root])
            and not any(_within(folder, [path]) for folder in self._never_shown)
            and path.exists()
        )
        options = [word for folder in self._emptied for word in ("--tmpfs", str(folder))]
        options += [word for path in shown for word in ("--ro-bind", str(path), str(path))]
        return (*options, *self._covers(shown, root))

    def command(
        self, argv: Sequence[str], mounts: Sequence[str], cwd: str, network: bool
    ) -> list[str]:
        resolver = os.path.realpath("/etc/resolv.conf")
        net = ("--ro-bind-try", resolver, resolver) if network else ("--unshare-net",)
        return [self._bwrap, *_CONFINED, *mounts, *net, "--chdir", cwd, "--", *_INIT, *argv]

    def covers_in(self, root: Path) -> Iterator[str]:
        """Options that hide the secrets inside the source, to follow its mount."""
        return _cover(secret for secret in self._secrets if root in secret.parents)

    def _covers(self, shown: Sequence[Path], root: Path) -> Iterator[str]:
        return _cover(
            secret
            for secret in self._secrets
            if root not in secret.parents
            and (not _within(secret, self._emptied) or _within(secret, shown))
        )

    def trouble(self, mounts: Sequence[str] = ()) -> str | None:
        """Why a sandbox with these mounts doesn't start, if it doesn't."""
        argv = self.command(["true"], mounts, "/", network=False)
        try:
            done = subprocess.run(argv, capture_output=True, stdin=subprocess.DEVNULL, timeout=60)
        except (OSError, subprocess.TimeoutExpired) as error:
            return str(error)
        said = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        return None if done.returncode == 0 else said or f"bwrap exited with {done.returncode}"

    def overlay_trouble(self, root: str, scratch: Path) -> str | None:
        upper, work = scratch / "probe-upper", scratch / "probe-work"
        try:
            for folder in (upper, work):
                folder.mkdir()
            make_opaque(str(work))
        except OSError as error:
            return f"the temporary folder can't hold an overlay: {error.strerror}"
        trouble = self.trouble(overlay_mount(root, str(upper), str(work)))
        too_old = trouble and "Unknown option" in trouble
        return "bubblewrap is older than 0.11" if too_old else trouble


def overlay_mount(root: str, upper: str, work: str) -> tuple[str, ...]:
    return ("--overlay-src", root, "--overlay", upper, work, root)


def with_start_errors(done: Finished, name: str) -> Finished:
    """A command that never started must not look like one that ran and failed."""
    if done.exit_code == 1 and done.stderr.data.startswith(b"bwrap: "):
        error = Finding(Rule.CRASH, f"the sandbox did not start: {done.last_words}")
    elif done.exit_code in (126, 127) and done.stderr.data.startswith(_INIT[-1].encode()):
        said = done.last_words.partition(": ")[2]
        error = Finding(Rule.MISSING_TOOL, f"`{name}` can't start in the sandbox: {said}")
    else:
        return done
    return attrs.evolve(done, error=error)


def _cover(secrets: Iterable[Path]) -> Iterator[str]:
    for secret in secrets:
        yield from ("--tmpfs",) if secret.is_dir() else ("--ro-bind", os.devnull)
        yield str(secret)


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
