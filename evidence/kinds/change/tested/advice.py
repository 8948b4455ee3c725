"""What the experiments give a reviewer to look at."""

from collections.abc import Iterator

from evidence.kinds.change.tested.bench import Bench, Test
from evidence.kinds.change.tested.experiments import Experiments, Fault
from evidence.kinds.change.tested.subject import Subject
from evidence.languages.changed import Undo
from evidence.model.findings import Advisory, Rule
from evidence.model.text import counted, some

_SURVIVORS_SHOWN = 3
_WIDEST = 200


def tests_skipped(subject: Subject, bench: Bench) -> Iterator[Advisory]:
    """The change's new tests that were skipped, or that no proof picks up."""
    if not subject.tests or any(proof.after.tests is None for proof in bench.proofs.values()):
        return
    known = {test for proof in bench.proofs.values() for test in proof.tests_before or ()}
    results = [Test(slot, r.id, r) for slot in bench.proofs for r in bench.results[slot]]
    new = [test for test in results if test.id not in known]
    # A table may skip some of its rows.
    ran = {_function(t.id) for t in results if t.result and t.result.status != "skipped"}
    skipped = [test for test in new if _function(test.id) not in ran]
    if names := list(dict.fromkeys(_function(test.id) for test in skipped)):
        message = f"{_the_new(names)} {'were' if names[1:] else 'was'} skipped here."
        yield Advisory(Rule.TESTS_SKIPPED, message, *subject.place(skipped[0]))
    declared = list(subject.declared())
    if declared and not new and not any(n in test.id for n, _, _ in declared for test in results):
        message = f"{_the_new([name for name, _, _ in declared])} did not run: no proof finds "
        yield Advisory(
            Rule.TESTS_SKIPPED, message + ("them." if declared[1:] else "it."), *declared[0][1:]
        )


def _function(test: str) -> str:
    head, mark, name = test.rpartition("::")
    name = name.partition("[")[0].rstrip()
    return head + mark + (name.partition("/")[0] if name.startswith("Test") else name)


def _the_new(names: list[str]) -> str:
    return f"The new test{'s' * bool(names[1:])} {some(names, 3)}"


def proves_nothing(found: Experiments) -> Iterator[Advisory]:
    """Code and tests changed, and the tests can't tell the new code from the old."""
    if not (found.subject.tests and found.tried_old_code and found.own) or found.failing_before:
        return
    own, faults = set(found.own), [f for f in found.faults if f.counts and f.fate != "void"]
    kills = any(f.kill and f.kill.test in own for f in found.faults)
    undecided = any(fault.fate == "untried" for fault in faults)
    names = list(dict.fromkeys(test.id for test in found.new if test.result))
    who = _the_new(names) if names else "The edited tests"
    one = len(names) == 1
    if found.lacking_a_name:
        if kills or undecided or not faults:
            return
        message = f"{who} {'fails' if one else 'fail'} on the old code only because it lacks a "
        message += f"name, and {'notices' if one else 'notice'} no fault in the new code."
    else:
        refactor = not any(
            isinstance(f.variant, Undo) and f.variant.constant_or_operator for f in found.faults
        )
        # Old tests that are edited to follow a refactor aren't meant to prove anything.
        if refactor and (kills or undecided or not (names or faults)):
            return
        message = f"{who} also {'passes' if one else 'pass'} without the change."
    place = found.subject.place(found.new[0] if names else None)
    yield Advisory(Rule.TEST_PROVES_NOTHING, message, *place)


def lines_not_run(found: Experiments) -> Iterator[Advisory]:
    """One advisory for each run of changed lines that no test reaches."""
    for code in found.subject.code:
        runs: list[list[int]] = []
        for last, line in zip((0, *code.lines), code.lines, strict=False):
            if (code.path, line) not in found.not_run:
                continue
            together = line == last + 1 or any({last, line} <= set(e.lines) for e in code.edits)
            if runs and runs[-1][-1] == last and together:
                runs[-1].append(line)
            else:
                runs.append([line])
        for run in runs:
            what = f"the changed lines {run[0]} to {run[-1]}" if run[1:] else "this changed line"
            yield Advisory(Rule.LINE_NOT_RUN, f"No test runs {what}.", code.path, run[0])


def not_checked(found: Experiments) -> Iterator[Advisory]:
    """The few most telling faults that every test passes with, one for a line."""
    by_line: dict[tuple[str, int], Fault] = {}
    for fault in found.faults:
        if fault.counts and fault.fate == "survived":
            by_line.setdefault((fault.path, fault.variant.line), fault)
    shown = list(by_line.values())[:_SURVIVORS_SHOWN]
    for fault in shown:
        variant = fault.variant
        what = "this edit is undone" if isinstance(variant, Undo) else "this line is spoiled"
        if fault is shown[-1] and (more := len(by_line) - len(shown)):
            what += f", and likewise for {counted(more, 'more line')}"
        sides = (("-", variant.old), ("+", variant.new))
        diff = "".join(f"\n{sign} {text[:_WIDEST]}" for sign, text in sides if text)
        message = f"Every test still passes when {what}:{diff}"
        yield Advisory(Rule.CHANGE_NOT_CHECKED, message, fault.path, variant.line)
