"""What the view model derives for all the reports."""

from attrs import evolve
from samples import a_record, a_view

from evidence.model.findings import Finding, Rule
from evidence.report.model import Report


def test_a_limitation_is_not_dropped_for_quoting_a_skip_reason():
    why = "no scenario measured clean"
    control = evolve(a_record("control-clean"), skip_reason=why, definition=None)
    skipped, file = f"{control.name} was skipped: {why}.", f"The diff can't show '{why}.bin'."
    view = a_view([a_record("a", Finding(Rule.CRASH, "x")), control], limitations=[skipped, file])
    assert Report.of(view).limitations == [file, skipped]
    assert Report(evolve(view.run, command="try"), view.records).limitations == [file]


def test_a_note_that_only_reads_like_latency_keeps_its_place():
    view = a_view([a_record("a", notes=("latency: 1 → 2", "other"))])
    assert Report.of(view).notes == ["demo/a: latency: 1 → 2", "demo/a: other"]


def test_a_kind_without_a_view_is_shown_with_the_common_facts():
    report = Report.of(a_view([evolve(a_record("a", writes=("f",)), kind="size")]))
    assert ("Wrote", "f") in report.records[0].facts
    assert report.accuracies == []
