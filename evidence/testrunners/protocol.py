"""What every test runner offers: a result for each test, chosen tests only, and an early stop.

A runner starts nothing and writes nothing. It returns a `Plan`, and reads what that run left.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Literal, Protocol

from attrs import field, frozen

Status = Literal["passed", "failed", "error", "skipped"]
FAILING: tuple[Status, ...] = ("failed", "error")
ReadFile = Callable[[str], bytes | None]
"""A file's content, or None if there is no such file."""


class UnreadableReport(Exception):
    """A report is there, but makes no sense. The message says why."""


@frozen
class Result:
    """One test in one run."""

    id: str
    """The same in every run. Several tests may share one."""
    status: Status
    """`error` is for a test, or a whole file or package, that can't be loaded or set up."""
    duration_ms: float = 0
    path: str | None = None
    """The test's file: absolute, or from the folder where the command ran."""
    line: int | None = None
    """Where it failed, or else where it is defined."""
    message: str = ""
    """Why it failed. It should start with the values, as in `assert 3 == 4`."""
    selector: str = ""
    """What its runner needs to run it again, if the id and the path are not enough."""
    trace: str = ""
    """The traceback, or any text that names the lines that led to the failure."""


@frozen(kw_only=True)
class Reading:
    """What a run reported."""

    results: Sequence[Result] | None = None
    """None if there is no report."""
    errors: Sequence[str] = ()
    """Failures outside any test, such as an unhandled rejection, each in the same words in every
    run: a new one must show beside an old one."""
    passed: int | None = None
    """How many tests passed by the runner's own totals. It is held against `results`."""
    failed: int | None = None
    """The same for `failed` and `error` together. Leave out a total that counts otherwise."""
    stopped_early: bool = False
    """The runner says that it didn't get to every test."""
    log: str | None = None
    """What to keep in place of stdout, if the plan made that hard to read."""


@frozen(kw_only=True)
class Request:
    """A runner's command, without its wrappers, and what is wanted of it."""

    argv: tuple[str, ...]
    """Starts with the runner: `pytest`, `unittest`, `vitest`, `node`, `go`."""
    folder: str
    """An empty folder outside the tree, for helper files and reports."""
    editable: Literal["anywhere", "end", "no"] = "anywhere"
    """Where words can be added to `argv`. Through `npm test` it is `end`, or `no` if the script
    goes on after the runner. The environment can always be changed."""
    env: Mapping[str, str] = field(factory=dict)
    """The variables that the command would get, to add to."""
    fixed: frozenset[str] = frozenset()
    """The variables that a wrapper overrides or ignores. A plan that sets one is not used."""
    read: ReadFile = lambda path: None
    """Reads the project's files, from the folder where the command runs."""
    only: Sequence[Result] | None = None
    """Results of an earlier run: run these tests, and as few others as possible."""
    stop_early: bool = False
    """Stop at the first failure. Otherwise, run every test even if the project says to stop."""


@frozen
class Plan:
    """How to run a request."""

    argv: Sequence[str]
    """Replaces `Request.argv`. Only under `python -m` may its first word differ."""
    env: Mapping[str, str] = field(factory=dict)
    files: Mapping[str, str] = field(factory=dict)
    """The text of helper files, by their names in `Request.folder`."""
    reports: bool = True
    """Whether a report is to be expected."""


@frozen(kw_only=True)
class Ended:
    """What a run left."""

    exit_code: int | None
    stdout: str
    """All of it, like `stderr`, without colour codes."""
    stderr: str
    files: Mapping[str, bytes] = field(factory=dict)
    """The files that it wrote in `Request.folder`, by name."""


class Runner(Protocol):
    @property
    def name(self) -> str: ...

    def recognises(self, argv: Sequence[str]) -> bool:
        """Whether this command, without its wrappers, runs tests with this runner."""

    def plan(self, request: Request) -> Plan:
        """How to run the command so that it reports each test."""

    def read(self, request: Request, ended: Ended) -> Reading:
        """What the planned run reported. Raises `UnreadableReport` rather than guess."""


def with_options(argv: Sequence[str], options: Sequence[str]) -> list[str]:
    """The command with these options added: before its `--` if it has one, or else at the end."""
    at = argv.index("--") if "--" in argv else len(argv)
    return [*argv[:at], *options, *argv[at:]]
