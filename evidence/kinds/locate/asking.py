"""The selector of mode `ai`: a recording where there is one, else the model itself."""

from evidence.kinds.locate.programs import Programs
from evidence.kinds.locate.question import Question
from evidence.kinds.locate.recording import Recorded, why_stale
from evidence.kinds.locate.selectors import SelectorFailed
from evidence.kinds.locate.spec import Spec
from evidence.model.errors import CouldNotMeasure, InvalidInput
from evidence.model.outcomes import Finding, Rule


class BenchSelector:
    """Unlike in `evidence locate`, a failure here is a finding: falling back would hide it."""

    def __init__(self, spec: Spec, programs: Programs) -> None:
        self._spec, self._programs = spec, programs
        self.findings: list[Finding] = []
        self.notes: list[str] = []
        self.answer: Recorded | None = None
        self.replayed = False

    def __call__(self, question: Question) -> str:
        spec, keys = self._spec, self._spec.keys
        entry, stale = spec.recording.get(keys.id), None
        if spec.recording_file:
            stale = why_stale(entry, question.digest, keys.selector_model)
        if entry and not stale:
            self.answer, self.replayed = entry, True
            return entry.answer
        if stale:
            self.findings.append(Finding(Rule.STALE_DECISION, stale, keys.recording))
        # A stale recording stays stale. The model is asked so that the packet holds its mend.
        said = self._ask(question)
        if isinstance(said, str):
            model = keys.selector_model or ""
            self.answer = Recorded(
                scenario=keys.id, question=question.digest, model=model, answer=said
            )
            return said
        if said and stale:
            self.notes.append(f"no fresh answer was recorded: {said.message}")
        elif said:
            self.findings.append(Finding(said.rule, f"ai: the selector failed: {said.message}"))
        raise SelectorFailed(stale or "it gave no answer")

    def _ask(self, question: Question) -> str | Finding | None:
        if command := self._spec.keys.selector_command:
            return self._programs.selection(command, question.to_bytes())
        if self._spec.endpoint is None:
            return None
        try:
            return self._spec.endpoint(question)
        except SelectorFailed as failure:
            return Finding(Rule.CRASH, failure.why)
        except CouldNotMeasure as error:
            return Finding(Rule.MISSING_TOOL, str(error).replace("\n", " "))
        except InvalidInput:
            return Finding(Rule.CRASH, "the variable that `selector_key_env` names holds no key")
