"""What each kind adds to a record. In JSON these keys stand beside the record's own."""

from enum import StrEnum
from typing import Literal

from attrs import frozen

from evidence.model.findings import Finding
from evidence.model.suggestions import Confidence, SelectorStatus
from evidence.model.transcripts import RateVerdict, ScanCounts


@frozen(kw_only=True)
class Details:
    """A record that has nothing to add: it was removed, or stopped by a pin."""


@frozen(kw_only=True)
class TestTotals:
    passed_before: int
    passed_after: int
    failed_before: int
    failed_after: int
    known_failures: tuple[str, ...] = ()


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


class Grade(StrEnum):
    PASS = "PASS"
    PARTIAL = "PARTIAL"
    FAIL = "FAIL"
    NA = "N/A"
    ERROR = "ERROR"


@frozen(kw_only=True)
class AnswerDetails(Details):
    """A record whose answer is kept, so that a change to it shows."""

    result_hash: str | None = None
    """The SHA-256 of the answer's file. None if there was no answer."""
    answer: str | None = None
    """The name of that file, in the scenario's folder."""
    exact: bool = False
    """Whether another answer with the same grade is `worse`."""


@frozen(kw_only=True)
class CommandDetails(AnswerDetails):
    grade: Grade
    latency_ms: int | None = None
    preview: str = ""
    question: str
    """The command, or the tool with its arguments."""
    fixture: str | None = None
    flaky: str | None = None
    """`k/N` if the case varied over N repeats."""


@frozen(kw_only=True)
class ReplayDetails(AnswerDetails):
    fixture: str
    fixture_sha256: str
    task: Literal["cohort", "prior_threads"]
    status: Literal["complete", "unresolved", "error"]


@frozen(kw_only=True)
class TranscriptDetails(Details):
    comparison: RateVerdict
    scans: dict[str, ScanCounts]
    """For `post`, and for `baseline` if it is a folder."""


LOCATE_METRICS = ("files_ok", "anchor_ok", "recall_at_3", "overall")


@frozen(kw_only=True)
class Pick:
    file: str | None
    """None if the suggester found nothing."""
    anchor: str | None = None
    confidence: Confidence | None = None
    top: tuple[str, ...] = ()
    """Its first three candidates."""


@frozen(kw_only=True)
class SelectorAnswer:
    status: SelectorStatus
    message: str
    question: str | None = None
    """The digest of what it was asked. None, like `model`, if it wasn't."""
    model: str | None = None
    replayed: bool = False


@frozen(kw_only=True)
class LocateDetails(Details):
    request: str
    correct_files: tuple[str, ...]
    correct_anchor: str | None = None
    forbidden_files: tuple[str, ...] = ()
    det: Pick | None = None
    """None, like `ai`, if that mode was not measured."""
    ai: Pick | None = None
    selector: SelectorAnswer | None = None


DETAILS: dict[str, type[Details]] = {
    "change": ChangeDetails,
    "command": CommandDetails,
    "locate": LocateDetails,
    "replay": ReplayDetails,
    "transcripts": TranscriptDetails,
}

TestResult = Literal["passed", "failed", "error", "skipped"]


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


@frozen(kw_only=True)
class Proof:
    command: tuple[str, ...]
    before: ProofRun
    after: ProofRun
    original_tests: ProofRun | None = None
    """The tests as they were before the change, run against the changed code."""


@frozen(kw_only=True)
class ProofReport:
    """`focused-proof.json` and `full-proof.json`."""

    version: Literal[1] = 1
    passed: bool
    proofs: tuple[Proof, ...]
    inputs_changed: tuple[str, ...]
    """Judged files that the proofs wrote to; each has a `proof-wrote` finding."""
