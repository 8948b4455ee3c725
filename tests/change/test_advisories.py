"""Advisories are signed and shown, and block only in a strict run."""

import attrs
import pytest
from support import Project, one, sh

import evidence
from evidence.kinds.change.guards import Guards
from evidence.model.contract import parse_contract
from evidence.model.errors import InvalidInput
from evidence.model.findings import Advisory, Outcome, Rule, failed_check
from evidence.packet import consistency
from evidence.rules.verdicts import settle, under_strict

ADVISORY = Advisory(Rule.TEST_EDITED, "A helper was rewritten.", "src/a.txt", 1)
CONTRACT = "contracts/default.toml"


def contract(strict):
    return f"version = 1\nstrict = {strict}\n"


def advised_run(project, advisories=(ADVISORY,), **options):
    inspect = Guards.inspect
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Guards, "inspect", lambda *args: (advisories, inspect(*args)[1]))
        return project.run(**options)


def a_project(root):
    project = Project(root)
    project.change([{"id": "edit", "command": sh("echo b > src/a.txt")}])
    return project


@pytest.fixture
def site(tmp_path):
    return a_project(tmp_path / "site")


def test_they_block_only_when_strict_and_leave_the_digest_and_the_controls_alone(site):
    plain, lax = advised_run(site, ()), advised_run(site)
    strict = advised_run(site, strict=True)
    assert (lax.run.status, one(lax, "edit").findings) == ("passed", ())
    assert (strict.run.status, one(strict, "edit").outcome) == ("failed", "failed")
    assert one(strict, "edit").findings == (ADVISORY.as_finding(),)
    for view in (lax, strict):
        stored = evidence.verify(view.packet, project=site.root).view
        assert one(stored, "edit").advisories == (ADVISORY,)
        assert view.run.results_digest == plain.run.results_digest
        for control, usual in zip(view.records[1:], plain.records[1:], strict=True):
            assert (control.outcome, control.advisories) == (usual.outcome, ())
    with pytest.raises(evidence.Refused, match="neither passed nor waived"):
        site.promote(strict)
    site.promote(strict, waive=["demo/edit"], notes="Meant.")
    assert advised_run(site).run.status == "passed"


def test_the_contract_names_the_rules_that_block_and_binds_a_promotion(site):
    site.write({CONTRACT: contract('["test-edited"]'), "lax.toml": contract('["line-not-run"]')})
    strict, lax = advised_run(site), advised_run(site, contract=site.root / "lax.toml")
    assert (strict.run.status, strict.run.strict) == ("failed", ("test-edited",))
    assert lax.run.status == "passed"
    with pytest.raises(evidence.Refused, match="not strict about test-edited"):
        site.promote(lax)


@pytest.mark.parametrize(
    ("strict", "words"),
    [
        ('["test-editd"]', "`test-editd`, which is no advisory"),
        ('["test-weakened"]', "`test-weakened`, which is no advisory"),
        ('"test-edited"', "true, false or a list"),
    ],
)
def test_a_wrong_strict_is_refused(strict, words):
    with pytest.raises(InvalidInput, match=words):
        parse_contract(contract(strict).encode(), CONTRACT)


def test_verifying_derives_the_blocking_findings_again(site):
    view = advised_run(site, strict=True)
    record, rules = one(view, "edit"), parse_contract(contract("true").encode(), CONTRACT)

    def problems(run=view.run, **keys):
        records = {record.file: attrs.evolve(record, **keys)}
        return " ".join(consistency._advisories(run, rules, records))

    assert not problems()
    assert "not those that its advisories" in problems(findings=())
    assert "the run was not" in problems(attrs.evolve(view.run, strict=False), findings=())

    def passes_expecting_failure(*findings):
        expecting = attrs.evolve(record, expected=Outcome.FAILED, findings=findings)
        return settle(under_strict(expecting, True)).passed

    assert passes_expecting_failure(failed_check("oracle", "It differs."))
    assert not passes_expecting_failure()


def test_the_gate_refuses_a_packet_that_was_less_strict_than_the_base(project, tmp_path):
    project.write({CONTRACT: contract('["test-edited"]'), "a.txt": "a\n"})
    base = project.commit()
    project.write({"a.txt": "b\n"})
    (tmp_path / "lax.toml").write_text("version = 1\n")

    def gate(**options):
        options |= {"contract": tmp_path / "lax.toml", "isolation": "copy", "base": base}
        view = evidence.try_change(project=project.root, scope=["**"], proofs=["true"], **options)
        evidence.review(view.packet, project=project.root, decision="accept")
        where = {"tree": project.root, "project": project.root, "base": base}
        return evidence.verify(view.packet, require="accepted", **where)

    with pytest.raises(evidence.Refused, match="not strict about test-edited"):
        gate()
    assert gate(strict=True).view.review == "accepted"
