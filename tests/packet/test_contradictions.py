"""A real packet, signed again with one thing spoiled."""

import json

import pytest
from packet_parts import read, refusal, write
from support import Project, sh

import evidence

ONE, FOLDER = "suites/demo/scenario-one.json", "suites/demo/one"
CANARY = "suites/demo/scenario-control-regression.json"
CHANGES, ROLLBACK = f"{FOLDER}/changes.json", f"{FOLDER}/rollback.json"
PROOF, DIFF = f"{FOLDER}/full-proof.json", f"{FOLDER}/proposed.diff"
EDITED = {"rule": "test-edited", "message": "A helper was rewritten."}
CONTRACT = 'version = 1\n[required.demo]\none = "clean"\n'


@pytest.fixture(scope="module")
def honest(tmp_path_factory):
    home = tmp_path_factory.mktemp("honest")
    project = Project(home / "project")
    project.write({"contracts/default.toml": CONTRACT})
    one = {"id": "one", "command": sh("echo 'x = 2' > src/a.py"), "claims": ["src/a.py"]}
    source = {"src/a.py": "x = 1\n", "src/b.py": "y = 1\n"}
    project.change([one], source, full_proof=[sh("test $(wc -l < src/a.py) = 1; grep ^x src/a.py")])
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(home))
        patch.setenv("XDG_DATA_HOME", str(home / "data"))
        first = project.run()
        assert first.run.status == "passed"
        project.promote(first)
        packet = read(project.run().packet)
    return {name: packet.read(name) for name in packet.names}


def test_signed_again_unspoiled_it_verifies(honest, tmp_path, key):
    assert evidence.verify(write(tmp_path, key, honest), project=tmp_path).files == len(honest)


def after_run(report):
    return report["proofs"][0]["after"]


@pytest.mark.parametrize(
    ("name", "edit", "cause"),
    [
        (ONE, lambda r: r.update(writes=[]), "`writes` and changes.json disagree about src/a.py"),
        (ONE, lambda r: r.update(claims=[]), "`unclaimed-write` findings disagree about src/a.py"),
        (ONE, lambda r: r["claims"].append("src/b.py"), "src/b.py was claimed and not written"),
        (ONE, lambda r: r["claims"].append("c"), "`out-of-scope-claim` findings disagree about c"),
        (ONE, lambda r: r.update(scope=["x"]), "`out-of-scope-write` findings disagree about src"),
        (ONE, lambda r: r.update(scope=["{1..99999999}"]), "over 1,000 patterns"),
        (ONE, lambda r: r.update(diff=False), "`diff` is false"),
        (ONE, lambda r: r["metrics"].update(files_changed=0), "`files_changed` is not 1"),
        (ONE, lambda r: r["inventories"].pop("after"), "not the states before and after"),
        (ONE, lambda r: r["inventories"].update(after=r["inventories"]["before"]), "state is not"),
        (ONE, lambda r: r["metrics"].update(full_proof=False), "0 `worse` findings"),
        (ONE, lambda r: r["baseline"]["definition"].update(id="0"), "0 `redefined` findings"),
        (ONE, lambda r: r.update(definition=None), "0 `removed` findings"),
        (ONE, lambda r: r.update(definition=None), "the required demo/one was not measured"),
        (ONE, lambda r: r.update(expected="failed"), "the contract requires clean of demo/one"),
        (ONE, lambda r: r.update(rollback_verified=False), "rollback failed, but no finding"),
        (ONE, lambda r: r.update(findings=[EDITED]), "not those that its advisories and `strict`"),
        (ONE, lambda r: r.update(advisories=[EDITED | {"rule": "worse"}]), "that always blocks"),
        (CANARY, lambda r: r["metrics"].update(full_proof=True), "its baseline gives 0"),
        (CANARY, lambda r: r.update(planted_in="other"), "planted in no scenario"),
        (CANARY, lambda r: r["baseline"]["metrics"].clear(), "not compared with demo/one"),
        (CHANGES, lambda c: c["changes"][0]["after"].update(size=9), 'json, in "src/a.py"'),
        (CHANGES, lambda c: c["changes"][0]["before"].update(size=9), "does not start from"),
        (ROLLBACK, lambda r: r.update(restored=r["after"]), "restored are not those before"),
        (ROLLBACK, lambda r: r.update(differences=["a"]), "restored are not those before"),
        (ROLLBACK, lambda r: r.update(verified=False), "and `rollback_verified` disagree"),
        (ROLLBACK, lambda r: r.update(after=r["before"]), "about another after state"),
        (PROOF, lambda p: p.update(passed=False), "and the metric `full_proof` disagree"),
        (PROOF, lambda p: p.update(passed=False), "did not pass, but no finding"),
        (PROOF, lambda p: p.update(proofs=[]), "says passed, but its runs don't"),
        (PROOF, lambda p: after_run(p).update(exit_code=1), "says passed, but its runs don't"),
        (PROOF, lambda p: after_run(p).update(log="gone.log"), "names gone.log"),
        (PROOF, lambda p: p.update(inputs_changed=["src/b.py"]), "a proof wrote src/b.py"),
        ("run.json", lambda r: r.update(isolation="sandbox"), "but `workspace` is copy"),
        ("run.json", lambda r: r["suites"][0].update(baseline=None), "its suite has none"),
    ],
)
def test_one_spoiled_value_is_named(honest, tmp_path, key, name, edit, cause):
    document = json.loads(honest[name])
    edit(document)
    said = refusal(write(tmp_path, key, honest | {name: json.dumps(document).encode()}))
    assert "contradicts itself" in said and cause in said


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        (CANARY, None, "ran without control-regression"),
        (CHANGES, None, "but no changes.json"),
        (ROLLBACK, None, "but no rollback.json"),
        (PROOF, None, "but no full-proof.json"),
        (DIFF, b"diff --git a/src/b.py b/src/b.py\n", "disagree about src/a.py, src/b.py"),
        (DIFF, b"diff --git a/src/a.py b/src/b.py\n", "not a git diff without renames"),
        ("contract.toml", b'version = 1\nisolation = "sandbox"', "demands a sandbox"),
        ("contract.toml", f'{CONTRACT}two = "clean"'.encode(), "requires demo/two"),
    ],
)
def test_one_spoiled_file_is_named(honest, tmp_path, key, name, data, cause):
    files = {n: d for n, d in (honest | {name: data}).items() if d is not None}
    assert cause in refusal(write(tmp_path, key, files))
