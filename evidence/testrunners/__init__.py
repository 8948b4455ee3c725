"""The test runners that report a result for each test, behind one protocol."""

from collections.abc import Sequence

from evidence.testrunners.node import NodeJUnit
from evidence.testrunners.protocol import Runner
from evidence.testrunners.python import Pytest, Unittest

RUNNERS: tuple[Runner, ...] = (
    Pytest(),
    Unittest(),
    NodeJUnit(),
)


def runner_of(argv: Sequence[str]) -> Runner | None:
    """The runner that a command, without its wrappers, starts."""
    return next((runner for runner in RUNNERS if runner.recognises(argv)), None)
