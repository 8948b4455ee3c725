"""A workspace: a disposable tree, and commands that run in it."""

import functools
import os
import stat
import tempfile
from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path

from evidence.model.changes import Change
from evidence.model.findings import Finding, Rule
from evidence.tree.snapshot import maybe_lstat
from evidence.workspace.copy import CopyLayer, borrow_objects, moved, python_path
from evidence.workspace.environment import Access, find_tool, inherited
from evidence.workspace.home import Home
from evidence.workspace.isolation import Isolator
from evidence.workspace.layer import Layer, SourceFolder
from evidence.workspace.output import LOG_LIMIT
from evidence.workspace.overlay import OverlayLayer
from evidence.workspace.process import MARK, Dialogue, Finished, Launch, execute
from evidence.workspace.sandbox import Plan, Sandbox, as_guest, overlay_mount, with_start_errors
from evidence.workspace.series import Series
from evidence.workspace.tree import Tree, detach_repository
from evidence.workspace.visibility import general_needs, project_needs, tool_needs


class Workspace:
    def __init__(self, isolator: Isolator, source: SourceFolder, *, overlay: bool = True) -> None:
        self.isolator = isolator
        self.source = source
        self.private = Path(tempfile.mkdtemp(prefix="w", dir=isolator.folder))
        self.shared = self.private / "shared"
        """Beside the tree, and open to commands: their home and temporary folders are here."""
        self.home = Home(self.shared, trust_stamps=isolator.trust_stamps)
        # Some tools take the project's name from its folder.
        folder = f"{self.private}/tree/{source.snapshot.root.name or 'root'}"
        os.mkdir(os.path.dirname(folder))
        self.root = source.root if isolator.sandbox else folder
        """Where commands see the tree."""
        self.is_overlay = overlay and self._can_overlay()
        if self.is_overlay:
            layer: Layer = OverlayLayer(source, folder)
            (self.private / "work").mkdir()
            self._mount = overlay_mount(self.root, folder, f"{self.private}/work")
        else:
            layer = CopyLayer(source, folder, self.root)
            self._mount = ("--bind", folder, self.root)
        self.tree = Tree(layer, self.root, self.private, trust_stamps=isolator.trust_stamps)
        self.prepared: object = None
        """What the step that made the checkpoint returned."""
        self.restored = False
        """Whether `restore` was the last thing done here, and worked."""
        self._inherited = inherited()
        self._find_tool = functools.cache(
            lambda name, cwd, search: find_tool(name, Path(source.root, cwd), search)
        )
        self._own = functools.cache(self._own_copy)
        self._series = Series(bound=(self.root, str(self.shared)))
        self._python_path = functools.cache(functools.partial(python_path, source, self.root))
        self._mounts: dict[Hashable, tuple[str, ...]] = {}
        self._borrowed = detach_repository(self.tree)
        if isolator.sandbox:
            self._withhold(isolator.sandbox.visibility.secrets_in(Path(self.root)))
        objects = f"{source.root}/.git/objects"
        if not self.is_overlay and os.path.isdir(objects):
            # In a sandbox the copy covers the source, and with it the objects that it borrows.
            lender = f"{self.private}/objects" if isolator.sandbox else objects
            borrow_objects(Path(folder, ".git/objects"), lender)
            self._mount += ("--ro-bind", objects, lender)

    def _can_overlay(self) -> bool:
        if self.isolator.sandbox is None:
            return False
        if self.source.snapshot.foreign:
            trouble: str | None = "another user or group owns some of the source"
        else:
            trouble = self.isolator.sandbox.overlay_trouble(self.root, self.private)
        if trouble:
            self.isolator.fall_back(trouble)
        return trouble is None

    def _withhold(self, secrets: Sequence[str]) -> None:
        if paths := [path for top in secrets for path in (top, *self.source.below(top))]:
            self.tree.reset(Change(path, self.tree.before(path), None) for path in paths)
            self.tree.checkpoint()

    def clear_shared(self) -> None:
        """Nothing that one command left at home may steer the next."""
        self._series.end()
        self.home.restore()

    def reset_home(self) -> None:
        """The same, at less cost where nothing was touched."""
        if self.home.reset():
            self._series.end()

    def restore(self, seen: tuple[Change, ...]) -> tuple[Change, ...]:
        """Undo these changes, just observed. Returns what still differs from the checkpoint."""
        if seen:
            self._series.end()
            self.tree.reset(seen=seen)
            seen = self.tree.observe()
        self.restored = not seen
        return seen

    def adopt(self, other: "Workspace", changes: Sequence[Change]) -> bool:
        """Take over the checkpoint that these changes gave another, unless it is tied to there."""
        # A tool may file what it keeps at home under a digest of the tree's path.
        if other.home.saved and other.root != self.root:
            return False
        mark = os.fsencode(other.private)
        if any(mark in data for data in other.home.saved_bytes()):
            return False
        for change in changes:
            if change.after and change.after.sha256:
                data = other.tree.content(change.path, change.after)
                if mark in data:
                    return False
                self.tree.remember(data)
        self.tree.reset(changes)
        self.tree.checkpoint()
        self.home.saved = other.home.saved
        self.home.restore()
        return True

    def find(self, name: str, access: Access, cwd: str = "") -> str | None:
        """Where a tool is on this machine."""
        search = access.env.get("PATH") or self._inherited["PATH"]
        return self._find_tool(name, cwd, search)

    def run(
        self,
        argv: Sequence[str],
        access: Access,
        *,
        timeout: float,
        cwd: str = "",
        env: Mapping[str, str] = {},
        limit: int = LOG_LIMIT,
        dialogue: Dialogue | None = None,
        stay: bool = False,
    ) -> Finished:
        """With `stay`, a sandbox may stay up: until the next `run`, write to the workspace only
        through `restore` and `reset_home`."""
        name, self.restored = argv[0], False
        tool = name if "/" in name else self.find(name, access)
        if tool is None:
            return Finished(None, error=missing_tool(name))
        environment = {**self._environment(access), **env}
        folder = str(Path(self.root, cwd)) if cwd else self.root
        launch = Launch([self._own(tool), *argv[1:]], folder, environment)
        resident = None
        if sandbox := self.isolator.sandbox:
            plan = Plan(self._mounts_for(launch, access, sandbox), folder, access.network)
            resident = self._series.resident_for(sandbox, plan if stay and not dialogue else None)
            launch = as_guest(launch) if resident else sandbox.alone(launch, plan)
        done = execute(
            launch,
            name=name,
            timeout=timeout,
            limit=limit,
            secrets=access.secrets,
            cancelled=self.isolator.cancelled,
            dialogue=dialogue,
            start=resident.start if resident else None,
        )
        # No diff carries the mode of the top folder, and nothing works once it is closed.
        top = maybe_lstat(self.tree.layer.folder)
        if top and stat.S_ISDIR(top.st_mode) and stat.S_IMODE(top.st_mode) != 0o755:
            self._series.end()
            os.chmod(self.tree.layer.folder, 0o755)
        return with_start_errors(done, name) if launch.contained else done

    def _own_copy(self, tool: str) -> str:
        """A tool that is part of the source runs from the workspace."""
        if os.path.relpath(tool, self.source.root) in self.tree.inventory.entries:
            return moved(tool, self.source.root, self.root)
        return tool

    def _mounts_for(self, launch: Launch, access: Access, sandbox: Sandbox) -> tuple[str, ...]:
        # A script or a configuration file that the command names is part of the tool.
        words = (word.rpartition("=")[2] for word in launch.argv[1:])
        named = (os.path.join(launch.cwd, word) for word in words if word.startswith(("/", "../")))
        paths = (*filter(os.path.exists, named), *access.read, *self._borrowed)
        tool = os.path.join(launch.cwd, launch.argv[0])
        key = tool, paths, tuple(access.env.items())
        if key not in self._mounts:
            needs = general_needs(launch.env) | tool_needs(tool, launch.env["PATH"])
            root, shared = Path(self.root), str(self.shared)
            needs |= project_needs(root, self.tree.inventory.entries)
            self._mounts[key] = (
                *sandbox.visibility.mounts(needs | {*map(Path, paths)}, root),
                *self._mount,
                *("--bind", shared, shared),
            )
        return self._mounts[key]

    def _environment(self, access: Access) -> dict[str, str]:
        env = self._inherited | {
            "HOME": f"{self.shared}/home",
            "TMPDIR": f"{self.shared}/tmp",
            "GIT_CEILING_DIRECTORIES": os.path.dirname(self.root),
        }
        env |= {**access.passed, **access.env, MARK: str(self.private)}
        if self.root != self.source.root or self.source.mirrored:
            env["PYTHONPATH"] = self._python_path(env.get("PYTHONPATH", ""))
        return env


def missing_tool(name: str) -> Finding:
    return Finding(Rule.MISSING_TOOL, f"`{name}` was not found: install it, or put it on PATH")
