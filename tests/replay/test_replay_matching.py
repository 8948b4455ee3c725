import hashlib
import itertools
import json
from collections import Counter

import pytest
from replaying import CHOICES, cohort, decision, finding, fixture, prior, put, replayed, thread

from evidence.kinds.replay.fixture import Fixture, RecordedDecision, ReviewFinding
from evidence.kinds.replay.matcher import StaleDecision, match
from evidence.model.codec import structure


def test_every_graph_of_four_findings():
    written = [
        finding(*one) for one in zip("abcd", ("nits", "major", "blocking", "major"), strict=True)
    ]
    findings = structure(written, tuple[ReviewFinding, ...], "findings")
    options = [
        [None, *(RecordedDecision(**decision(left, right, choice)) for choice in CHOICES)]
        for left, right in itertools.combinations(written, 2)
    ]
    statuses, contradictory, partitions = Counter(), 0, set()
    for graph in itertools.product(*options):
        made = tuple(filter(None, graph))
        keys = {"schema_version": 1, "task": "cohort", "threads": ()}
        result = match(Fixture(findings=findings, decisions=made, **keys), "graph")
        same = {(one.left_id, one.right_id) for one in made if one.choice == "same"}
        groups = tuple(group.member_ids for group in result.groups)
        held = {pair for group in groups for pair in itertools.combinations(group, 2)}
        assert held == (same if result.status == "complete" else set())
        assert result.findings == findings
        assert sorted(itertools.chain(*groups)) == list("abcd")
        assert list(groups) == sorted(groups)
        kept = [min(group, key="cbda".index) for group in groups]
        assert [group.representative_id for group in result.groups] == kept
        assert list(result.rollup_ordered_findings) == sorted(kept, key="cbda".index)
        statuses[result.status] += 1
        contradictory += any(issue.code == "contradiction" for issue in result.issues)
        partitions.add(groups)
    assert statuses == {"complete": 15, "unresolved": 4081, "error": 11529}
    assert (contradictory, len(partitions)) == (1471, 15)


EDITS = {"severity": "nits", "file_path": "src/b.py", "body": "Other.", "anchoring": "rollup-only"}
EDITS |= {"anchor": {"kind": "file"}, "anchor.side": "LEFT", "anchor.line": 8}
STALE = [
    (make, f"findings.{index}.{key}", value)
    for make, index in ((cohort, 0), (cohort, 1), (prior, 0))
    for key, value in (*EDITS.items(), ("anchoring", ...), ("finding_id", "renamed"))
]
STALE += [(prior, f"threads.0.{key}", "renamed") for key in ("thread_id", "file_path", "body")]


@pytest.mark.parametrize(("make", "place", "value"), STALE)
def test_any_changed_field_makes_a_decision_stale(make, place, value):
    for choice in CHOICES:
        document = make(choice)
        assert replayed(document).pairs[0].choice == choice
        put(document, place, value)
        left, right = document["findings"][0], (document["threads"] or document["findings"][1:])[0]
        fresh = decision(left, right, choice)
        document["decisions"][0].update(left_id=fresh["left_id"], right_id=fresh["right_id"])
        with pytest.raises(StaleDecision) as caught:
            replayed(document)
        assert f"`{fresh['left_id']}` and `{fresh['right_id']}`" in caught.value.problem
        assert fresh["input_sha256"] in caught.value.problem


def test_the_exact_bytes_of_a_hash_and_a_result():
    body = '<é&😀>/"\\\n\x01\x7f\u2028\u2029'
    a, b = finding("a", "nits", body=body), finding("b", anchor={"kind": "file"}, body="x")
    left = (
        '{"finding_id":"a","severity":"nits","file_path":"src/a.py",'
        '"anchor":{"kind":"line","side":"RIGHT","line":7},'
        '"body":"<é&😀>/\\"\\\\\\n\\u0001\x7f\\u2028\\u2029"}'
    )
    right = (
        '{"finding_id":"b","severity":"major","file_path":"src/a.py",'
        '"anchor":{"kind":"file"},"body":"x"}'
    )
    pair = f'{{"schema_version":1,"task":"cohort","left":{left},"right":{right}}}'
    digest = hashlib.sha256(pair.encode()).hexdigest()
    reversed_ids = {"left_id": "b", "right_id": "a", "choice": "same", "input_sha256": digest}
    shuffled = json.dumps(fixture([a, b], [reversed_ids]), sort_keys=True, indent=1)
    assert replayed(shuffled.replace("\n", "\r\n").encode()).to_bytes().decode() == (
        f'{{"schema_version":1,"task":"cohort","status":"complete","findings":[{left},{right}],'
        f'"threads":[],"pairs":[{{"left_id":"a","right_id":"b","input_sha256":"{digest}",'
        '"choice":"same"}],"groups":[{"representative_id":"b","member_ids":["a","b"]}],'
        '"associations":[],"issues":[],"rollup_dedupe_log":[{"kept":"b","dropped":["a"],'
        '"reason":"Recorded identity match"}],"rollup_ordered_findings":["b"]}\n'
    )


def test_issues_are_in_pair_order_whatever_the_order_of_decisions():
    c, b, a, d = map(finding, "cbad")
    made = [decision(b, a, "different"), decision(c, a, "same"), decision(c, b, "same")]
    issues = replayed(fixture([c, b, a, d], [decision(a, d, "abstain"), *made])).issues
    assert [f"{issue.code} {issue.left_id}{issue.right_id}" for issue in issues] == [
        "missing cd",
        "contradiction ba",
        "missing bd",
        "abstain ad",
    ]


def test_associations_stand_whatever_the_status_and_group_nothing():
    a, b, t, u = finding("a"), finding("b"), thread("t"), thread("u")
    made = [decision(b, t, "same"), decision(a, u, "error"), decision(a, t, "same")]
    result = replayed(fixture([a, b], made, [t, thread("closed", False), u]))
    assert (result.status, result.groups, len(result.threads)) == ("error", (), 3)
    assert [link.finding_id + link.thread_id for link in result.associations] == ["at", "bt"]
    assert [pair.choice for pair in result.pairs] == ["same", "error", "same", "missing"]


@pytest.mark.parametrize("names", ["", "a"])
def test_no_pairs_is_complete(names):
    result = replayed(fixture(map(finding, names)))
    assert (result.status, len(result.groups)) == ("complete", len(names))
