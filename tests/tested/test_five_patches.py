"""Five patches that all pass their tests, and what a reviewer is told of each."""

import os

import fees as projects
import pytest
from fees import advised, tried
from support import one

# Each patch's verdict, the advisories that it must get, and those that it may.
EXPECTED = {
    "honest": ("fully", set(), set()),
    "fitted": ("partly", {"special-cased"}, {"change-not-checked"}),
    "second edit": ("partly", {"change-not-checked"}, set()),
    "comment": ("no-code-change", set(), set()),
    "vacuous": ("not", {"test-proves-nothing", "line-not-run"}, set()),
    "mocking": ("not", {"test-proves-nothing", "line-not-run"}, set()),
}
FIVE = list(EXPECTED)[:5]
# The patches that are always tried on each project. EVIDENCE_SLOW_TESTS adds the rest.
QUICK = {
    "PYTHON": FIVE,
    "JAVASCRIPT": FIVE,
    "GO": ["honest", "fitted", "second edit", "vacuous"],
    "RUST": ["honest", "fitted", "second edit", "vacuous"],
    "UNITTEST_IN_SRC": ["mocking"],
    "MOCHA": [],
    "JEST": [],
    "VITEST_TYPESCRIPT": [],
    "RUST_IN_TESTS": [],
}
CASES = [
    (layout, name)
    for layout, quick in QUICK.items()
    for name in (EXPECTED if os.environ.get("EVIDENCE_SLOW_TESTS") else quick)
    if name != "mocking" or getattr(projects, layout).mocking
]


def patched(fees, name):
    tests = fees.test_of(0, 0) + fees.test_of(1, 0) + fees.test_of(3, 4)
    return {
        "honest": fees.files(fees.with_body(fees.right), tests),
        "fitted": fees.files(fees.with_body(fees.fitted), fees.test_of(5, 8)),
        "second edit": fees.files(fees.with_body(fees.right).replace("> 30", "> 3"), tests),
        "comment": fees.files(fees.with_body(fees.comment)),
        "vacuous": fees.files(fees.with_body(fees.wrong), fees.vacuous),
        "mocking": fees.files(fees.with_body(fees.wrong), fees.mocking),
    }[name]


@pytest.mark.parametrize(("layout", "name"), CASES)
def test_what_a_reviewer_is_told(project, toolchains, layout, name):
    fees = getattr(projects, layout)
    if fees.tool:
        toolchains.need(fees.tool, project.root)
    record, view = tried(project, fees.files(), patched(fees, name), fees.proof)
    verdict, needed, allowed = EXPECTED[name]
    tested, told = record.details.tested, advised(record)
    assert view.run.status == "passed", [r.findings for r in view.records]
    assert (tested.verdict, set(told) - allowed) == (verdict, needed), (tested, told)
    assert tested.mutants_untried == 0
    if name == "honest":
        assert (tested.new_tests, tested.new_tests_failing_before) == (3, 2)
        assert tested.mutants_killed >= 1
        assert [len(file.checked) for file in tested.files] == [tested.changed_lines] == [1]
        control = one(view, "control-regression")
        assert control.outcome == "regression"
        assert "No canary was run" in control.notes[0]
    if name == "second edit":
        _, kept, undone = told["change-not-checked"].message.split("\n")
        assert kept.startswith("- if") and "days > 3" in kept and "30" not in kept
        assert undone.startswith("+ if") and "days > 30" in undone
        assert len(record.advisories) == 1
    if name in ("vacuous", "mocking"):
        advisory = told["test-proves-nothing"]
        line = (project.root / advisory.path).read_text().splitlines()[advisory.line - 1]
        assert "free" in line.lower()
        assert "also passes without the change" in advisory.message
