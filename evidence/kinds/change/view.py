"""What the reports say about a change: its files, and its tests before and after."""

import re
import shlex
from collections import Counter
from collections.abc import Iterator

from evidence.kinds.change.details import (
    Behaviour,
    ChangeDetails,
    Example,
    Proof,
    ProofReport,
    ProofRun,
    Tested,
    TestedFile,
)
from evidence.kinds.change.example_tests import as_test
from evidence.languages.testfiles import is_test
from evidence.model.codec import converter, load
from evidence.model.display import (
    Attachments,
    BehaviourSummary,
    Description,
    DisplayTable,
    JudgedChange,
    KindView,
    LineMark,
    ReadFile,
    ShownExample,
    TableCell,
    TableRow,
    TestedSummary,
)
from evidence.model.findings import Rule
from evidence.model.patterns import matcher
from evidence.model.records import Record
from evidence.model.text import counted, some

_TESTS_SHOWN = 25
_STAGES = ("Before", "After", "Original tests, new code")
_MEASURED = ("fully", "partly", "not")
_VERDICTS = {
    "fully": "fully tested",
    "partly": "partly tested",
    "not": "not tested",
    "no-code-change": "no behaviour changed",
    "unmeasured": "testing not measured",
}
_is_configuration = matcher(
    (
        "**/.*",
        "**/.*/**",
        "**/*.{toml,ini,cfg,conf,yml,yaml,lock,mk,gradle,pth}",
        "**/*.config.*",
        "**/{conftest,setup,noxfile}.py",
        "**/{package,package-lock,tsconfig*}.json",
        "**/{Makefile,Dockerfile,CMakeLists.txt,requirements*.txt,go.mod,go.sum,pom.xml}",
    )
)


def _describe(record: Record) -> Description:
    details = record.details
    if not isinstance(details, ChangeDetails):
        return Description()
    passed = f", {counted(details.tests.passed_after, 'test')} passed" if details.tests else ""
    if details.tests and details.tests.skipped_after:
        passed += f", {details.tests.skipped_after:,} skipped"
    return Description(
        facts=[
            ("Change", details.candidate),
            ("Folder", "" if details.source == "." else details.source),
            ("Claims", some(details.claims or (), 10)),
        ],
        summary=f"{counted(len(record.writes), 'file')} written{passed}",
        change=JudgedChange(
            candidate=details.candidate,
            folder=details.source,
            git_prefix=details.git_prefix,
            diff_file=f"{record.folder}/proposed.diff" if details.diff else None,
            tests=_test_totals(record, details),
            is_sensitive=lambda path: is_test(path) or _is_configuration(path),
            tested=_tested_summary(details.tested) if details.tested else None,
            behaviour=_behaviour_summary(details.behaviour, record) if details.behaviour else None,
        ),
    )


def _as_clause(sentence: str) -> str:
    return re.sub(r"^(?!Python)[A-Z](?=[a-z ])", lambda first: first[0].lower(), sentence)


def _tested_summary(tested: Tested) -> TestedSummary:
    counts = "; ".join(_tested_counts(tested)) if tested.verdict in _MEASURED else ""
    reason = (tested.reason or "").removesuffix(".")
    if counts and reason:
        # A change that is fitted to its test has perfect counts, so they don't come first.
        reason, counts = f"{reason}. ", counts[0].upper() + counts[1:]
    label = _VERDICTS[tested.verdict]
    text = _as_clause(reason + counts) or label
    if tested.verdict == "unmeasured" and reason:
        text = f"{label}: {text}"
    lacking = tested.verdict in ("partly", "not")
    # The same mark on every line would say no more than the reason does.
    any_known = any(file.checked or file.run or file.not_run for file in tested.files)
    stored = converter.unstructure(tested)
    return TestedSummary(
        label=label,
        lacking=lacking,
        doubtful=lacking or (tested.verdict == "unmeasured" and tested.budget_seconds > 0),
        text=text,
        lines={file.path: _line_marks(file) for file in tested.files if any_known},
        document={key: value for key, value in stored.items() if key != "files"},
    )


def _tested_counts(tested: Tested) -> Iterator[str]:
    new, failing = tested.new_tests, tested.new_tests_failing_before
    if not new:
        yield "no new tests"
    elif new == 1:
        yield f"the new test {'fails' if failing else 'is not seen to fail'} without the change"
    else:
        share = "the" if failing == new else f"{failing:,} of" if failing else "none of"
        verb = "fail" if failing > 1 else "fails" if failing else "is seen to fail"
        yield f"{share} {new:,} new tests {verb} without the change"
    if tested.changed_lines:
        unknown = sum(len(file.unmeasured) for file in tested.files)
        lines = f"{tested.lines_run:,} of {counted(tested.changed_lines, 'changed line')} run"
        yield f"{lines}, {unknown:,} not measured" if unknown else lines
    if tested.mutants_tried:
        caught = f"{tested.mutants_killed:,} of {counted(tested.mutants_tried, 'mutant')} caught"
        untried = tested.mutants_untried
        if tested.mutants_excused:
            caught += f", {tested.mutants_excused:,} in code that behaves as before"
        yield f"{caught}, {untried:,} left untried" if untried else caught
    elif tested.mutants_untried:
        yield f"{counted(tested.mutants_untried, 'mutant')} left untried"


def _line_marks(file: TestedFile) -> dict[int, LineMark]:
    marked: dict[LineMark, tuple[int, ...]] = {
        "checked": file.checked,
        "run": file.run,
        "not run": file.not_run,
        "not measured": file.unmeasured,
    }
    return {line: mark for mark, lines in marked.items() for line in lines}


def _behaviour_summary(behaviour: Behaviour, record: Record) -> BehaviourSummary:
    examples = [
        ShownExample(
            path=one.path,
            line=one.line,
            call=one.call,
            before=f"raises {one.before}" if one.before_raises else one.before,
            after=f"raises {one.after}" if one.after_raises else one.after,
            expected=one.expected_by_test,
            remark=_expectation(one, record),
            test=as_test(one, number),
        )
        for number, one in enumerate(behaviour.examples, 1)
    ]
    with_example = {(one.path, one.function) for one in behaviour.examples}
    remarks = [
        (one, f"not compared: {_as_clause(one.reason).removesuffix('.')}")
        for one in behaviour.not_compared
    ] + [
        (one, f"{'a' if one.differs else 'no'} difference in {counted(one.inputs, 'input')}")
        for one in behaviour.compared
        if (one.path, one.function) not in with_example
    ]
    reason = _as_clause((behaviour.reason or "").removesuffix("."))
    return BehaviourSummary(
        text="; ".join(filter(None, (*_behaviour_counts(behaviour), reason))),
        examples=examples,
        remarks=[f"{one.path}:{one.line}: `{one.function}`: {text}" for one, text in remarks],
        document=converter.unstructure(behaviour),
    )


def _expectation(example: Example, record: Record) -> str:
    if example.expected_by_test:
        return "a test checks this edit"
    # Without an advisory, the budget may have ended before the tests were run without the edit.
    advised = (
        (one.path, one.line) for one in record.advisories if one.rule is Rule.BEHAVIOUR_CHANGED
    )
    is_known = (example.path, example.line) in advised
    return "no test expects this" if is_known else "no test was seen to expect this"


def _behaviour_counts(behaviour: Behaviour) -> Iterator[str]:
    compared = counted(len(behaviour.compared), "function")
    inputs = counted(behaviour.inputs_tried, "input")
    if differing := sum(function.differs for function in behaviour.compared):
        verb = "differs" if differing == 1 else "differ"
        yield f"{differing:,} of {compared} {verb}, in {inputs}"
    elif behaviour.compared:
        yield f"no difference in {inputs} to {compared}"
    if behaviour.not_compared:
        yield f"{counted(len(behaviour.not_compared), 'function')} not compared"


def _test_totals(record: Record, details: ChangeDetails) -> str | None:
    if tests := details.tests:
        before = _totals(tests.passed_before, tests.failed_before, tests.skipped_before)
        after = _totals(tests.passed_after, tests.failed_after, tests.skipped_after)
        return f"before: {before}; after: {after}"
    if "full_proof" not in record.metrics:
        return None
    ended = "passed" if record.metrics["full_proof"] else "did not pass"
    return f"the proofs {ended}, and gave no per-test results"


def _totals(passed: int, failed: int, skipped: int | None) -> str:
    """A packet of format 1 has no count of skipped tests."""
    ran = f"{passed:,} passed, {failed:,} failed"
    return ran if skipped is None else f"{ran}, {skipped:,} skipped"


def _attachments(record: Record, read: ReadFile) -> Attachments:
    proofs = [
        (stage, file, proof)
        for stage in ("focused", "full")
        if (data := read(file := f"{record.folder}/{stage}-proof.json"))
        for proof in load(data, ProofReport, file).proofs
    ]
    if not proofs:
        return Attachments()
    stages = _STAGES if any(proof.original_tests for *_, proof in proofs) else _STAGES[:2]
    rows = [row for proof in proofs for row in _proof_rows(*proof, len(stages))]
    runs = (run for *_, p in proofs for run in (p.after, p.original_tests, p.before))
    return Attachments(
        [DisplayTable("Tests before and after", ("Proof", *stages), rows)],
        [run.log for run in runs if run and run.exit_code != 0][:2],
    )


def _proof_rows(stage: str, file: str, proof: Proof, columns: int) -> Iterator[TableRow]:
    """The proof's totals, then each test that differs or fails."""
    runs = [run for run in (proof.before, proof.after, proof.original_tests) if run]
    missing = columns - len(runs)
    command = TableCell(shlex.join(proof.command), "code", f"{stage} proof")
    totals = [*map(_run_totals, runs), *["—"] * missing]
    yield TableRow([command, *map(TableCell, totals)], starts_group=True)
    notable: list[tuple[str, ...]] = []
    # A test that was moved or renamed has one row, under its new id.
    tests = [
        {
            name if run is proof.after else proof.renamed.get(name, name): result
            for name, result in (run.tests or {}).items()
        }
        for run in runs
    ]
    for name in dict.fromkeys(name for ran in tests for name in ran):
        results = [ran.get(name, "absent") for ran in tests]
        if len(set(results)) > 1 or results[0] in ("failed", "error"):
            notable.append((name, *results))
    notable.sort(key=lambda row: (row[1] != "passed", row[2] == "passed"))
    for name, *words in notable[:_TESTS_SHOWN]:
        cells = [TableCell(word, "result") for word in words]
        yield TableRow([TableCell(name, "code"), *cells, *[TableCell("")] * missing])
    if rest := len(notable[_TESTS_SHOWN:]):
        yield TableRow(
            [TableCell(f"{rest:,} more that differ or fail are in {file} in the packet.")]
        )


def _run_totals(run: ProofRun) -> str:
    counts = Counter((run.tests or {}).values())
    tally = [f"{counts[word]:,} {word}" for word in sorted(counts, key=lambda w: w != "passed")]
    if run.tests is None and run.passes is not None:
        tally = [f"{run.passes:,} passed, by its output"]
    if run.error or run.exit_code or not tally:
        tally.append(str(run.error.rule) if run.error else f"exit {run.exit_code}")
    return ", ".join(tally)


VIEW = KindView(describe=_describe, attachments=_attachments)
