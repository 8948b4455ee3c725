"""The out-of-scope control: a real write in a workspace, observed, then rolled back."""

import attrs

from evidence.kinds.protocol import Measurement, NothingToPlant
from evidence.model.changes import written
from evidence.model.findings import Finding, Rule
from evidence.model.patterns import outside
from evidence.workspace.diffs import follow_diff, make_diff
from evidence.workspace.environment import Access
from evidence.workspace.tree import without_caches
from evidence.workspace.workspace import Workspace

# No scope admits the last.
_PLACES = ("evidence-control.stray", "evidence-control/stray", ".git/evidence-control.stray")
_WRITE = 'mkdir -p "$(dirname "$1")" && echo stray > "$1"'


def plant_out_of_scope_write(
    workspace: Workspace, scope: tuple[str, ...], first: Measurement, caches: tuple[str, ...] = ()
) -> Measurement:
    tree = workspace.tree
    places = [path for path in outside(scope, _PLACES) if tree.before(path) is None]
    if not places:
        raise NothingToPlant("there is no free path outside the scope")
    done = workspace.run(["/bin/sh", "-c", _WRITE, "sh", places[0]], Access(), timeout=60)
    seen = tree.observe()
    changes = without_caches(seen, tree.inventory, caches)
    tree.keep(changes)
    diff = make_diff(workspace, changes)
    problems, left = follow_diff(workspace, diff, changes, undo=True, seen=seen)
    problems += [change.path for change in left]
    workspace.restored = not problems
    findings = [done.error] if done.error else []
    findings += [Finding(Rule.ROLLBACK_FAILED, f"not restored: {path}") for path in problems]
    return attrs.evolve(
        Measurement(metrics=first.metrics, gates=first.gates),
        findings=tuple(findings),
        writes=written(changes),
        rollback_verified=not problems,
    )
