"""Which names are one person's."""

import pytest

from evidence.trust.names import people, spellings


@pytest.mark.parametrize(
    ("author", "listed", "same"),
    [
        ("Author", "author", True),
        ("@author", "author", True),
        ("12+Author@users.noreply.github.com", "author", True),
        ("author", "author@users.noreply.github.com", True),
        ("The Author <A@example.invalid>", "a@example.invalid", True),
        ("The Author <a@example.invalid>", "the author", True),
        ("AUTORE\u0301", "autor\xe9", True),
        ("author@example.invalid", "author", False),
        ("12+author@users.noreply.github.com.invalid", "author", False),
        ("author2", "author", False),
        ("<a@example.invalid>", "<b@example.invalid>", False),
    ],
)
def test_spellings(author, listed, same):
    assert bool(spellings([author]) & spellings([listed])) is same


def test_a_line_that_names_two_joins_their_keys():
    found = people([("K1", ["a"]), ("K2", ["b"]), ("K3", ["c"]), ("K4", ["A", "b"])])
    assert found["K1"] == found["K2"] == {"K1", "K2", "K4", "a", "b"}
    assert found["K3"] == {"K3", "c"}
