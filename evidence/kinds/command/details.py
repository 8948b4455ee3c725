"""What a `command` record stores."""

from attrs import frozen

from evidence.model.artifacts import Artifact
from evidence.model.cases import Cases
from evidence.model.details import AnswerDetails, Grade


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
    cases: Cases | None = None
    artifacts: tuple[Artifact, ...] = ()
