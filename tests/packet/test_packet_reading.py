import os
import shutil

import pytest
from packet_parts import (
    CONTROL,
    DIFF,
    RECORD,
    TREE,
    edited,
    parts,
    read,
    refusal,
    sign_again,
    write,
)

from evidence.kinds import KINDS
from evidence.model.codec import sha256
from evidence.model.errors import InvalidInput, Refused
from evidence.model.records import CONTROLS
from evidence.model.run import Authority
from evidence.packet import layout
from evidence.packet.reading import peek_id, read_packet
from evidence.tree.inventory import inventory_file


def test_a_packet_reads_back(folder):
    packet = read(folder.parent / "latest")
    assert packet.path == folder
    assert packet.id == peek_id(folder) == sha256(packet.envelope.payload)
    assert {name: packet.read(name) for name in packet.names} == parts()
    assert packet.inventory(TREE.digest).entries == TREE.entries
    order = ["web/two", "web/one", *(f"web/{name}" for name in CONTROLS), "api/only"]
    assert [record.name for record in packet.records[:7]] == order


def test_the_signature_check_decides(folder):
    def refuse(_):
        raise Refused("unlisted")

    assert read_packet(folder, KINDS, lambda envelope: envelope.id)[1] == peek_id(folder)
    with pytest.raises(Refused, match="unlisted"):
        read_packet(folder, KINDS, refuse)


def test_every_changed_missing_and_extra_file_is_named(folder):
    (folder / "report.md").write_bytes(b"# Rep0rt\n")
    (folder / DIFF).unlink()
    decision = f"decisions/{'0' * 64}.json"
    (folder / "decisions").mkdir()
    for name in (".hidden", "a\nb", decision):
        (folder / name).touch()
    assert refusal(folder).splitlines()[1:-1] == [
        "extra: .hidden",
        "extra: a\\nb",
        f"extra: {decision}",
        "changed: report.md",
        f"missing: {DIFF}",
    ]


def test_a_file_that_changes_after_the_check_is_not_handed_over(folder):
    packet = read(folder)
    (folder / DIFF).write_bytes(b"other")
    with pytest.raises(Refused, match=f"changed: {DIFF}"):
        packet.read(DIFF)
    with pytest.raises(Refused, match="holds no"):
        packet.read("../latest/run.json")


@pytest.mark.parametrize("name", ["envelope.json", "report.md", "suites"])
@pytest.mark.parametrize("kind", ["link", "pipe"])
def test_links_and_pipes_are_never_opened(folder, tmp_path, name, kind):
    moved = shutil.move(folder / name, tmp_path / "moved")
    if kind == "link":
        (folder / name).symlink_to(moved)
    else:
        os.mkfifo(folder / name)
    assert f"not a regular file: {name}" in refusal(folder)


def test_what_is_no_packet(folder, tmp_path):
    with pytest.raises(InvalidInput, match="no packet at"):
        read(tmp_path / "nothing")
    assert "missing: envelope.json" in refusal(tmp_path)
    assert "Name a packet's folder or zip" in refusal(folder / "run.json")


@pytest.mark.parametrize(
    "name", ["../x", "/x", "a/../x", "a//x", "a\\x", "", "-", "a\n", "envelope.json", "decisions/x"]
)
def test_an_unsafe_subject_is_refused(folder, key, name):
    subject = {"name": name, "digest": {"sha256": sha256(b"")}}
    sign_again(folder, key, lambda s: s["subject"].append(subject))
    assert "signs an unsafe name" in refusal(folder)


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda s: s["subject"].append(s["subject"][0]), "names a subject twice: run.json"),
        (lambda s: s["subject"][0].update(digest={"sha256": "x"}), "no valid SHA-256"),
        (lambda s: s.update(_type="other"), "in-toto Statement v1"),
        (lambda s: s.update(subject=3), "must be a list"),
        (lambda s: s.update(predicateType="urn:evidence-packets:decision:v1"), "not describe a"),
        (lambda s: s.update(predicateType="urn:evidence-packets:packet:v3"), "Upgrade"),
        (lambda s: s.update(predicate={"version": 1}), "not describe a"),
    ],
)
def test_another_statement_is_refused(folder, key, edit, cause):
    sign_again(folder, key, edit)
    assert cause in refusal(folder)


@pytest.mark.parametrize(
    ("limit", "cause"),
    [
        ("MAX_FILES", "more than 5 files"),
        ("MAX_FILE_BYTES", "a file of more than"),
        ("MAX_BYTES", "MiB in all"),
        ("MAX_ENVELOPE_BYTES", "envelope.json"),
    ],
)
def test_a_packet_past_a_limit_is_refused(folder, monkeypatch, limit, cause):
    monkeypatch.setattr(layout, limit, 5)
    message = refusal(folder)
    said = "larger than the limit" if limit == "MAX_ENVELOPE_BYTES" else "past the limit"
    assert cause in message and said in message


@pytest.mark.parametrize("flag", Authority.__annotations__)
def test_no_authority_flag_can_be_true(tmp_path, key, flag):
    files = edited("run.json", lambda run: run["authority"].update({flag: True}))
    assert f"authority.{flag}" in refusal(write(tmp_path, key, files))


FAILURE = {"rule": "check-failed", "message": "no", "check": "x"}


@pytest.mark.parametrize(
    ("name", "edit", "cause"),
    [
        ("run.json", lambda r: r.update(version=3, more=1), "Upgrade"),
        ("run.json", lambda r: r.pop("status"), "`status` is missing"),
        ("run.json", lambda r: r.update(status="failed"), "the records give passed"),
        ("run.json", lambda r: r.update(results_digest="0"), "`results_digest` is 0"),
        ("run.json", lambda r: r["counters"].update(test_weakening_count=1), "test_weakening"),
        ("run.json", lambda r: r["source"].update(inventory="0"), "inventories/0.json"),
        ("run.json", lambda r: r["suites"].pop(), "does not list its suite"),
        ("run.json", lambda r: r["suites"].append(r["suites"][0]), "the suite web twice"),
        ("run.json", lambda r: r["suites"].append({"name": "../x", "kind": "change"}), "../x"),
        ("run.json", lambda r: r["suites"][0].update(kind="replay"), "its suite's is replay"),
        (RECORD, lambda r: r.update(version=3), "Upgrade"),
        (RECORD, lambda r: r.update(findings=[FAILURE]), "the findings give failed"),
        (RECORD, lambda r: r.update(findings=[FAILURE], outcome="failed"), "`passed` is true"),
        (RECORD, lambda r: r.update(findings=[FAILURE | {"known": True}]), "marked `known`"),
        (RECORD, lambda r: r.update(id="two"), "holds the record of web/two"),
        (RECORD, lambda r: r.update(expected="error"), "may expect an error"),
        (RECORD, lambda r: r.update(rollback_verified=False), "`rollback_verified` is true"),
        (RECORD, lambda r: r["inventories"].update(after="0"), "inventories/0.json"),
        (CONTROL, lambda r: r.update(expected="clean", outcome="clean", findings=[]), "must exp"),
        (CONTROL, lambda r: r.update(definition={}), "both a control and a scenario"),
    ],
)
def test_a_signed_document_that_does_not_add_up(tmp_path, key, name, edit, cause):
    assert cause in refusal(write(tmp_path, key, edited(name, edit)))


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("run.json", None, "holds no run.json"),
        ("run.json", b"{", "not valid JSON"),
        ("contract.toml", None, "holds no contract.toml"),
        ("contract.toml", b"version = 2", "upgrade"),
        (RECORD, None, "results_digest"),
        (RECORD, b"[]", "must be an object"),
        (DIFF, None, f"names {DIFF}"),
        (inventory_file(TREE.digest), b"{}", "another digest"),
    ],
)
def test_a_signed_file_that_is_absent_or_malformed(tmp_path, key, name, data, cause):
    files = {n: d for n, d in (parts() | {name: data}).items() if d is not None}
    assert cause in refusal(write(tmp_path, key, files))
