"""Bubblewrap: how a command starts in it, and whether this machine can do it."""

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

import attrs

from evidence.model.outcomes import Finding, Rule
from evidence.workspace.overlay import make_opaque
from evidence.workspace.process import Finished
from evidence.workspace.visibility import Visibility

_CONFINED = (
    "--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try",
    "--cap-drop", "ALL", "--die-with-parent", "--as-pid-1",
    "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc",
)  # fmt: skip

# As process 1 the shell outlives the command, and the kernel ends every other process of the
# sandbox before bubblewrap returns.
_INIT = ("/bin/sh", "-c", '"$@"; exit $?', "evidence-sandbox")


class Sandbox:
    def __init__(self, bwrap: str, workspaces: Path, secrets: Sequence[Path]) -> None:
        self._bwrap = bwrap
        self.visibility = Visibility(workspaces, secrets)

    def command(
        self, argv: Sequence[str], mounts: Sequence[str], cwd: str, network: bool
    ) -> list[str]:
        resolver = os.path.realpath("/etc/resolv.conf")
        net = ("--ro-bind-try", resolver, resolver) if network else ("--unshare-net",)
        return [self._bwrap, *_CONFINED, *mounts, *net, "--chdir", cwd, "--", *_INIT, *argv]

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
