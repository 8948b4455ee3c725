"""What the runner asks of a kind. A kind never sees a baseline, nor what a scenario expects."""

from collections.abc import Mapping, Sequence
from enum import Enum
from pathlib import Path
from typing import Generic, Protocol, TypeVar

from attrs import field, frozen

from evidence.model.codec import Metric, Table
from evidence.model.details import Details
from evidence.model.errors import InvalidInput
from evidence.model.findings import Finding
from evidence.model.patterns import valid_patterns
from evidence.model.records import MetricGate
from evidence.tree.inventory import Inventory
from evidence.workspace.context import RunContext

KeysT = TypeVar("KeysT", bound="Keys")
SpecT = TypeVar("SpecT")


@frozen(kw_only=True)
class Keys:
    """A scenario's keys, with its suite's defaults filled in. Each kind adds its own."""

    id: str
    scope: tuple[str, ...] = field(default=(), validator=valid_patterns)


@frozen
class Place:
    """Where a scenario was written."""

    folder: Path
    where: str
    written: Table
    earlier: Mapping[str, object] = field(factory=dict)
    """The specs of the cases above it, by id."""

    def invalid(self, problem: str, mend: str) -> InvalidInput:
        return InvalidInput(f"{self.where}: {problem}", mend)

    def path(self, key: str, name: str, *, folder: bool = False) -> str:
        """An input named by this key, which must exist."""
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
    executed: bool = True
    metrics: dict[str, Metric] = field(factory=dict)
    gates: dict[str, MetricGate] = field(factory=dict)
    findings: tuple[Finding, ...] = ()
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


class Kind(Protocol[KeysT, SpecT]):
    keys: type[KeysT]

    def load(self, keys: KeysT, place: Place) -> Sequence[Case[SpecT]]:
        """Check a scenario as written, and resolve its paths."""

    def inputs(self, spec: SpecT) -> Sequence[str]:
        """The files and folders that measuring reads."""

    def needs(self, spec: SpecT, context: RunContext) -> Sequence[str]:
        """What another machine must be sent to measure it. Raises `LocalOnly` if none can."""

    def moved(self, spec: SpecT, mirror: str) -> SpecT:
        """The spec for a machine that has each path of this one below the folder `mirror`."""

    def measure(self, spec: SpecT, context: RunContext) -> Measurement: ...

    def plant(
        self, fault: Fault, spec: SpecT, first: Measurement, context: RunContext
    ) -> Measurement:
        """Measure again with a fault in the inputs or the raw answer, through the same code."""
