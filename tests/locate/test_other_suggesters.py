"""Another tool on the bench: grading, breakdowns, containment, and the gate."""

import json
import sys

import pytest
from benching import LOOKUP, MAIL, REFUND, answer, answering, bench, values, words
from support import one, paths, python, sh, tree, verdict

GOOD = json.dumps(answer("mail.py", "MAIL_SEND_NEWSLETTER"))


def test_each_metric(project):
    table = {
        "right": (answer("./mail.py", "A"), (True, True, True, True)),
        "anchor": (answer("mail.py", "B"), (True, False, True, False)),
        "file": (answer("east.py", "A"), (False, False, False, False)),
        "third": (answer("a", top=["a", "b", "mail.py"]), (False, False, True, False)),
        "fourth": (answer("a", top=["a", "b", "c", "mail.py"]), (False, False, False, False)),
        "forbidden": (answer("west.py", "A"), (False, False, True, False)),
        "nothing": (answer(None), (False, False, False, False)),
    }
    keys = {"correct_files": ["mail.py", "west.py"], "forbidden_files": ["west.py"]}
    scenarios = [{"id": name, "request": name} for name in table]
    bench(project, scenarios, suggester=LOOKUP, correct_anchor="A", **keys)
    answering(project, **{name: given for name, (given, _) in table.items()})
    view = project.run()
    assert view.run.status == "passed"
    assert {name: values(one(view, name)) for name in table} == {
        name: wanted for name, (_, wanted) in table.items()
    }


def test_a_breakdown_is_an_error_and_never_a_miss(project):
    table = {
        "exit": (sh(f"echo '{GOOD}'; exit 1"), "crash"),
        "signal": (sh("kill -SEGV $$"), "crash"),
        "hang": (sh("sleep 60"), "timeout"),
        "absent": (["no-such-suggester"], "missing-tool"),
        "silent": (["true"], "crash"),
        "prose": (sh("echo mail.py"), "crash"),
        "list": (sh("echo []"), "crash"),
        "keyless": (sh("echo '{\"candidates\": []}'"), "crash"),
        "unranked": (sh('echo \'{"target_file": "mail.py"}\''), "crash"),
        "number": (sh(f"echo '{json.dumps(answer('a') | {'target_file': 3})}'"), "crash"),
        "flood": (sh("yes | head -c 2000000"), "too-large"),
    }
    scenarios = [MAIL | {"id": name, "suggester": argv} for name, (argv, _) in table.items()]
    scenarios[2]["timeout"] = 0.2
    bench(project, scenarios)
    view = project.run()
    assert view.run.status == "error"
    for name, (_, rule) in table.items():
        assert verdict(one(view, name)) == ("error", rule), name
        assert set(one(view, name).metrics.values()) == {None}
    assert "These totals lack results of 11 scenarios." in (view.packet / "report.md").read_text()


def test_it_is_contained_and_gets_the_request_as_one_word(project, isolation):
    request = "--x 'a' $(b) {source}\n환불"
    code = (
        f"import json, os, sys; assert sys.argv[1:] == [open('asked').read()]; "
        f"print(json.dumps({answer(None)} | {{'target_file': os.path.abspath('mail.py')}}))"
    )
    scenarios = [
        MAIL | {"request": request, "suggester": python(code)},
        MAIL | {"id": "writer", "suggester": sh(f"echo x > mail.py; echo '{GOOD}'")},
    ]
    folder = bench(project, scenarios, {"app/asked": request})
    before, view = tree(folder), project.run(isolation)
    assert values(one(view, "mail"))[0] is True
    writer = one(view, "writer")
    assert (writer.outcome, paths(writer, "out-of-scope-write")) == ("out-of-scope", {"mail.py"})
    assert (writer.rollback_verified, tree(folder)) == (True, before)


def test_the_locate_command_scores_as_the_built_in_does(project):
    own = [sys.executable, "-m", "evidence", "locate", "--json", "--root", ".", "--", "{request}"]
    cases = [MAIL, MAIL | {"id": "nothing", "request": "zzzz"}]
    bench(project, [*cases, *(c | {"id": f"own-{c['id']}", "suggester": own} for c in cases)])
    view = project.run()
    for name in ("mail", "nothing"):
        inside, outside = one(view, name), one(view, f"own-{name}")
        assert (outside.outcome, outside.details) == ("clean", inside.details)


@pytest.fixture
def promoted(project):
    scenarios = [MAIL | {"request": "mail"}, REFUND | {"request": "refund"}]
    ai = [*LOOKUP, "ai_{request}"]
    bench(project, scenarios, suggester=LOOKUP, ai_suggester=ai)
    answers = {
        "mail": json.loads(GOOD),
        "ai_mail": json.loads(GOOD),
        "refund": answer("east.py", top=["east.py", "west.py"]),
        "ai_refund": answer("west.py"),
    }
    answering(project, **answers)
    project.evidence("run", "--isolation", "copy")
    project.evidence("review", "--decision", "accept")
    project.evidence("promote")
    return lambda **changed: answering(project, **answers | changed)


def test_one_true_fewer_exits_1_and_names_scenario_mode_and_metric(project, promoted):
    promoted(ai_refund=answer("east.py"))
    text = words(project.evidence("run", "--isolation", "copy", code=1).stdout)
    assert "bench/refund: regression, expected clean" in text
    assert "- worse: ai.files_ok: true → false" in text
    assert "- worse: ai.overall: true → false" in text
    assert "refund ✗ — ✓ ✗ ✗ — ✓ ✗ (was ✓ — ✓ ✓) east.py" in text
    assert "det 1/2 (+0) 1/1 (+0) 2/2 (+0) 1/2 (+0) ai 1/2 (-1) 1/1 (+0)" in text
    shown = words(project.evidence("show", "--scenario", "refund").stdout)
    assert "ai.files_ok false true" in shown
    assert "Request refund Correct west.py Pick, det east.py Pick, ai east.py" in shown

    # A gain elsewhere keeps the total, and excuses nothing.
    promoted(mail=answer("east.py", top=["mail.py"]), refund=answer("west.py"))
    view = project.run()
    assert (view.run.status, verdict(one(view, "mail"))) == ("failed", ("regression", "worse"))
    report = (view.packet / "report.md").read_text()
    assert "| `bench` | det | 1/2 (+0) | 0/1 (-1) | 2/2 (+0) | 1/2 (+0) |" in report

    promoted(refund=answer("west.py"))
    view = project.run()
    assert view.run.status == "passed"
    assert "| `bench` | det | 2/2 (+1) |" in (view.packet / "report.md").read_text()


def test_a_pick_stays_text_in_the_report(project):
    bench(project, [MAIL | {"request": "mail"}], suggester=LOOKUP)
    answering(project, mail=answer("a|<b>\n\x1b\udcff"))
    report = (project.run().packet / "report.md").read_text()
    assert "| `bench/mail` | ✗ ✗ ✗ ✗ | — — — — | `a\\|<b>\\n\\x1b\\xff` |" in report
