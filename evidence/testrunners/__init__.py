"""The test runners that report a result for each test, behind one protocol."""

from collections.abc import Sequence

from evidence.testrunners.cargo import CargoTest
from evidence.testrunners.go import GoTest
from evidence.testrunners.javascript import Jest, Mocha, NodeTest, Vitest
from evidence.testrunners.protocol import Runner
from evidence.testrunners.python import Pytest, Unittest

RUNNERS: tuple[Runner, ...] = (
    Pytest(),
    Unittest(),
    GoTest(),
    CargoTest(),
    Jest(),
    Vitest(),
    Mocha(),
    NodeTest(),
)


def runner_of(argv: Sequence[str]) -> Runner | None:
    """The runner that a command, without its wrappers, starts."""
    return next((runner for runner in RUNNERS if runner.recognises(argv)), None)
