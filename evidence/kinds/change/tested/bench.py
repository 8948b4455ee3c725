"""Running the tests on other versions of a changed tree, within a budget."""

import contextlib
import os
import re
import shlex
import time
from collections.abc import Collection, Iterator, Mapping, Sequence

from attrs import field, frozen

from evidence.kinds.change.details import Proof
from evidence.kinds.change.proofs import Slot, is_testing
from evidence.kinds.change.reports import TestRun, run_tests
from evidence.kinds.change.spec import ChangeSpec
from evidence.model.changes import Change
from evidence.model.findings import Rule
from evidence.testrunners.protocol import FAILING, Result
from evidence.workspace.workspace import Workspace

State = Sequence[Change]
_CHECKS_ONLY = re.compile(
    r"\b(?:ruff|black|flake8|pylint|isort|mypy|pyright|eslint|prettier|gofmt|grep|clippy|fmt|vet"
    r"|lint|shellcheck|compileall|py_compile|--check|--noEmit)\b"
)
_NOT_BUILT = re.compile(
    r"\b(?:Syntax|Indentation|Tab)Error\b|could not compile|\[(?:build|setup) failed\]"
    r"|\berror TS\d|Transform failed|Parse failure|\.\w+:\d+(?::\d+)?: (?:fatal )?error\b"
    r"|syntax error|undefined reference"
)
_MISSING_NAME = re.compile(
    r"\b(?:Name|UnboundLocal|Import|ModuleNotFound|Reference|NoMethod)Error\b"
    r"|(?:module|type object) .* has no attribute|'(?!NoneType)[A-Z]\w*' object has no attribute"
    r"|does not have the attribute|unexpected keyword argument|positional arguments? but"
    r"|required (?:positional|keyword-only) argument|is not a (?:function|constructor)"
    r"|Cannot find module|does not provide an export|Failed to (?:load|resolve)|: not found"
    r"|command not found"
)
_SLOWDOWN, _GRACE = 3, 2.0
"""A run hangs if it takes this many times as long as it should, and these seconds more."""


class OutOfTime(Exception):
    """The budget is spent."""


@frozen
class Test:
    """A test that passed on the changed code, or a whole proof that names no tests."""

    slot: Slot
    id: str
    result: Result | None = field(eq=False, default=None)

    @property
    def seconds(self) -> float:
        return self.result.duration_ms / 1000 if self.result else 0

    @property
    def path(self) -> str | None:
        return self.result and self.result.path


@frozen
class Trace:
    """What one run of some tests showed."""

    passed: set[Test] = field(factory=set)
    failed: set[Test] = field(factory=set)
    """Those that failed or hung, and those whose file or process failed before they could."""
    unnamed: set[Test] = field(factory=set)
    """Those that failed for want of a name, or because the code didn't build."""
    unbuilt: set[Test] = field(factory=set)
    hung: set[Test] = field(factory=set)
    log: bytearray = field(factory=bytearray)


@frozen
class Kill:
    test: Test
    hung: bool
    log: bytes


def testing_proofs(proofs: Mapping[Slot, Proof]) -> dict[Slot, Proof]:
    """Those that run tests. If none is known to, those that aren't known to be mere linters."""
    known = {slot: p for slot, p in proofs.items() if is_testing(p.command, p.after)}
    return known or {slot: p for slot, p in proofs.items() if not _only_checks(p.command)}


def _only_checks(command: Sequence[str]) -> bool:
    return bool(_CHECKS_ONLY.search(" ".join(map(os.path.basename, command))))


class Bench:
    """Runs tests on a state of the tree, or raises `OutOfTime` once the budget is spent."""

    def __init__(
        self,
        spec: ChangeSpec,
        workspace: Workspace,
        changes: State,
        proofs: Mapping[Slot, Proof],
        results: Mapping[Slot, Sequence[Result]],
        budget: float,
    ) -> None:
        self.spec, self.workspace, self.changes = spec, workspace, changes
        self.proofs, self.results = proofs, results
        self.tests = list(self._passing())
        self.bytecode: State = ()
        """Compiled files that every run may start with."""
        self.flaky: set[Test] = set()
        self._steady: set[Test] = set()
        self._need_company: set[Test] = set()
        self._selecting: set[Slot] = set()
        """The proofs that were seen to run fewer tests when asked to."""
        self._deadline = time.monotonic() + budget
        self._stamp = 0.0

    def _passing(self) -> Iterator[Test]:
        for slot, proof in self.proofs.items():
            if proof.after.tests is None:
                yield Test(slot, f"`{shlex.join(proof.command)}`")
            yield from (Test(slot, r.id, r) for r in self.results[slot] if r.status == "passed")

    @property
    def left(self) -> float:
        return self._deadline - time.monotonic()

    @property
    def unreliable(self) -> set[Test]:
        """The tests that are flaky, or that fail when they are run alone."""
        return self.flaky | self._need_company

    @property
    def whole_seconds(self) -> float:
        return sum(proof.after.duration_ms for proof in self.proofs.values()) / 1000

    def builds(self, slot: Slot) -> list[Sequence[str]]:
        """The earlier proofs of its stage, which may build what this one needs."""
        earlier = enumerate(self.spec.proofs[slot[0]][: slot[1]])
        return [c for n, c in earlier if (slot[0], n) not in self.proofs and not _only_checks(c)]

    def with_files(self, files: Mapping[str, bytes], state: State | None = None) -> State:
        """The changed tree, or `state`, with other content in some of the changed files."""
        tree = self.workspace.tree
        modes = {change.path: change.after.mode for change in self.changes if change.after}
        kept = [c for c in (self.changes if state is None else state) if c.path not in files]
        put = (Change(p, tree.before(p), tree.remember(d, modes[p])) for p, d in files.items())
        return [*kept, *put, *(self.bytecode if state is None else ())]

    def judge(
        self, state: State, only: Collection[Test] | None, *, names_count: bool
    ) -> Kill | Trace | None:
        """The test that notices this state; or the run, if none does; or None for no evidence.

        `only` chooses the tests, and None is all. Unless `names_count`, a failure for want of a
        name is no evidence.
        """
        stop_early = True
        while True:
            trace = self.run(state, only, stop_early=stop_early)
            void = trace.unbuilt if names_count else trace.unnamed
            if only is not None:
                trace.failed.difference_update(self._need_company)
            if not trace.failed:
                return trace
            if not (failed := trace.failed - void):
                return None
            if kill := self.confirm(state, trace, failed, only):
                return kill
            stop_early = False

    def confirm(
        self, state: State, trace: Trace, failed: Collection[Test], only: Collection[Test] | None
    ) -> Kill | None:
        """Whether one of these failures comes again, and doesn't on the changed code.

        Each test is put to this once. One that fails it is left out from then on.
        """
        test = min(failed, key=lambda t: (t not in self._steady, t.seconds, t.id))
        kill = Kill(test, test in trace.hung, bytes(trace.log))
        clean = [*self.changes, *self.bytecode]
        if kill.hung:
            # Which test hung is not known, so all of them must end in time without the fault.
            if self.run(clean, only).hung:
                raise OutOfTime
            return kill
        if test in self._steady:
            return kill
        for chosen in ([test], None) if only is None and test.result else ([test],):
            if test not in self.run(state, chosen).failed:
                break
            if test in self.run(clean, chosen).passed:
                self._steady.add(test)
                return kill
            if only is not None:
                self._need_company.add(test)
                return None
        self.flaky.add(test)
        return None

    def run(
        self, state: State, only: Collection[Test] | None, *, stop_early: bool = False
    ) -> Trace:
        """Run these tests, or all, on a state of the tree. Flaky tests are left out."""
        trace = Trace()
        for slot in self.proofs:
            mine = [t for t in (self.tests if only is None else only) if t.slot == slot]
            if mine and not (stop_early and trace.failed - self.unreliable):
                self._run_proof(trace, state, slot, mine, only is None, stop_early)
        trace.failed.difference_update(self.flaky)
        return trace

    def _run_proof(
        self, trace: Trace, state: State, slot: Slot, chosen: list[Test], whole: bool, stop: bool
    ) -> None:
        spec, after = self.spec, self.proofs[slot].after
        self.lay_out(state)
        for build in self.builds(slot):
            done = self.workspace.run(build, spec.access, timeout=self.allowed(), cwd=spec.cwd)
            if done.exit_code != 0:
                self.allowed()
                for found in (trace.failed, trace.unnamed, trace.unbuilt):
                    found.update(chosen)
                return
        patience = min(_SLOWDOWN * after.duration_ms / 1000 + _GRACE, spec.keys.timeout)
        skipped = sum(t.seconds for t in self.tests if t.slot == slot) - sum(
            t.seconds for t in chosen
        )
        if slot in self._selecting:
            patience = max(patience - _SLOWDOWN * skipped, patience / 4, min(patience, 2 * _GRACE))
        timeout = min(patience, self.allowed())
        run = run_tests(
            self.workspace,
            self.proofs[slot].command,
            spec.access,
            timeout=timeout,
            cwd=spec.cwd,
            only=None if whole else [t.result for t in chosen if t.result] or None,
            # A test that fails anyway would end the run before the others had their turn.
            stop_early=stop and after.exit_code == 0 and not self.unreliable,
        )
        trace.log.extend(run.done.log)
        if run.done.error and run.done.error.rule is Rule.TIMEOUT:
            if timeout < patience:
                raise OutOfTime
            trace.hung.update(chosen)
            trace.failed.update(chosen)
        else:
            self._read(trace, run, slot, chosen)

    def _read(self, trace: Trace, run: TestRun, slot: Slot, chosen: list[Test]) -> None:
        after = self.proofs[slot].after
        known = after.tests or {}
        tests = {test.id: test for test in self.tests if test.slot == slot}
        failures: dict[Test, str] = {}
        outside = [e for e in run.errors if e not in after.errors and "plug-in" not in e]
        reported = set()
        for result in run.results or ():
            test = tests.get(result.id if result.id in known else result.id.partition(" [")[0])
            reported.add(test)
            if test and result.status == "passed":
                trace.passed.add(test)
            elif test and result.status in FAILING:
                failures[test] = result.message
            elif result.status in FAILING and known.get(result.id) not in FAILING:
                outside.append(result.message)
        trace.passed.difference_update(failures)
        if run.done.exit_code == 0 and run.results is None:
            trace.passed.update(chosen)
        elif run.done.exit_code == 0 and len(reported) < len(tests):
            self._selecting.add(slot)
        for test, message in failures.items():
            trace.failed.add(test)
            if _MISSING_NAME.search(message):
                trace.unnamed.add(test)
        if outside or (run.results is None and run.done.exit_code != 0):
            # A file, a package or the whole process failed: that stands for the tests in it.
            lost = [t for t in chosen if t not in reported] or ([] if failures else chosen[:1])
            text = "\n".join([*outside, run.done.log.decode(errors="replace")])
            trace.failed.update(lost)
            if _NOT_BUILT.search(text):
                trace.unbuilt.update(lost)
            if _NOT_BUILT.search(text) or _MISSING_NAME.search(text):
                trace.unnamed.update(lost)

    def allowed(self) -> float:
        """The seconds that the next command may take."""
        if (left := self.left) <= 0:
            raise OutOfTime
        return min(left, self.spec.keys.timeout)

    def lay_out(self, state: State) -> None:
        """Put the tree in this state, without anything that an earlier run built."""
        self.allowed()
        tree = self.workspace.tree
        self.workspace.clear_shared()
        tree.reset(state)
        # Tools that go by times must find the sources newer than any product that was put back.
        self._stamp = max(time.time(), self._stamp) + 1
        for change in self.changes:
            if change.in_diff:
                with contextlib.suppress(OSError):
                    path = f"{tree.layer.folder}/{change.path}"
                    os.utime(path, (self._stamp, self._stamp), follow_symlinks=False)
