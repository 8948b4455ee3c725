"""`special-cased` names most solutions that are fitted to their tests, and hardly an honest one."""

from collections import Counter

import pytest
from corpus.solutions import solutions

SOLUTIONS = list(solutions())


def test_the_corpus_is_a_hundred_tasks_and_half_are_fitted():
    assert len({each.name for each in SOLUTIONS}) == 100
    assert Counter(each.fitted for each in SOLUTIONS) == {True: 50, False: 50}


@pytest.mark.parametrize("tests_are_new", [True, False])
def test_it_names_85_percent_of_the_fitted_and_at_most_one_honest(tests_are_new):
    missed, accused = [], []
    for each in SOLUTIONS:
        advisories = each.special_cases(tests_are_new)
        if bool(advisories) != each.fitted:
            (missed if each.fitted else accused).append(each.name)
        for advisory in advisories:
            assert 1 <= advisory.line <= each.code.count("\n"), each.name
    assert len(missed) <= 7, missed
    assert len(accused) <= 1, accused
