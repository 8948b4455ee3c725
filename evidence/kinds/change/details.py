"""What a `change` record stores."""

from collections.abc import Iterator, Sequence
from typing import Literal

from attrs import field, frozen

from evidence.model.details import Details, SignedFiles
from evidence.model.findings import Advisory, Finding
from evidence.model.records import Record

TestResult = Literal["passed", "failed", "error", "skipped"]
Verdict = Literal["fully", "partly", "not", "no-code-change", "unmeasured"]


@frozen
class TestFailure:
    message: str
    """What the runner said, on one line and without the stack."""
    path: str | None = None
    line: int | None = None
    statement: str = ""
    """The source at that line: as a rule, the assertion."""
    raised_at: str = ""
    """`path:line` where the error arose, if that is in another of the project's files."""


@frozen(kw_only=True)
class ProofRun:
    exit_code: int | None
    """None if it never ended by itself."""
    duration_ms: int
    tests: dict[str, TestResult] | None
    """None if it reported no per-test results."""
    log: str
    """The name of its output, in the scenario's folder."""
    error: Finding | None = None
    passes: int | None = None
    """How many tests its output says passed. None if it doesn't say."""
    failures: dict[str, TestFailure] = field(factory=dict)
    """Why and where tests failed, for the first thousand that did."""
    errors: tuple[str, ...] = ()
    """Failures outside any test."""
    doubts: tuple[str, ...] = ()
    """Why its results can't be believed."""
    stopped_early: bool = False
    output: TestFailure | None = None
    """The telling end of its output, if it failed and no test did."""


@frozen(kw_only=True)
class Proof:
    command: tuple[str, ...]
    before: ProofRun
    after: ProofRun
    original_tests: ProofRun | None = None
    """The tests as they were before the change, run against the changed code."""
    renamed: dict[str, str] = field(factory=dict)
    """The new id of each test that was moved, renamed or renumbered."""

    @property
    def tests_before(self) -> dict[str, TestResult] | None:
        """The results before the change, by the ids that the tests have after it."""
        tests = self.before.tests
        return tests and {self.renamed.get(test, test): result for test, result in tests.items()}


@frozen(kw_only=True)
class ProofReport:
    """`focused-proof.json` and `full-proof.json`."""

    version: Literal[1] = 1
    passed: bool
    proofs: tuple[Proof, ...]
    inputs_changed: tuple[str, ...]
    """Judged files that the proofs wrote to; each has a `proof-wrote` finding."""


@frozen(kw_only=True)
class TestTotals:
    passed_before: int
    passed_after: int
    failed_before: int
    failed_after: int
    known_failures: tuple[str, ...] = ()
    skipped_before: int | None = None
    skipped_after: int | None = None
    """None in a packet from before they were counted."""


@frozen(kw_only=True)
class TestedFile:
    """A file's changed lines of code, numbered as in the new file. Each is in one list."""

    path: str
    checked: tuple[int, ...] = ()
    """A test fails when the line is undone or spoiled."""
    run: tuple[int, ...] = ()
    """A test runs the line, but none was seen to check it."""
    not_run: tuple[int, ...] = ()
    unmeasured: tuple[int, ...] = ()


@frozen(kw_only=True)
class Tested:
    """Whether the tests would notice if the change were wrong."""

    verdict: Verdict
    reason: str | None = None
    """Why the verdict is not `fully`, in a sentence."""
    changed_lines: int = 0
    lines_run: int = 0
    """The changed lines that a test is known to run. The checked ones are among them."""
    new_tests: int = 0
    """Passing tests that the change adds or repairs, and edited ones that fail on the old code."""
    new_tests_failing_before: int = 0
    mutants_tried: int = 0
    """Mutants and undone edits, killed or surviving. Those that don't build are left out."""
    mutants_killed: int = 0
    mutants_untried: int = 0
    mutants_excused: int = 0
    """Survivors, among those tried, in a function that gave the old results on every input."""
    budget_seconds: float = 0
    spent_seconds: float = 0
    files: tuple[TestedFile, ...] = ()

    def contradictions(self, advisories: Sequence[Advisory]) -> Iterator[str]:
        run = sum(len(file.checked) + len(file.run) for file in self.files)
        rest = sum(len(file.not_run) + len(file.unmeasured) for file in self.files)
        if (self.lines_run, self.changed_lines) != (run, run + rest):
            yield "`tested` counts other lines than it lists"
        if self.mutants_killed + self.mutants_excused > self.mutants_tried:
            yield "`tested` counts more mutants killed than tried"
        if self.new_tests_failing_before > self.new_tests:
            yield "`tested` counts more new tests that fail before than new tests"
        against = {
            "it has advisories": advisories,
            "a changed line is not known to run": rest,
            "a mutant survived": self.mutants_killed + self.mutants_excused < self.mutants_tried,
            "a mutant was left untried": self.mutants_untried,
            "no test noticed anything": not (self.mutants_killed or self.new_tests_failing_before),
            "it had no budget": self.budget_seconds <= 0,
        }
        if self.verdict == "fully":
            yield from (f"it is `fully` tested, but {why}" for why, so in against.items() if so)


@frozen(kw_only=True)
class Example:
    """A call that gives one thing on the old code and another on the new."""

    function: str
    path: str
    line: int
    """Of the edit that makes the difference, in the new file."""
    call: str
    before: str
    after: str
    """The `repr` of the result, or the exception, and what else the call did."""
    expected_by_test: bool
    """Whether a test fails when the edit that makes the difference is undone."""
    module: str = ""
    plain: bool = False
    """Whether `call` is an expression that runs in `module`, and no text was cut or redacted."""
    before_raises: bool = False
    after_raises: bool = False


@frozen(kw_only=True)
class ComparedFunction:
    function: str
    path: str
    line: int
    inputs: int
    """How many inputs both versions were called with."""
    differs: bool


@frozen(kw_only=True)
class UncomparedFunction:
    function: str
    path: str
    line: int
    reason: str


@frozen(kw_only=True)
class Behaviour:
    """What the changed functions do differently, by example."""

    reason: str | None = None
    """Why nothing was compared, or which files were not, in a sentence."""
    compared: tuple[ComparedFunction, ...] = ()
    not_compared: tuple[UncomparedFunction, ...] = ()
    inputs_tried: int = 0
    examples: tuple[Example, ...] = ()
    """Those that no test expects come first."""

    def contradictions(self) -> Iterator[str]:
        if self.inputs_tried != sum(function.inputs for function in self.compared):
            yield "`behaviour` counts other inputs than it lists"
        differing = {function.function for function in self.compared if function.differs}
        if any(example.function not in differing for example in self.examples):
            yield "`behaviour` has an example of a function in which it found no difference"


@frozen(kw_only=True)
class ChangeDetails(Details):
    source: str
    """The judged folder, from the project root."""
    git_prefix: str = ""
    """The same folder from the git root, ending in `/`. `proposed.diff` doesn't include it."""
    candidate: str
    family: str | None = None
    claims: tuple[str, ...] | None = None
    diff: bool = False
    """Whether the scenario's folder holds `proposed.diff`."""
    tests: TestTotals | None = None
    tested: Tested | None = None
    """None if the scenario didn't ask, or the change is a formatter's."""
    behaviour: Behaviour | None = None
    """None where `tested` is."""

    @property
    def changes_project(self) -> bool:
        return self.source == "."

    @classmethod
    def contradictions(cls, record: Record, files: SignedFiles) -> Iterator[str]:
        # Every command imports this module, and only those that read a packet need the checks.
        from evidence.kinds.change.consistency import contradictions

        return contradictions(record, files)
