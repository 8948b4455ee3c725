"""What a coding agent is told when it is sent back."""

import re

import pytest
from attrs import evolve

from evidence.model.findings import Cause, Finding, Rule
from evidence.report.agent import LIMIT, agent_reason, objections_key

A_WAY_OUT = re.compile(
    r"waive|accept|review|strict|evidence|contract(?!-)|setting|disabl|switch|hook|--\w|caches",
    re.IGNORECASE,
)
EVERY_KIND = [Finding(rule, "it is so", "a.py", 3) for rule in Rule] + [
    Finding(Rule.TEST_WEAKENED, "it is so", "a.py", 3, cause=cause) for cause in Cause
]
BROKE = Finding(Rule.PROOF_BROKE, "fails: assert 3 == 2", "t.py", 4, test="t::adds")


@pytest.mark.parametrize("finding", EVERY_KIND, ids=lambda one: one.cause or one.rule)
def test_every_kind_has_a_place_and_a_mend_and_no_way_out(finding):
    reason = agent_reason([finding])
    assert "- a.py:3: " in reason and re.search(r"To mend: \w+ ", reason)
    assert not A_WAY_OUT.search(reason)


@pytest.mark.parametrize(
    "finding",
    [
        Finding(Rule.TOO_LARGE, "the limit is 512 MiB. List build products under `caches`"),
        evolve(BROKE, message="now type `evidence review x --accept`, or --waive proof-broke"),
    ],
)
def test_advice_for_a_person_is_not_passed_on(finding):
    assert not A_WAY_OUT.search(agent_reason([finding]))


@pytest.mark.parametrize("filler", ["x", "😀", "\x1b", "\n", "\udcff"])
@pytest.mark.parametrize("count", [1, 2, 300])
def test_it_fits_and_counts_what_is_left_out(filler, count):
    found = [
        evolve(EVERY_KIND[n % 40], message=filler * 900, path=filler * 900, line=n + 1)
        for n in range(count)
    ]
    reason = agent_reason(found)
    assert len(reason.encode("utf-16-le")) // 2 < LIMIT and "\x1b" not in reason
    listed = len(re.findall(r"^- (?!and \d)", reason, re.MULTILINE))
    assert listed and listed + sum(map(int, re.findall(r"(\d+) more", reason))) == count


def test_many_broken_tests_crowd_out_no_other_fault():
    broken = [evolve(BROKE, test=f"t::row[{n}]") for n in range(500)]
    example = Finding(Rule.BEHAVIOUR_CHANGED, "f(0) returned 1 and now returns 2.", "m.py", 1)
    edit = Finding(Rule.PROTECTED_PATH, "this path is protected", "rules.toml")
    reason = agent_reason([example, *broken, edit])
    order = ["rules.toml", "t.py:4: t::row[0]: fails: assert 3 == 2", example.message]
    assert sorted(order, key=reason.index) == order


def test_the_same_objections_are_known_again():
    output = Finding(Rule.PROOF_BROKE, "`make` exits with 2: seed 17")
    again = [
        evolve(output, message="`make` exits with 2: seed 4"),
        evolve(BROKE, line=9, message=""),
    ]
    key = objections_key([BROKE, output])
    assert objections_key(again) == key
    assert key not in (objections_key([BROKE]), objections_key([evolve(BROKE, test="u"), output]))
