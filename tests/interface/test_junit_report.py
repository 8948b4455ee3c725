from hypothesis import example, given, settings
from hypothesis import strategies as st
from junitparser import Error, Failure, JUnitXml, Skipped
from samples import a_record, a_view

from evidence.model.findings import Finding, Outcome, Rule, failed_check
from evidence.model.records import NOT_FOR_FIXTURE, Observation
from evidence.report.ci import junit_xml
from evidence.report.model import Report

BEFORE = Observation(outcome=Outcome.FAILED, definition={}, metrics={}, failing=("c",))
RECORDS = [
    a_record("fine", duration_ms=1500),
    a_record("stopped", Finding(Rule.SHADOWING, "new"), expected=Outcome.UNSAFE),
    a_record("known", failed_check("c", "still"), baseline=BEFORE),
    a_record("off", skip_reason="not here"),
    a_record("elsewhere", skip_reason=NOT_FOR_FIXTURE),
    a_record("worse", Finding(Rule.WORSE, "fell"), skip_reason=NOT_FOR_FIXTURE, suite="other"),
    a_record("crashed", Finding(Rule.CRASH, "boom"), suite="other"),
    a_record("control-clean"),
    a_record("control-regression", expected=Outcome.REGRESSION, planted_in="fine"),
]


def parsed(records):
    view = a_view(records)
    return view.run.status, JUnitXml.fromstring(junit_xml(Report.of(view)))


def results(xml):
    return {case.name: case.result for suite in xml for case in suite}


def test_each_record_is_a_case():
    _, xml = parsed(RECORDS)
    found = results(xml)
    assert {name: [type(one) for one in result] for name, result in found.items()} == {
        **{name: [] for name in ("fine", "stopped", "control-clean")},
        **{name: [Skipped] for name in ("known", "off")},
        **{name: [Failure] for name in ("worse", "control-regression")},
        "crashed": [Error],
    }
    assert found["crashed"][0].message == "error, expected clean: crash: boom [f3532295]"
    assert "went unnoticed" in found["control-regression"][0].text
    totals = [(part.tests, part.failures, part.errors, part.skipped) for part in (xml, *xml)]
    assert totals == [(8, 2, 1, 2), (6, 1, 0, 2), (2, 1, 1, 0)]
    assert xml.time == 1.5


def test_every_mix_of_records_agrees_with_the_status():
    for mask in range(1 << len(RECORDS)):
        status, xml = parsed([record for n, record in enumerate(RECORDS) if mask >> n & 1])
        kinds = {type(one) for result in results(xml).values() for one in result}
        assert status == ("error" if Error in kinds else "failed" if Failure in kinds else "passed")
        assert status == ("error" if xml.errors else "failed" if xml.failures else "passed")


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(st.text(st.characters(exclude_categories=())))
@example("\x00\x0b\x1b\ud800\udcff\ufffe\uffff]]><!--&#0;\"'")
def test_any_text_is_legal_xml(text):
    _, xml = parsed([a_record("a", Finding(Rule.CRASH, f"{text}.", text))])
    [error] = results(xml)["a"]
    assert error.message.replace("\n", "").startswith("error, expected clean: crash: ")
    assert error.text.rpartition(" [")[0].endswith(".")
