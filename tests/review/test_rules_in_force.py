"""The default contract, the suites and the signers are never passed over in silence."""

import pytest

import evidence
from evidence.history.project import Project
from evidence.model.errors import InvalidInput

COPY = 'version = 1\nisolation = "copy"\n'


@pytest.mark.parametrize(
    ("default", "words"),
    [
        (COPY + '[required.s]\ngone = "clean"\n', "did not require s/gone"),
        (COPY + '[required.s]\na = "unsafe"\n', "did not require s/a"),
        (COPY + '[required.other]\na = "clean"\n', "did not require other/a"),
        (COPY + 'protected = ["a.txt"]\n', "did not protect a.txt"),
        ('version = 1\nisolation = "sandbox"\n', "no sandbox"),
    ],
)
def test_the_default_contract_binds_a_promotion(site, default, words):
    site.write({"contracts/default.toml": default, "lax.toml": COPY})
    site.run(contract=site.root / "lax.toml")
    site.review()
    site.refuses(words, site.promote)


def test_a_stricter_contract_promotes_and_a_later_default_turns_no_audit(site):
    rules = COPY + 'protected = ["golden/**"]\n[required.s]\na = "clean"\n'
    site.write({"contracts/default.toml": rules})
    site.write({"strict.toml": rules.replace('["golden', '["more", "golden')})
    site.run(contract=site.root / "strict.toml")
    site.review()
    assert site.promote().view.review == "promoted"
    site.write({"contracts/default.toml": rules + 'new = "clean"\n'})
    assert evidence.audit(site.root).passed


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("contracts/default.toml", "contracts/Default.toml"),
        ("contracts/default.toml", "contracts/default.TOML"),
        ("contracts", "Contracts"),
        ("scenarios/s/suite.toml", "scenarios/s/Suite.toml"),
        ("scenarios", "Scenarios"),
        (".evidence/allowed_signers", ".evidence/Allowed_Signers"),
        (".evidence", ".Evidence"),
    ],
)
def test_a_name_in_another_case_is_refused(site, right, wrong):
    site.write({".evidence/allowed_signers": "# nobody\n"})
    (site.root / right).rename(site.root / wrong)
    site.refuses(f"{wrong}.* differs in case from {right}", site.run, error=InvalidInput)


@pytest.mark.parametrize(
    "wrong", ["contracts/Default.toml", "Contracts/default.toml", ".evidence/Allowed_signers"]
)
@pytest.mark.parametrize("folder", [".", "a part"])
def test_a_name_in_another_case_is_refused_in_the_base_commit(project, wrong, folder):
    project.write({f"{folder}/{wrong}": "# rules\n"})
    with pytest.raises(InvalidInput, match=f"{wrong} at .* differs in case"):
        Project(project.root / folder).file_at(project.commit(), wrong.lower())


def test_a_projects_own_folders_may_have_any_case(project):
    project.write({"Contracts/Order.cs": "", "Scenarios/a/Steps.cs": ""})
    found = Project(project.root)
    assert found.contract().path is found.contract_at(project.commit()).path is None
    assert found.suite_files() == {}


def test_a_contract_behind_a_link_in_the_base_is_not_taken_for_none(site):
    (site.root / "contracts").rename(site.root / "rules")
    (site.root / "contracts").symlink_to("rules")
    with pytest.raises(InvalidInput, match=r"contracts at .* is a symbolic link"):
        Project(site.root).contract_at(site.commit())


def test_a_dangling_contract_is_not_taken_for_none(site):
    (site.root / "contracts/default.toml").unlink()
    (site.root / "contracts/default.toml").symlink_to("gone.toml")
    site.refuses("no contract at", site.run, error=InvalidInput)
