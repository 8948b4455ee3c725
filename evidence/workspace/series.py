"""When a workspace's commands share a sandbox."""

import functools
from collections.abc import Callable, Sequence

from evidence.workspace.resident import Resident
from evidence.workspace.sandbox import Plan, Sandbox

ALONE = 4
"""A resident sandbox costs about as much to start as this many plain ones."""


class Series:
    """Commands in a row that need the same sandbox, with no write to the workspace between."""

    def __init__(self, bound: Sequence[str]) -> None:
        self._bound = bound
        self._plan: Plan | None = None
        self._length = 0
        self._resident: Resident | None = None
        self._dismiss: Callable[[], None] = lambda: None

    def resident_for(self, sandbox: Sandbox, plan: Plan | None) -> Resident | None:
        """Where the next command runs. None: in a sandbox of its own, as without a plan."""
        if plan != self._plan or (self._resident and not self._resident.is_up):
            self.end()
        self._plan = plan
        if plan and self._length == ALONE and (new := sandbox.resident(plan, self._bound)):
            self._resident, self._dismiss = new, functools.partial(sandbox.dismiss, new)
        self._length += 1
        return self._resident

    def end(self) -> None:
        """An overlay's folders may change, or be mounted again, only while it is not mounted."""
        if self._resident:
            self._dismiss()
        self._resident, self._length = None, 0
