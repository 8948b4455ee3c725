"""A packet of answers, signed again with one thing spoiled."""

import json

import pytest
from packet_parts import read, write

import evidence

RECORD = "suites/ask/scenario-a.json"


def test_answers_and_their_comparison_are_derived_again(project, tmp_path, key):
    answer = tmp_path / "answer"
    project.suite("ask", [{"id": "a", "command": ["cat", str(answer)]}], kind="command")
    answer.write_text("old")
    project.promote(project.run())
    answer.write_text("new")
    packet = read(project.run().packet)
    honest = {name: packet.read(name) for name in packet.names}
    record = json.loads(honest[RECORD])

    def verify(folder, spoiled):
        (out := tmp_path / folder).mkdir()
        return evidence.verify(write(out, key, honest | spoiled), project=out)

    assert verify("honest", {}).files == len(honest)
    spoils = {
        "not the digest of its answer": {f"suites/ask/a/{record['answer']}": b"other"},
        "not its baseline's answer": {"suites/ask/a/baseline-answer.txt": b"other"},
        "its baseline gives 1": {RECORD: json.dumps(record | {"exact": True}).encode()},
    }
    for number, (cause, spoiled) in enumerate(spoils.items()):
        with pytest.raises(evidence.Refused, match=cause):
            verify(str(number), spoiled)
