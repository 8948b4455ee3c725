"""A workspace: a disposable tree, and commands that run in it."""

import os
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from evidence.model.outcomes import Finding, Rule
from evidence.workspace.copy import CopyLayer, moved
from evidence.workspace.environment import Access, find_tool, inherited
from evidence.workspace.layer import delete
from evidence.workspace.output import LOG_LIMIT
from evidence.workspace.process import MARK, Finished, Launch, execute
from evidence.workspace.repository import detach_repository
from evidence.workspace.site import Site
from evidence.workspace.source import Source
from evidence.workspace.tree import Tree


class Workspace:
    def __init__(self, site: Site, source: Source) -> None:
        self.site = site
        self.source = source
        self.private = Path(tempfile.mkdtemp(prefix="w", dir=site.folder))
        self.shared = self.private / "shared"
        """Beside the tree, and open to commands: their home and temporary folders are here."""
        self.clear_shared()
        # Some tools take the project's name from its folder.
        folder = self.private / "tree" / (source.snapshot.root.name or "root")
        folder.parent.mkdir()
        self.root = str(folder)
        self.tree = Tree(CopyLayer(source, str(folder), self.root), self.root, self.private)
        self._inherited = inherited()
        detach_repository(self.tree)

    def clear_shared(self) -> None:
        """Nothing that one command left at home may steer the next."""
        delete(str(self.shared))
        for name in ("home", "tmp"):
            (self.shared / name).mkdir(parents=True)

    def find(self, name: str, access: Access, cwd: str = "") -> str | None:
        """Where a tool is on this machine."""
        search = access.env.get("PATH") or self._inherited["PATH"]
        return find_tool(name, Path(self.source.root, cwd), search)

    def launch(
        self, argv: Sequence[str], access: Access, cwd: str = "", env: Mapping[str, str] = {}
    ) -> Launch | None:
        """How to start a command here. None if there is no such tool."""
        name = argv[0]
        tool = name if "/" in name else self.find(name, access)
        if tool is None:
            return None
        if os.path.relpath(tool, self.source.root) in self.tree.inventory.entries:
            tool = moved(tool, self.source.root, self.root)
        environment = {**self._environment(access), **env}
        return Launch([tool, *argv[1:]], os.path.join(self.root, cwd), environment)

    def run(
        self,
        argv: Sequence[str],
        access: Access,
        *,
        timeout: float,
        cwd: str = "",
        env: Mapping[str, str] = {},
        limit: int = LOG_LIMIT,
    ) -> Finished:
        launch = self.launch(argv, access, cwd, env)
        if launch is None:
            return Finished(None, error=missing_tool(argv[0]))
        return execute(
            launch,
            name=argv[0],
            timeout=timeout,
            limit=limit,
            secrets=access.secrets,
            cancelled=self.site.cancelled,
        )

    def _environment(self, access: Access) -> dict[str, str]:
        env = self._inherited | {
            "HOME": f"{self.shared}/home",
            "TMPDIR": f"{self.shared}/tmp",
            "GIT_CEILING_DIRECTORIES": os.path.dirname(self.root),
        }
        env |= {**access.passed, **access.env, MARK: str(self.private)}
        if self.root != self.source.root:
            # An editable install would import the original tree, and pass a broken change.
            given = filter(None, env.get("PYTHONPATH", "").split(os.pathsep))
            paths = [moved(path, self.source.root, self.root) for path in given]
            paths += [f"{self.root}/src"] if "src" in self.source.folders else []
            env["PYTHONPATH"] = os.pathsep.join([*paths, self.root])
        return env


def missing_tool(name: str) -> Finding:
    return Finding(Rule.MISSING_TOOL, f"`{name}` was not found: install it, or put it on PATH")
