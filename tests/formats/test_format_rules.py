"""A packet is held to the format that it was signed as."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

import evidence
from evidence.model.codec import FORMAT, sha256
from evidence.packet import consistency, format_1
from evidence.packet.envelope import Statement, predicate_type, seal

STORED = Path(__file__).with_name("v1") / "packet"
RECORD = "suites/demo/scenario-edit.json"


@pytest.fixture
def signed(project, tmp_path):
    """Verifies the stored packet, signed again as a format and with some documents edited."""
    key = tmp_path / "key"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    command = ["ssh-keygen", "-Y", "sign", "-n", "evidence-run", "-f", key]

    def sign(data):
        return subprocess.run(command, input=data, capture_output=True, check=True).stdout

    def verify(version, edits=()):
        folder = tmp_path / "packet"
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(STORED, folder, ignore=shutil.ignore_patterns("envelope.json"))
        for path in (folder / "run.json", *folder.glob("suites/*/scenario-*.json")):
            path.write_text(json.dumps(json.loads(path.read_bytes()) | {"version": version}))
        for name, keys in dict(edits).items():
            path = folder / name
            is_table = isinstance(keys, dict)
            path.write_text(json.dumps(json.loads(path.read_bytes()) | keys) if is_table else keys)
        files = sorted(filter(Path.is_file, folder.rglob("*")))
        statement = Statement(
            subjects={str(path.relative_to(folder)): sha256(path.read_bytes()) for path in files},
            predicate_type=predicate_type("packet", version),
            predicate={"version": version},
        )
        (folder / "envelope.json").write_bytes(seal(statement.data, sign))
        return evidence.verify(folder, project=project.root).view

    return verify


@pytest.mark.parametrize("version", [1, FORMAT])
def test_each_format_is_read(signed, version):
    assert signed(version).run.version == version


def test_a_later_format_asks_for_an_upgrade(signed):
    with pytest.raises(evidence.Refused, match=rf"(?s)format {FORMAT + 1}, newer.*Upgrade"):
        signed(FORMAT + 1)


@pytest.mark.parametrize("name", ["run.json", RECORD])
@pytest.mark.parametrize(("outer", "inner"), [(1, 2), (2, 1)])
def test_a_packet_has_one_format(signed, name, outer, inner):
    with pytest.raises(
        evidence.Refused, match=f"format {outer}, but its {name}.*`version` {inner}"
    ):
        signed(outer, {name: {"version": inner}})


@pytest.mark.parametrize(
    ("place", "key", "name"),
    [
        ("run", "limitations", "run.json"),
        ("run.source", "dirty", "run.json"),
        ("record", "notes", "scenario-"),
        ("record.findings", "line", "scenario-control-"),
        ("changes.changes.after", "mode", "changes.json"),
        ("rollback", "differences", "rollback.json"),
        ("contract", "version", "contract.toml"),
    ],
)
def test_a_later_key_is_refused_in_format_1_alone(signed, monkeypatch, place, key, name):
    """Taking a key off format 1's list makes it one that this release added."""
    monkeypatch.setitem(format_1._KNOWN, place, format_1._KNOWN[place] - {key})
    assert signed(2).run.status == "passed"
    with pytest.raises(evidence.Refused, match=f"format 1, but its .*{name}.* the key `.*{key}`"):
        signed(1)


def test_a_later_rule_is_refused_in_format_1_alone(signed, monkeypatch):
    monkeypatch.setattr(format_1, "_KNOWN_RULES", format_1._KNOWN_RULES - {"pin-mismatch"})
    assert signed(2).run.status == "passed"
    with pytest.raises(evidence.Refused, match="the rule `pin-mismatch`"):
        signed(1)


def test_a_submodule_is_refused_in_format_1(signed):
    entry = '{"path":"lib","type":"submodule","executable":false,"size":0,"sha256":null}'
    inventory = f'{{"version":1,"entries":[\n{entry}\n]}}\n'
    with pytest.raises(evidence.Refused, match="an entry of the type `submodule`"):
        signed(1, {f"inventories/{sha256(inventory.encode())}.json": inventory})


def test_names_that_the_user_chose_are_not_keys():
    record = {"metrics": {"rule": 1}, "gates": {"rule": {"direction": "higher", "samples": 3}}}
    assert list(format_1.later_additions(record, "record")) == ["the key `gates.*.samples`"]


def test_a_later_check_never_turns_an_old_verdict(signed, monkeypatch):
    later = (2, lambda *_: ["a later check objects"])
    monkeypatch.setattr(consistency, "_CHECKS", (*consistency._CHECKS, later))
    assert signed(1).run.status == "passed"
    with pytest.raises(evidence.Refused, match="a later check objects"):
        signed(2)


def test_a_later_key_of_the_contract_is_refused_in_format_1_alone(signed):
    edits = {"contract.toml": "version = 1\nrequire_diff = true\n"}
    assert signed(2, edits).run.status == "passed"
    with pytest.raises(evidence.Refused, match=r"format 1, but its contract\.toml.*require_diff"):
        signed(1, edits)
