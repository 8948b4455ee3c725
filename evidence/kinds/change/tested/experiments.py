"""The experiments on a change, the most telling first."""

import contextlib
from collections.abc import Collection, Iterator, Sequence
from itertools import zip_longest
from typing import Literal

from attrs import define, field

from evidence.kinds.change.tested.bench import Bench, Kill, OutOfTime, State, Test, Trace
from evidence.kinds.change.tested.reach import Line, Reach, measure_reach
from evidence.kinds.change.tested.subject import Subject, new_and_repaired
from evidence.languages import language_of
from evidence.languages.changed import Mutant, Undo, Variant
from evidence.languages.protocol import SYNTAX_ERROR

Fate = Literal["untried", "suspect", "killed", "survived", "void"]
"""A `suspect` passed the likeliest tests, but not yet all. A `void` one is no evidence."""


@define(eq=False)
class Fault:
    """A mutant or an undone edit, and what became of it."""

    path: str
    variant: Variant
    counts: bool = True
    """Whether a test ought to notice it. Any refactor can be undone unnoticed."""
    fate: Fate = "untried"
    kill: Kill | None = None
    spare: list[Mutant] = field(factory=list)
    """What to try in its place if it doesn't build."""

    @property
    def lines(self) -> list[Line]:
        numbers = self.variant.lines if isinstance(self.variant, Undo) else [self.variant.line]
        return [(self.path, number) for number in numbers]

    def overlaps(self, other: "Fault") -> bool:
        (start, end), (other_start, other_end) = self.variant.span, other.variant.span
        touches = start <= other_end and other_start <= end
        return self.path == other.path and (touches or self.variant.line == other.variant.line)


class Experiments:
    """Runs them, and holds what they showed."""

    def __init__(self, subject: Subject, bench: Bench, old_code: State) -> None:
        self.subject, self.bench, self._old_code = subject, bench, old_code
        self.lines = [(code.path, line) for code in subject.code for line in code.lines]
        self.faults = list(_faults(subject))
        self.new = new_and_repaired(bench)
        self.own = self.new
        """The tests that came with the change: the new ones, or else those that it edited."""
        self.failing_before: set[Test] = set()
        self.lacking_a_name: set[Test] = set()
        """The tests that can't run on the old code."""
        self.tried_old_code = False
        self.run: dict[Line, list[Test]] = {}
        self.not_run: set[Line] = set()
        self.reach_gap: str | None = "the budget ran out"
        """Why it isn't known which lines run. None if it is."""
        self.blind = False
        """Whether the proofs pass whatever the changed files hold."""
        self.out_of_time = False

    def conduct(self, *, known_runner: bool) -> None:
        try:
            if not known_runner and self._is_blind():
                self.blind = True
                return
            self._try_old_code()
            self._find_reach()
            with contextlib.suppress(OutOfTime):
                self._try_faults([fault for fault in self.faults if fault.counts])
            self._settle([fault for fault in self.faults if fault.fate == "suspect"])
            self._undo_the_rest()
        except OutOfTime:
            self.out_of_time = True

    def _is_blind(self) -> bool:
        files = {}
        for code in self.subject.code:
            if code.edits:
                source, language = code.edits[0].source, language_of(code.path)
                canary = language and language.canary(code.path, source)
                files[code.path] = canary or SYNTAX_ERROR
        return not self.bench.run(self.bench.with_files(files), None).failed

    def _try_old_code(self) -> None:
        bench = self.bench
        edited = self.subject.edited(bench) if self.subject.tests else []
        # The new tests settle it for most changes, and are quicker than all that may be edited.
        new = set(self.new)
        for chosen in (self.new, [test for test in edited if test not in new]):
            if not chosen or self.failing_before or self.lacking_a_name:
                continue
            only = None if len(chosen) == len(bench.tests) else chosen
            trace = bench.run(self._old_code, only)
            failed = (trace.failed & {*self.new, *edited}) - trace.unnamed
            while failed and not bench.confirm(self._old_code, trace, failed, only or chosen):
                failed -= bench.unreliable
            self.failing_before |= failed
            # A test in a new source file is not even there.
            self.lacking_a_name |= set(chosen) - trace.passed - failed - bench.unreliable
        news = {*self.new, *self.failing_before} or self.lacking_a_name or set(edited)
        self.own = [test for test in bench.tests if test in news]
        self.tried_old_code = True

    def _find_reach(self) -> None:
        if not self.lines:
            self.reach_gap = None
            return
        few = self.own if 0 < 2 * len(self.own) < len(self.bench.tests) else None
        if few and self.bench.whole_seconds > 2 and all(test.result for test in few):
            found = self._reach(few)
            if not any(reach.missed or reach.unmeasured for reach in found):
                self.reach_gap = None
                return
        found = self._reach(None)
        self.not_run = set(self.lines).intersection(*(reach.not_run for reach in found))
        self.reach_gap = next((reach.unmeasured for reach in found if reach.unmeasured), None)

    def _reach(self, only: Sequence[Test] | None) -> list[Reach]:
        bench, found = self.bench, []
        lines = {code.path: code.lines for code in self.subject.code if code.lines}
        for slot, proof in bench.proofs.items():
            chosen = [t.result for t in only or () if t.slot == slot and t.result]
            if only and not chosen:
                continue
            bench.lay_out(bench.changes)
            reach = measure_reach(
                bench.spec,
                bench.workspace,
                proof.command,
                bench.changes,
                lines,
                bench.results[slot],
                # The mutants need their share, however slow the probes make the tests.
                timeout=bench.allowed() * 0.8,
                builds=bench.builds(slot),
                only=chosen or None,
            )
            found.append(reach)
            bench.bytecode = reach.bytecode or bench.bytecode
            by_id = {test.id: test for test in bench.tests if test.slot == slot}
            for line, reached in reach.run.items():
                tests = (by_id[result.id] for result in reached.tests if result.id in by_id)
                self.run.setdefault(line, []).extend(tests)
        return found

    def _likeliest(self, fault: Fault) -> Iterator[list[Test]]:
        """The tests to try in turn: those of the change, then others that reach the line."""
        reaching = {test for line in fault.lines for test in self.run.get(line, ())}
        own = set(self.own)
        for tests in (reaching & own, reaching - own) if reaching else (own,):
            by_id = {test.id: test for test in sorted(tests, key=lambda t: t.slot, reverse=True)}
            if by_id:
                yield sorted(by_id.values(), key=lambda test: (test.seconds, test.id))

    def _try_faults(self, faults: Sequence[Fault]) -> None:
        for fault in faults:
            if fault.lines and self.not_run.issuperset(fault.lines):
                fault.fate = "void"
        for fault in faults:
            suspects = [other for other in faults if other.fate == "suspect"]
            if suspects and self.bench.left < 1.5 * self.bench.whole_seconds:
                self.out_of_time = True
                return
            if fault.fate == "untried":
                self._try(fault)

    def _try(self, fault: Fault) -> None:
        for tests in list(self._likeliest(fault)) or [self.bench.tests]:
            self._judge(fault, None if len(tests) == len(self.bench.tests) else tests)
            if fault.fate != "suspect":
                return

    def _judge(self, fault: Fault, only: Collection[Test] | None) -> None:
        bench = self.bench
        found = bench.judge(
            self._with([fault]), only, names_count=isinstance(fault.variant, Mutant)
        )
        if isinstance(found, Kill):
            fault.fate, fault.kill = "killed", found
        elif found is not None:
            whole = only is None or found.passed >= set(bench.tests)
            fault.fate = "survived" if whole else "suspect"
        elif fault.spare:
            fault.variant, fault.fate = fault.spare.pop(0), "untried"
            self._judge(fault, only)
        else:
            fault.fate = "void"

    def _with(self, faults: Sequence[Fault]) -> State:
        files: dict[str, bytes] = {}
        for fault in sorted(faults, key=lambda fault: fault.variant.span, reverse=True):
            variant, (start, end) = fault.variant, fault.variant.span
            data = files.get(fault.path, variant.source)
            files[fault.path] = data[:start] + variant.replacement + data[end:]
        return self.bench.with_files(files)

    def _settle(self, suspects: list[Fault]) -> None:
        """Give the suspects to all the tests. Those in different places share one run."""
        while suspects:
            group: list[Fault] = []
            for fault in suspects:
                if not any(map(fault.overlaps, group)):
                    group.append(fault)
            trace = self.bench.run(self._with(group), None) if group[1:] else None
            for fault in group:
                self._settle_one(fault, trace)
            suspects = [fault for fault in suspects if fault.fate == "suspect"]

    def _settle_one(self, fault: Fault, shared: Trace | None) -> None:
        if shared is None or shared.hung or shared.unbuilt or self.bench.unreliable:
            self._judge(fault, None)
            return
        # Only a test that didn't pass with all the faults can fail with one.
        doubtful = [test for test in self.bench.tests if test not in shared.passed]
        variant = fault.variant
        if shared.failed:
            self._judge(fault, sorted(doubtful, key=lambda t: (t not in shared.failed, t.seconds)))
        if fault.fate == "suspect" and fault.variant is variant and not self.bench.unreliable:
            fault.fate = "survived"

    def _undo_the_rest(self) -> None:
        """Undo the edits of which nothing else has shown that a test checks them."""
        for fault in self.faults:
            others = [f for f in self.faults if f.counts and f.fate in ("killed", "survived")]
            spoken_for = self.not_run.union(*(other.lines for other in others))
            if fault.counts or (fault.lines and spoken_for.issuperset(fault.lines)):
                continue
            if len(fault.lines) == 1 or not any(other.kill for other in self.faults):
                self._try(fault)


def _faults(subject: Subject) -> Iterator[Fault]:
    """Changed constants and operators first, then each file's best mutant, and so on."""
    undone = [
        Fault(code.path, edit, counts=edit.constant_or_operator or not code.readable)
        for code in subject.code
        for edit in code.edits
    ]
    mutants = (
        [Fault(code.path, mutant, spare=list(mutant.fallbacks)) for mutant in code.mutants]
        for code in subject.code
    )
    yield from (fault for fault in undone if fault.counts)
    yield from (fault for rank in zip_longest(*mutants) for fault in rank if fault)
    yield from (fault for fault in undone if not fault.counts)
