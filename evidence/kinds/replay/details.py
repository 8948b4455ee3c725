"""What a `replay` record stores."""

from typing import Literal

from attrs import frozen

from evidence.model.details import AnswerDetails


@frozen(kw_only=True)
class ReplayDetails(AnswerDetails):
    fixture: str
    fixture_sha256: str
    task: Literal["cohort", "prior_threads"]
    status: Literal["complete", "unresolved", "error"]
