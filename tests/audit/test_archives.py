import re
import shutil
import subprocess
import zipfile

import pytest
from support import REPOSITORY

import evidence


def test_an_archive_holds_the_decisions_and_what_orders_them(site, tmp_path):
    packet = site.run().id
    last = site.review().decision.entry
    site.run(pr_number=1)
    site.review()
    result = site.json("archive", packet[:12], "--to", tmp_path / "for audit.zip")
    assert (result["decisions"], result["entries"], result["heads"]) == (1, 3, [last])
    shutil.copy(site.store / "allowed_signers", tmp_path / "signers")
    shutil.rmtree(site.store)
    audited = evidence.audit(result["archive"], signers=tmp_path / "signers", expect_heads=[last])
    assert (audited.passed, audited.entries, audited.packets) == (True, 3, 1)
    assert evidence.verify(result["archive"], project=site.root).view.id == packet


def test_a_changed_header_of_an_archive_is_reported(site, tmp_path):
    path = evidence.archive(to=tmp_path / "a.zip", project=site.root).archive
    data = bytearray(path.read_bytes())
    data[10] ^= 1
    path.write_bytes(data)
    assert [problem.file for problem in evidence.audit(path).problems] == ["a.zip"]


def test_an_unreviewed_archive_does_not_pass(site, tmp_path):
    site.run(pr_number=1)
    result = evidence.archive(to=tmp_path / "a.zip", project=site.root)
    assert (result.decisions, evidence.audit(result.archive).passed) == (0, False)


@pytest.mark.parametrize(
    ("to", "words"),
    [("taken.zip", "exists"), ("a.txt", "end in .zip"), (".evidence/archive/a.zip", "inside")],
)
def test_nothing_is_written_where_it_would_do_harm(site, to, words):
    site.write({"taken.zip": "mine"})
    with pytest.raises(evidence.InvalidInput, match=words):
        evidence.archive(to=site.root / to, project=site.root)
    assert (site.root / "taken.zip").read_text() == "mine"
    assert site.problems() == {}


@pytest.mark.skipif(not all(map(shutil.which, ["jq", "sha256sum"])), reason="needs jq, sha256sum")
def test_the_recipe_checks_a_decision(site, tmp_path):
    entry = site.review(decision="defer", notes="größer?").decision.entry
    result = evidence.archive(to=tmp_path / "a.zip", project=site.root)
    with zipfile.ZipFile(result.archive) as archive:
        archive.extractall(tmp_path)
    [recipe] = re.findall(r"```shell\n(.*?)```", (REPOSITORY / "docs/audit.md").read_text(), re.S)

    def check(who, packet):
        words = [f"decisions/{entry}.json", site.store / "allowed_signers"]
        command = ["sh", "-c", recipe, "-", *words, f"{who}@example.invalid", packet]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    done = check("first", result.id)
    assert (done.returncode, '"decision": "defer"' in done.stdout) == (0, True), done.stderr
    assert check("second", result.id).returncode
    assert check("first", "0" * 64).returncode
