"""The test runners that report a result for each test, behind one protocol."""

from collections.abc import Sequence

from evidence.testrunners.protocol import Runner

RUNNERS: tuple[Runner, ...] = ()


def runner_of(argv: Sequence[str]) -> Runner | None:
    """The runner that a command, without its wrappers, starts."""
    return next((runner for runner in RUNNERS if runner.recognises(argv)), None)
