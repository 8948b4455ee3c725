"""Which changed lines the tests run, and which tests run each."""

from collections.abc import Collection, Mapping, Sequence

from attrs import field, frozen

from evidence.kinds.change.spec import ChangeSpec
from evidence.model.changes import Change
from evidence.testrunners.protocol import Result
from evidence.workspace.workspace import Workspace

Line = tuple[str, int]
"""A path, and a line's number in the changed file."""


@frozen
class Reached:
    """The tests that run one line."""

    tests: tuple[Result, ...] = ()
    """Those that passed and were seen to run it, the quickest first."""
    others: bool = True
    """Whether other tests may depend on it too, as when it runs at import."""


@frozen(kw_only=True)
class Reach:
    """A line in neither `run` nor `not_run` is a declaration, or else `unmeasured` says why."""

    run: Mapping[Line, Reached] = field(factory=dict)
    not_run: frozenset[Line] = frozenset()
    unmeasured: str = ""
    bytecode: tuple[Change, ...] = ()
    """Compiled files that later runs can start with, whatever they do to the changed code."""


def measure_reach(
    spec: ChangeSpec,
    workspace: Workspace,
    command: Sequence[str],
    state: Sequence[Change],
    lines: Mapping[str, Collection[int]],
    expected: Sequence[Result],
    *,
    timeout: float,
    builds: Sequence[Sequence[str]] = (),
    only: Sequence[Result] | None = None,
) -> Reach:
    """Run a proof once on the tree in `state`, and leave the tree in that state."""
    return Reach(unmeasured="line coverage is not available")
