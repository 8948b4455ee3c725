"""Scenarios are measured one after another, each within its own time."""

import time

import pytest
from support import artifact, one, sh, verdict

import evidence
from evidence.model.errors import CouldNotMeasure
from evidence.packet.writing import PacketWriter
from evidence.workspace import process


def echoes(count):
    return [
        {"id": f"s{n}", "command": ["echo", f"<{n}>"], "expect_contains": f"<{n}>"}
        for n in range(count)
    ]


def test_each_record_has_its_own_answer_in_order_whatever_follows_it(project):
    scenarios = echoes(80)
    scenarios[3]["expect_contains"] = "<4>"
    scenarios[4]["command"] = ["no-such-tool"]
    scenarios[6]["command"] = sh("echo '<6>'; seq 5000")
    scenarios[8]["command"] = sh("echo '<8>' | tee stray")
    project.suite("demo", scenarios, kind="command")
    view = evidence.show(project.run().packet, project=project.root)
    records = [record for record in view.records if record.is_scenario]
    assert [record.id for record in records] == [scenario["id"] for scenario in scenarios]
    failed = {record.id: record.outcome for record in records if not record.passed}
    assert failed == {"s3": "failed", "s4": "error", "s8": "out-of-scope"}
    for n in {*range(80)} - {4}:
        assert artifact(view, f"s{n}", "answer.txt").read_text().startswith(f"<{n}>\n")
    assert project.run(jobs=2).run.results_digest == view.run.results_digest


def test_stored_records_are_amended_when_a_later_scenario_edits_the_source(project):
    edit = {"id": "edit", "command": sh("echo new > {suite}/f/file")}
    fixture = [{"id": "f", "path": "f"}]
    project.suite("demo", [*echoes(70), edit], {"f/file": "old\n"}, kind="command", fixture=fixture)
    view = evidence.show(project.run().packet, project=project.root)
    assert [record.id for record in view.records[:70]] == [f"f.s{n}" for n in range(70)]
    assert {verdict(one(view, f"f.s{n}")) for n in range(70)} == {("error", "source-changed")}


def test_a_failure_to_store_ends_the_run_and_is_no_scenarios_fault(project, monkeypatch):
    add = PacketWriter.add

    def full(writer, name, data):
        if name.endswith("/s0/answer.txt"):
            raise CouldNotMeasure("The disk is full.")
        add(writer, name, data)

    monkeypatch.setattr(PacketWriter, "add", full)
    project.suite("demo", echoes(2), kind="command")
    with pytest.raises(CouldNotMeasure, match="disk is full"):
        project.run()
    assert not list(project.root.glob("build/packet-*"))


def test_slow_work_on_one_scenario_gives_the_next_no_more_time(project, monkeypatch):
    add = PacketWriter.add

    def slowly(writer, name, data):
        if name.endswith("/s2/answer.txt"):
            time.sleep(1)
        add(writer, name, data)

    monkeypatch.setattr(PacketWriter, "add", slowly)
    late = {"id": "late", "command": ["sleep", "0.6"], "timeout": 0.3}
    project.suite("demo", [*echoes(3), late], kind="command")
    assert verdict(one(project.run(), "late")) == ("error", "timeout")


def test_a_command_that_ends_late_while_nobody_looks_is_a_timeout(project, isolation, monkeypatch):
    read = process._Streams.read

    def held_up(streams, ending=None):
        if ending is not None:
            time.sleep(0.7)
        return read(streams, ending)

    monkeypatch.setattr(process._Streams, "read", held_up)
    late = {"id": "late", "command": ["sleep", "0.4"], "timeout": 0.2}
    project.suite("demo", [late], kind="command")
    assert verdict(one(project.run(isolation=isolation), "late")) == ("error", "timeout")
