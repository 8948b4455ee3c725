"""Bubblewrap: how a command starts in it, and whether this machine can do it."""

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

import attrs

from evidence.model.findings import Finding, Rule
from evidence.workspace.overlay import make_opaque
from evidence.workspace.process import Finished, Launch, uninterrupted
from evidence.workspace.resident import Resident, warden_command
from evidence.workspace.visibility import Visibility

_CONFINED = (
    "--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try",
    "--cap-drop", "ALL", "--die-with-parent", "--as-pid-1", "--new-session",
    "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc",
)  # fmt: skip
# Root needs no capability to change the kernel's settings.
_FOR_ROOT = ("--ro-bind", "/proc/sys", "/proc/sys")

# As process 1 the shell outlives the command, and the kernel ends every other process of the
# sandbox before bubblewrap returns.
_INIT = ("/bin/sh", "-c", '"$@"; exit $?', "evidence-sandbox")
# Under a warden, the same shell finds the command and words its errors.
_GUEST = ("/bin/sh", "-c", 'exec "$@"', _INIT[-1])


@attrs.frozen
class Plan:
    """All that tells one sandbox from another."""

    mounts: Sequence[str]
    cwd: str
    network: bool


class Sandbox:
    def __init__(self, bwrap: str, workspaces: Path, secrets: Sequence[Path]) -> None:
        self._bwrap = bwrap
        self.visibility = Visibility(workspaces, secrets)
        self._residents: set[Resident] = set()

    def alone(self, launch: Launch, plan: Plan) -> Launch:
        """In a sandbox of its own."""
        argv = [*self._options(plan), "--", *_INIT, *launch.argv]
        return Launch(argv, "/", launch.env, contained=True)

    def resident(self, plan: Plan, bound: Sequence[str]) -> Resident | None:
        """The same sandbox, for many commands. None if a warden can't run here."""
        # The warden sees message queues only where they are mounted.
        options = [*self._options(plan), "--mqueue", "/dev/mqueue"]
        warden = warden_command(plan.network, bound, plan.mounts)
        with uninterrupted():
            resident = Resident([*options, "--", *warden])
            self._residents.add(resident)
        if resident.comes_up():
            return resident
        self.dismiss(resident)
        return None

    def dismiss(self, resident: Resident) -> None:
        resident.close()
        self._residents.discard(resident)

    def close(self) -> None:
        for resident in list(self._residents):
            self.dismiss(resident)

    def _options(self, plan: Plan) -> list[str]:
        resolver = os.path.realpath("/etc/resolv.conf")
        net = ("--ro-bind-try", resolver, resolver) if plan.network else ("--unshare-net",)
        settings = _FOR_ROOT if os.getuid() == 0 else ()
        return [self._bwrap, *_CONFINED, *settings, *plan.mounts, *net, "--chdir", plan.cwd]

    def trouble(self, mounts: Sequence[str] = ()) -> str | None:
        """Why a sandbox with these mounts doesn't start, if it doesn't."""
        argv = [*self._options(Plan(mounts, "/", network=False)), "--", *_INIT, "true"]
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


def as_guest(launch: Launch) -> Launch:
    """For a resident sandbox that has the same working folder."""
    env = {**launch.env, "PWD": launch.cwd}
    return Launch([*_GUEST, *launch.argv], launch.cwd, env, contained=True)


def overlay_mount(root: str, upper: str, work: str) -> tuple[str, ...]:
    return ("--overlay-src", root, "--overlay", upper, work, root)


def with_start_errors(done: Finished, name: str) -> Finished:
    """A command that never started must not look like one that ran and failed."""
    if done.exit_code == 1 and done.stderr.data.startswith(b"bwrap: "):
        error = Finding(Rule.CRASH, f"the sandbox did not start: {done.last_words}")
    elif done.exit_code in (126, 127) and done.stderr.data.startswith(_INIT[-1].encode()):
        said = done.last_words.partition(": ")[2].replace("exec: ", "", 1)
        error = Finding(Rule.MISSING_TOOL, f"`{name}` can't start in the sandbox: {said}")
    else:
        return done
    return attrs.evolve(done, error=error)
