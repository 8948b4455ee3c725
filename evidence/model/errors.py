"""The errors that a user can meet. Each gives the problem, then the mend."""


class EvidenceError(Exception):
    def __init__(self, problem: str, mend: str = "") -> None:
        super().__init__(problem, mend)
        self.problem = problem
        self.mend = mend

    def __str__(self) -> str:
        return f"{self.problem}\n{self.mend}".rstrip()


class Refused(EvidenceError):
    """A signature, a check or the policy does not allow what was asked."""


class InvalidInput(EvidenceError):
    """Bad usage, or a file that can't be understood."""


class CouldNotMeasure(EvidenceError):
    """Something about this machine, not the input, prevented the measurement."""


class SourceChanged(CouldNotMeasure):
    """Something else wrote to an input while it was in use."""

    @classmethod
    def at(cls, path: str) -> "SourceChanged":
        return cls(
            f"The source changed during the run: {path}.",
            "Run again when nothing else is writing to it.",
        )
