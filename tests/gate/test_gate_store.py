"""Nothing rides along in `.evidence/`."""

import hashlib
import shutil

import pytest
from authority import Authority
from gating import Repository

RIDERS = {
    "echo x > helper.py": "not written by evidence: .evidence/helper.py",
    "echo x > .hidden": ".evidence/.hidden",
    "echo x > ledger/.x.py": ".evidence/ledger/.x.py",
    "echo x > archive/x.py": ".evidence/archive/x.py",
    "cp archive/*.zip archive/0000.zip": "0000.zip",
    "mkdir baselines; echo x > baselines/x.py": ".evidence/baselines/x.py",
    "mkdir baselines; echo x > baselines/.x.json": ".evidence/baselines/.x.json",
    "mkdir -p archive/deep; echo x > archive/deep/x.zip": ".evidence/archive/deep/x.zip",
    "mkdir -p pending/x; echo x > pending/x/s.json": ".evidence/pending/x/s.json",
    "mkdir build; echo '*' > build/.gitignore; echo x > build/x.py": ".evidence/build/x.py",
    "mkdir __pycache__; echo x > __pycache__/x.pyc": ".evidence/__pycache__/x.pyc",
    "echo '* filter=x' >> .gitattributes": "edited: .evidence/.gitattributes",
    "chmod +x ledger/*": "executable: .evidence/ledger/decision-",
    "ln -s ../a.txt link": ".evidence/link",
    "echo more >> notes.txt": ".evidence/notes.txt",
}


@pytest.fixture
def repo(tmp_path):
    repo = Repository(tmp_path / "a project")
    repo.write({".evidence/notes.txt": "the base has this\n"})
    repo.branch("first").decide(repo.propose())
    repo.commit()
    assert repo.gate().view.review == "accepted"
    return repo


def test_each_rider_is_refused_by_name(repo):
    for script, said in RIDERS.items():
        repo.git("-c", f"alias.do=!cd .evidence; {script}; git add -f .", "do")
        assert said in repo.refused(), script
        repo.git("reset", "-q", "--hard")
    repo.write({".evidence/build/.gitignore": "*\n", ".evidence/build/ignored": ""})
    assert repo.gate().view.review == "accepted"


def test_a_rider_is_refused_with_no_git_too(repo):
    signers = repo.root / ".evidence/allowed_signers"
    shutil.rmtree(repo.root / ".git")
    assert ".evidence/notes.txt" in repo.refused(base=None, signers=signers)


def test_an_archive_carries_no_bytes_beside_its_files(repo):
    [archive] = (repo.root / ".evidence/archive").iterdir()
    body = b"#!/bin/sh\nexit\n" + archive.read_bytes()[:-71]
    archive.write_bytes(body + b"sha256:" + hashlib.sha256(body).hexdigest().encode())
    assert archive.name in repo.refused()


def test_a_timestamp_comes_in_with_its_entry_and_then_never_changes(repo, tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with Authority(tmp_path / "authority") as authority:
        file = repo.decide(None, timestamp=authority.url).timestamp.file
    repo.commit()
    assert repo.gate().view.review == "accepted"
    token = file.read_bytes()
    file.write_bytes(token + b"rider")
    assert "not a timestamp of its entry" in repo.refused()
    file.write_bytes(token)
    stray = shutil.copy(file, file.with_stem("0" * 64))
    assert "the timestamp of no entry" in repo.refused()
    stray.unlink()

    repo.git("branch", "-f", "main")
    repo.write({"b.txt": "next\n"})
    repo.decide(repo.propose())
    assert repo.gate().view.review == "accepted"
    file.write_bytes(token[:-1] + bytes([token[-1] ^ 1]))
    assert "edited: .evidence/timestamps/" in repo.refused()
    repo.git("rm", "-qf", str(file))
    assert "removed: .evidence/timestamps/" in repo.refused()
