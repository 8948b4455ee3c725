"""What a `change` record stores, and the checks that it agrees with the files beside it.

The checks hold for every packet since format 1. What the guards conclude from a file's content may
improve between releases, so it is not checked again here.
"""

import locale
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

from attrs import field, frozen

from evidence.model.changes import Change, Changes, written
from evidence.model.details import Details, SignedFiles
from evidence.model.findings import Advisory, Finding, Outcome, Rule
from evidence.model.patterns import in_git_folder, outside
from evidence.model.records import Record
from evidence.model.text import some, storable
from evidence.packet.consistency import mismatch, stored_scope
from evidence.packet.diffs import path_of, sections
from evidence.tree.inventory import FileEntry, Inventory, inventory_file

TestResult = Literal["passed", "failed", "error", "skipped"]
Verdict = Literal["fully", "partly", "not", "no-code-change", "unmeasured"]
Rows = dict[bytes, bytes]
_FEW = 64
_ANY_ENTRY = FileEntry("file", False, 0, None)


@frozen
class TestFailure:
    message: str
    """The start of what the runner said."""
    path: str | None = None
    line: int | None = None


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
    budget_seconds: float = 0
    spent_seconds: float = 0
    files: tuple[TestedFile, ...] = ()

    def contradictions(self, advisories: Sequence[Advisory]) -> Iterator[str]:
        run = sum(len(file.checked) + len(file.run) for file in self.files)
        rest = sum(len(file.not_run) + len(file.unmeasured) for file in self.files)
        if (self.lines_run, self.changed_lines) != (run, run + rest):
            yield "`tested` counts other lines than it lists"
        if self.mutants_killed > self.mutants_tried:
            yield "`tested` counts more mutants killed than tried"
        if self.new_tests_failing_before > self.new_tests:
            yield "`tested` counts more new tests that fail before than new tests"
        against = {
            "it has advisories": advisories,
            "a changed line is not known to run": rest,
            "a mutant survived": self.mutants_killed < self.mutants_tried,
            "a mutant was left untried": self.mutants_untried,
            "no test noticed anything": not (self.mutants_killed or self.new_tests_failing_before),
            "it had no budget": self.budget_seconds <= 0,
        }
        if self.verdict == "fully":
            yield from (f"it is `fully` tested, but {why}" for why, so in against.items() if so)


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

    @property
    def changes_project(self) -> bool:
        return self.source == "."

    @classmethod
    def contradictions(cls, record: Record, files: SignedFiles) -> Iterator[str]:
        if isinstance(record.details, cls) and (scope := stored_scope(record)) is not None:
            what = "the scope, the claims and the `out-of-scope-claim` findings"
            claimed = outside(scope, record.details.claims or ())
            yield from mismatch(what, record.flagged(Rule.OUT_OF_SCOPE_CLAIM), claimed)
        if isinstance(record.details, cls) and record.details.tested:
            yield from record.details.tested.contradictions(record.advisories)
        if record.is_scenario:
            yield from _Checks(files).problems(record)


class _Checks:
    """A scenario's record against its files: the writes, the diff, the states and the proofs."""

    def __init__(self, files: SignedFiles) -> None:
        self._files = files
        # Format 1 spelled file names in the encoding of the run's locale, and didn't record which.
        others = ["latin-1", locale.getencoding()] if files.format == 1 else []
        self._encodings = ["utf-8", *others]

    def problems(self, record: Record) -> Iterator[str]:
        details = record.details
        if isinstance(details, ChangeDetails) and {"before", "after"} <= record.inventories.keys():
            needed = ("changes.json", "rollback.json")
            if lacking := [name for name in needed if not self._has(record, name)]:
                yield f"it has an after state, but no {' or '.join(lacking)}"
                return
            changes = self._files.document(f"{record.folder}/changes.json", Changes).changes
            yield from _writes(record, details, written(changes))
            yield from self._diff(record, details, changes)
            yield from self._states(record, changes)
        elif record.writes or "after" in record.inventories or self._has(record, "proposed.diff"):
            yield "it has a change, but not the states before and after it"
        elif record.observation().outcome is Outcome.CLEAN:
            yield "it is clean, but its change was never observed"
        for stage in ("focused", "full"):
            yield from self._proofs(record, stage)

    def _has(self, record: Record, name: str) -> bool:
        return f"{record.folder}/{name}" in self._files.digests

    def _diff(
        self, record: Record, details: ChangeDetails, changes: Sequence[Change]
    ) -> Iterator[str]:
        carried = [change.path for change in changes if change.in_diff]
        if details.diff != self._has(record, "proposed.diff"):
            yield "`diff` is false, but there is a proposed.diff"
        elif record.flagged(Rule.DIFF_FAILED):
            return
        elif details.diff:
            diff = self._files.read(f"{record.folder}/proposed.diff")
            try:
                names = [path_of(section) for section in sections(diff)]
            except ValueError:
                yield "proposed.diff is not a git diff without renames"
            else:
                readings = [
                    {storable(name.decode(encoding, "surrogateescape")) for name in names}
                    for encoding in self._encodings
                ]
                if set(map(storable, carried)) not in readings:
                    yield from mismatch("proposed.diff and changes.json", readings[0], carried)
        elif carried and not record.flagged(Rule.PROTECTED_PATH):
            yield "files changed, but there is no diff, and no finding that withholds it"

    def _states(self, record: Record, changes: Sequence[Change]) -> Iterator[str]:
        digests = record.inventories["before"], record.inventories["after"]
        states = [self._files.read(inventory_file(digest)) for digest in digests]
        before, after = _rows_that_matter(states, changes)
        gone = {c.path for c in changes if c.after is None or c.after.type == "directory"}
        derived = before | _rows(Inventory({}).changed_by(changes).data)
        for key in _rows(Inventory(dict.fromkeys(gone, _ANY_ENTRY)).data):
            derived.pop(key, None)
        if derived != after:
            keys = (key for key, _ in derived.items() ^ after.items())
            yield f"the after state is not the before state with changes.json, in {_named(keys)}"
        # A source that was edited during the run is an error, and no longer its inventory.
        if record.outcome is not Outcome.ERROR:
            undone = (change.reversed() for change in changes if not in_git_folder(change.path))
            old = _rows(Inventory({}).changed_by(undone).data)
            if wrong := [key for key, row in old.items() if before.get(key, row) != row]:
                yield f"changes.json does not start from the before state, in {_named(wrong)}"

    def _proofs(self, record: Record, stage: str) -> Iterator[str]:
        name, metric = f"{stage}-proof.json", f"{stage}_proof"
        if not self._has(record, name):
            if metric in record.metrics:
                yield f"it has the metric `{metric}`, but no {name}"
            return
        report = self._files.document(f"{record.folder}/{name}", ProofReport)
        if record.metrics.get(metric) is not report.passed:
            yield f"{name} and the metric `{metric}` disagree"
        if report.passed and (not report.proofs or any(map(_plainly_failed, report.proofs))):
            yield f"{name} says passed, but its runs don't"
        if not report.passed and record.observation().outcome is Outcome.CLEAN:
            yield f"{name} did not pass, but no finding says so"
        if unsaid := set(report.inputs_changed) - record.flagged(Rule.PROOF_WROTE):
            yield f"by {name} a proof wrote {some(sorted(unsaid))}, with no `proof-wrote` finding"
        for proof in report.proofs:
            for run in filter(None, (proof.before, proof.after, proof.original_tests)):
                if not self._has(record, run.log):
                    yield f"{name} names {run.log}, which the packet lacks"


def _writes(record: Record, details: ChangeDetails, writes: Sequence[str]) -> Iterator[str]:
    yield from mismatch("`writes` and changes.json", record.writes, writes)
    if record.metrics.get("files_changed") != len(writes):
        yield f"`files_changed` is not {len(writes)}, as changes.json gives"
    if details.claims is None:
        return
    claims, checks = set(details.claims), {finding.check for finding in record.findings}
    unclaimed = record.flagged(Rule.UNCLAIMED_WRITE)
    what = "the claims, the writes and the `unclaimed-write` findings"
    yield from mismatch(what, unclaimed, set(writes) - claims)
    if idle := sorted(path for path in claims - set(writes) if f"claims:{path}" not in checks):
        yield f"{some(idle)} was claimed and not written, but no finding says so"


def _plainly_failed(proof: Proof) -> bool:
    before, after = proof.before, proof.after
    old, new = proof.tests_before or {}, after.tests or {}
    failing = [test for test, result in new.items() if result in ("failed", "error")]
    excused = bool(failing or after.errors) and after.exit_code == before.exit_code
    broke = any(old.get(test) == "passed" for test in failing)
    unsure = after.error is not None or bool(after.doubts)
    return unsure or broke or (after.exit_code != 0 and not excused)


def _rows(inventory: bytes) -> Rows:
    """Its lines, by the part that holds the path. Far quicker than parsing a large tree's."""
    return _by_path(inventory.split(b"\n")[1:-2])


def _by_path(lines: Iterable[bytes]) -> Rows:
    parts = (line.partition(b',"type":') for line in lines if line)
    return {key: rest.removesuffix(b",") for key, _, rest in parts}


def _rows_that_matter(states: Sequence[bytes], changes: Sequence[Change]) -> list[Rows]:
    """Only the changed paths' rows, if they are few and every other byte is the same in both."""
    if 0 < len(changes) <= _FEW:
        keys = _rows(Inventory({change.path: _ANY_ENTRY for change in changes}).data)
        row = re.compile(rb'\n((?:%b),"type":.*)' % b"|".join(map(re.escape, keys)))
        before, after = map(row.split, states)
        if b"".join(before[::2]) == b"".join(after[::2]):
            return [_by_path(before[1::2]), _by_path(after[1::2])]
    return [_rows(state) for state in states]


def _named(keys: Iterable[bytes]) -> str:
    return some(sorted({key.removeprefix(b'{"path":').decode(errors="replace") for key in keys}))
