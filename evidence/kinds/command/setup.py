"""A fixture's workspaces. Each starts from what `setup` left, in the tree and at home."""

import contextlib
import os
from collections.abc import Iterator

from attrs import frozen

from evidence.kinds.command.places import Places
from evidence.kinds.command.spec import Spec
from evidence.model.changes import Change, written
from evidence.model.outcomes import Finding, Rule
from evidence.workspace.caches import without_caches
from evidence.workspace.disposable import Workspace
from evidence.workspace.lab import Lab


@frozen(kw_only=True)
class Setup:
    error: Finding | None = None
    log: str = ""
    writes: tuple[str, ...] = ()
    changes: tuple[Change, ...] = ()
    origin: Workspace | None = None


@contextlib.contextmanager
def prepared(spec: Spec, lab: Lab) -> Iterator[tuple[Workspace, Setup]]:
    folder = spec.folder or lab.once("empty fixture", lambda: _empty_folder(lab))
    if spec.keys.setup is None or lab.options.skip_setup:
        with lab.workspace(folder, prepared_as="command") as workspace:
            yield workspace, Setup()
        return
    key = ("setup", folder, spec.suite, spec.keys.setup, repr(spec.access), spec.keys.caches)

    def first() -> Setup:
        with lab.workspace(folder, lambda fresh: _run(spec, fresh, lab), key) as workspace:
            return _setup_of(workspace)

    def again(fresh: Workspace) -> Setup:
        if setup.error or (setup.origin and fresh.adopt(setup.origin, setup.changes)):
            return setup
        return _run(spec, fresh, lab)

    setup = lab.once(key, first)
    with lab.workspace(folder, again, key) as workspace:
        yield workspace, _setup_of(workspace)


def _run(spec: Spec, workspace: Workspace, lab: Lab) -> Setup:
    keys, places, tree = spec.keys, Places(spec, workspace, lab), workspace.tree
    assert keys.setup
    lab.say(f"setting up {spec.fixture.id}" if spec.fixture else "setting up")
    argv, access = places.argv(keys.setup), places.access
    lab.tool(workspace, argv[0], access)
    done = workspace.run(argv, access, timeout=keys.setup_timeout)
    error = done.error
    if error is None and done.exit_code != 0:
        error = Finding(Rule.CRASH, f"`{argv[0]}` exited with {done.exit_code}: {done.last_words}")
    changes = tree.observe()
    writes = written(without_caches(changes, tree.inventory, keys.caches))
    if error:
        failed = Finding(error.rule, places.hide(f"setup failed: {error.message}"))
        return Setup(error=failed, log=done.log.decode(errors="replace"), writes=writes)
    tree.checkpoint()
    workspace.home.checkpoint()
    return Setup(writes=writes, changes=changes, origin=workspace)


def _setup_of(workspace: Workspace) -> Setup:
    assert isinstance(workspace.prepared, Setup)
    return workspace.prepared


def _empty_folder(lab: Lab) -> str:
    folder = f"{lab.site.folder}/empty"
    os.mkdir(folder)
    return folder
