"""Artifacts, answers that are not text, and the libraries of the environment that ran."""

import hashlib
import json
import shutil
import subprocess
import sys
from types import SimpleNamespace

import attrs
import pytest
from support import artifact, one, paths, sh

import evidence
from evidence.kinds.command.artifacts import stored_names
from evidence.model import limits
from evidence.model.artifacts import Artifact
from evidence.packet import consistency
from evidence.packet.layout import is_subject_name

PNG = r"\211PNG\r\n\032\n\000\377"
PNG_BYTES = b"\x89PNG\r\n\x1a\n\x00\xff"


def suite(project, scenarios, files=(), **keys):
    files = {f"fixture/{name}": data for name, data in {"keep": "", **dict(files)}.items()}
    fixture = [{"id": "f", "path": "fixture"}]
    project.suite("demo", scenarios, files, kind="command", fixture=fixture, **keys)


def kept(view, scenario):
    found = one(view, scenario).details.artifacts
    return {a.path: a.omitted or artifact(view, scenario, a.file).read_bytes() for a in found}


@pytest.mark.parametrize("isolation", ["copy", "auto"])
def test_what_the_command_wrote_is_kept_and_nothing_else(project, isolation, monkeypatch):
    monkeypatch.setenv("TOKEN", "made-up-token")
    monkeypatch.setattr(limits, "ARTIFACT_BYTES", 20)
    script = f"""
        printf '{PNG}' > plot.png; printf 'a\\r\\n' > 'model/é 1.json'
        printf same > model/same.json; ln -s ../keep model/link.json
        echo $TOKEN > model/secret.json; printf %021d 0 > model/large.json
    """
    scenarios = [
        {"id": "train", "command": sh(script), "artifacts": ["plot.png", "model/*.json", "gone"]},
        {"id": "stray", "command": sh("echo > a; echo > b"), "artifacts": "a"},
    ]
    files = {"model/same.json": "same", "model/stale.json": "{}"}
    suite(project, scenarios, files, pass_env=["TOKEN"])
    view = project.run(isolation, repeat=2)
    assert kept(view, "f.train") == {
        "plot.png": PNG_BYTES,
        "model/é 1.json": b"a\r\n",
        "model/same.json": b"same",
        "model/secret.json": "secret",
        "model/large.json": "too-large",
    }
    train = one(view, "f.train")
    assert train.passed
    assert train.artifact_digests["model/large.json"] == hashlib.sha256(b"0" * 21).hexdigest()
    said = " ".join(train.notes)
    assert all(word in said for word in ("`gone`", "link.json", "secret.json", "large.json"))
    assert "varied" not in " ".join(train.notes)
    assert paths(one(view, "f.stray"), "out-of-scope-write") == {"b"}
    stored = [file.read_bytes() for file in view.packet.rglob("*") if file.is_file()]
    assert not any(b"made-up-token" in data for data in stored)
    evidence.verify(view.packet, project=project.root)
    artifact(view, "f.train", "artifacts/plot.png").write_bytes(b"other")
    with pytest.raises(evidence.Refused, match=r"plot\.png"):
        evidence.verify(view.packet, project=project.root)


@pytest.mark.parametrize(
    "spoiled", [{"sha256": "0" * 64}, {"file": "artifacts/other"}, {"file": None}], ids=str
)
def test_a_record_that_misstates_an_artifact_contradicts_its_packet(spoiled):
    honest = Artifact(path="a", size=1, sha256="1" * 64, file="artifacts/a")
    files = SimpleNamespace(digests={"s/artifacts/a": "1" * 64})

    def problems(stated):
        details = SimpleNamespace(artifacts=[stated])
        record = SimpleNamespace(details=details, folder="s", baseline=None)
        return list(consistency._artifacts(None, None, {"r": record}, files))

    assert problems(honest) == []
    assert len(problems(attrs.evolve(honest, **spoiled))) == 1


def test_the_room_of_a_scenario_and_artifacts_that_vary(project, monkeypatch):
    monkeypatch.setattr(limits, "ARTIFACTS_BYTES", 10)
    monkeypatch.setattr(limits, "ARTIFACTS", 2)
    script = "printf 123456 | tee a > b; printf 1 | tee c > d"
    scenarios = [
        {"id": "many", "command": sh(script), "artifacts": "?"},
        {"id": "varies", "command": sh("echo {repeat} > a"), "artifacts": "a"},
        {"id": "crash", "command": sh("echo loss > a; kill -SEGV $$"), "artifacts": "a"},
    ]
    suite(project, scenarios)
    view = project.run(repeat=2)
    assert kept(view, "f.many") == {"a": b"123456", "b": "no-room", "c": b"1", "d": "no-room"}
    assert "varied between repeats" in " ".join(one(view, "f.varies").notes)
    assert kept(view, "f.crash") == {"a": b"loss\n"}


def test_every_path_gets_a_name_of_its_own_that_a_packet_can_hold():
    odd = [
        "A.png",
        "a.png",
        "D",
        "d/x",
        ".hidden",
        "그림.png",
        "표.png",
        "d e/" * 9 + "x",
        "x/" * 20 + "y",
    ]
    names = stored_names([*odd, "model/w.json"])
    assert names["model/w.json"] == "artifacts/model/w.json"
    assert len({name.lower() for name in names.values()}) == len(odd) + 1
    assert all(is_subject_name(f"suites/s/i/{name}") for name in names.values())


def test_an_answer_that_is_not_text_is_stored_unaltered(project):
    scenarios = [
        {"id": "image", "command": ["printf", PNG], "exact": True},
        {"id": "latin", "command": sh(r"printf 'caf\351 12 '; pwd"), "mask_regex": r"\d+"},
    ]
    suite(project, scenarios)
    view = project.run()
    assert view.run.status == "passed"
    assert artifact(view, "f.image", "answer.bin").read_bytes() == PNG_BYTES
    assert one(view, "f.image").details.preview.startswith("binary data: 10 bytes")
    assert artifact(view, "f.latin", "answer.bin").read_bytes() == b"caf\xe9 {masked} {fixture}\n"


def install(folder, name, version):
    shutil.rmtree(folder / f"{name}.dist-info", ignore_errors=True)
    (folder / f"{name}.dist-info").mkdir(parents=True)
    (folder / f"{name}.dist-info/METADATA").write_text(f"Name: {name}\nVersion: {version}\n")


@pytest.fixture
def venv(tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "v"], check=True)
    [site] = (tmp_path / "v").glob("lib/*/site-packages")
    install(site, "Made_Up", "1.0")
    return tmp_path / "v/bin", site


def test_the_libraries_are_those_of_the_interpreter_that_ran(project, venv):
    folder, _ = venv
    commands = {
        "direct": [f"{folder}/python", "-c", ""],
        "activated": sh(f". {folder}/activate; python -c ''"),
        "launcher": ["env", f"PATH={folder}", "python", "-c", ""],
        "shebang": [str(folder / "tool")],
        "within": sh(f"true && {folder}/tool"),
        "unsure": sh(f"PATH={folder} python -c ''"),
        "none": ["true"],
    }
    (folder / "tool").write_text(f"#!{folder}/python\n")
    (folder / "tool").chmod(0o755)
    for name, command in commands.items():
        project.suite(name, [{"id": "a", "command": command}], kind="command")
    run = project.run().run
    [found] = run.environments
    assert (found.libraries, found.version) == ({"made-up": "1.0"}, sys.version.split()[0])
    assert found.suites == ("activated", "direct", "launcher", "shebang", "within")
    assert "are not recorded: its script chooses" in " ".join(run.limitations)


@pytest.mark.skipif(not shutil.which("node"), reason="Node.js is not installed")
def test_the_libraries_of_node(project):
    files = {"node_modules/@a/b/package.json": '{"version": "2.1.0"}'}
    suite(project, [{"id": "a", "command": ["node", "-e", ""]}], files)
    [found] = project.run().run.environments
    assert (found.runtime, found.libraries["@a/b"]) == ("node", "2.1.0")


def test_compare_names_the_libraries_and_artifacts_that_differ(project, venv):
    folder, site = venv
    code = "import importlib.metadata as m; open('v.txt', 'w').write(m.version('made_up'))"
    command = [f"{folder}/python", "-c", code]
    suite(project, [{"id": "a", "command": command, "artifacts": ["v.txt"]}])
    project.promote(before := project.run())
    install(site, "Made_Up", "2.0")
    install(site, "other", "3")
    after = project.run()
    assert after.run.results_digest == before.run.results_digest
    assert "made-up: 1.0 → 2.0" in " ".join(after.run.limitations)
    assert "artifacts: v.txt changed" in one(after, "f.a").notes
    assert "-1.0" in (after.packet / "report.html").read_text()
    text = project.evidence("compare", before.packet, after.packet).stdout
    assert "made-up: 1.0 → 2.0" in text and "other: not installed → 3" in text
    assert "v.txt changed" in text
    result = json.loads(project.evidence("compare", "--json", before.packet, after.packet).stdout)
    assert [(c["name"], c["before"], c["after"]) for c in result["libraries"]] == [
        ("made-up", "1.0", "2.0"),
        ("other", None, "3"),
    ]
    found = evidence.compare(before.packet, after.packet, project=project.root)
    unrecorded = attrs.evolve(before, run=attrs.evolve(before.run, environments=()))
    found = attrs.evolve(found, before=unrecorded)
    assert found.libraries == ()
    assert found.libraries_unknown == ("BEFORE does not record the python libraries of demo.",)
    assert evidence.audit(project.root / ".evidence").passed
