"""What the runner asks of a kind, and the out-of-scope control that every kind uses.

A kind never sees a baseline, nor the outcome that a scenario expects.
"""

from collections.abc import Callable, Mapping, Sequence
from enum import Enum
from pathlib import Path
from typing import Generic, TypeVar

from attrs import field, frozen

from evidence.model.changes import written
from evidence.model.codec import Metric, Table
from evidence.model.details import Details
from evidence.model.environments import Environment
from evidence.model.errors import InvalidInput
from evidence.model.findings import Advisory, Finding, not_restored
from evidence.model.metrics import MetricGate
from evidence.model.patterns import outside, valid_patterns
from evidence.tree.inventory import Inventory
from evidence.workspace.context import RunContext
from evidence.workspace.diffs import follow_diff, make_diff
from evidence.workspace.environment import Access
from evidence.workspace.tree import without_caches
from evidence.workspace.workspace import Workspace

KeysT = TypeVar("KeysT", bound="Keys")
SpecT = TypeVar("SpecT")
# No scope admits the last.
_PLACES = ("evidence-control.stray", "evidence-control/stray", ".git/evidence-control.stray")
_WRITE = 'mkdir -p "$(dirname "$1")" && echo stray > "$1"'


@frozen(kw_only=True)
class Keys:
    """A scenario's keys, with its suite's defaults filled in. Each kind adds its own."""

    id: str
    scope: tuple[str, ...] = field(default=(), validator=valid_patterns)

    @property
    def writable(self) -> tuple[str, ...]:
        """The scope, and the files that other keys ask the commands to write."""
        return self.scope


@frozen
class Place:
    """The position of a scenario in its suite file, for resolving paths and wording errors."""

    folder: Path
    where: str
    written: Table
    earlier: Mapping[str, object] = field(factory=dict)
    """The specs of the cases above it, by id."""

    def invalid(self, problem: str, mend: str) -> InvalidInput:
        """An error that says which scenario it is about."""
        return InvalidInput(f"{self.where}: {problem}", mend)

    def path(self, key: str, name: str, *, folder: bool = False) -> str:
        """The absolute path of the input that a key names. Raises if it doesn't exist."""
        path = self.folder / name
        if not (path.is_dir() if folder else path.is_file()):
            raise self.invalid(
                f"`{key}` names `{name}`, which is not a {'folder' if folder else 'file'}.",
                "Paths are relative to the suite file, with `/` between folders.",
            )
        return str(path.resolve())


@frozen
class Case(Generic[SpecT]):
    """One thing to measure. Its spec is plain data, so it can be measured on another machine."""

    id: str
    spec: SpecT
    written: Table
    """The keys that define it: when they change, it is `redefined`."""


@frozen(kw_only=True)
class Measurement:
    """What measuring one scenario found. The runner turns it into a record."""

    executed: bool = True
    metrics: dict[str, Metric] = field(factory=dict)
    gates: dict[str, MetricGate] = field(factory=dict)
    samples: dict[str, tuple[float, ...]] = field(factory=dict)
    findings: tuple[Finding, ...] = ()
    advisories: tuple[Advisory, ...] = ()
    skip_reason: str | None = None
    writes: tuple[str, ...] = ()
    """As observed. The runner judges them against the scope."""
    rollback_verified: bool | None = None
    inventories: dict[str, Inventory] = field(factory=dict)
    files: dict[str, bytes] = field(factory=dict)
    """For the scenario's folder in the packet."""
    notes: tuple[str, ...] = ()
    limitations: tuple[str, ...] = ()
    details: Details = field(factory=Details)
    environments: tuple[Environment, ...] = ()
    """Those that its commands ran in."""
    raw: object = None
    """Plain data that the kind's controls start from. It is not stored."""


class Fault(Enum):
    """What a control plants. The runner plants the stale hash itself."""

    NOTHING = "control-clean"
    BREAK = "control-regression"
    OUT_OF_SCOPE_WRITE = "control-out-of-scope"


class NothingToPlant(Exception):
    """This scenario can't carry the fault. The argument says why."""


class LocalOnly(Exception):
    """This scenario can't be measured on another machine. The argument says why."""


@frozen(kw_only=True)
class Kind(Generic[KeysT, SpecT]):
    """The functions with which the runner loads and measures one kind of scenario."""

    keys: type[KeysT]
    load: Callable[[KeysT, Place], Sequence[Case[SpecT]]]
    """Checks a scenario as written, and resolves its paths."""
    inputs: Callable[[SpecT], Sequence[str]]
    """The files and folders that measuring reads."""
    needs: Callable[[SpecT, RunContext], Sequence[str]]
    """What another machine must be sent to measure it. Raises `LocalOnly` if none can."""
    moved: Callable[[SpecT, str], SpecT]
    """The spec for a machine that has each path of this one below the given folder."""
    measure: Callable[[SpecT, RunContext], Measurement]
    plant: Callable[[Fault, SpecT, Measurement, RunContext], Measurement]
    """Measures again, through the same code, with a fault in the inputs or the raw answer."""
    runs_proofs: bool = False
    """Whether it runs a project's own tests. These fill a packet faster than answers do, and
    what a cluster's worker says of them needs a canary on that worker."""


def plant_out_of_scope_write(
    workspace: Workspace, scope: tuple[str, ...], first: Measurement, caches: tuple[str, ...] = ()
) -> Measurement:
    """Really write a file outside the scope, observe it and roll it back."""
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
    findings += not_restored(problems)
    return Measurement(
        metrics=first.metrics,
        gates=first.gates,
        samples=first.samples,
        findings=tuple(findings),
        writes=written(changes),
        rollback_verified=not problems,
    )
