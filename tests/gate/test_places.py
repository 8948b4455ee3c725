"""Whether two diffs make the same edits in the same places, on git's own diffs."""

import random
import subprocess

import pytest

from evidence.history.revisions import revised
from evidence.languages.places import places_of
from evidence.packet.hunks import edits_digest, hunks_of
from evidence.trust.carry import TriedChange, displaced


@pytest.fixture
def change(tmp_path):
    def of(name, text):
        """The change in a text whose lines may begin with `-` or `+`. `|` ends a line."""
        lines = [f"{line}\n" for line in text.split("|")]
        sides = [
            "".join(line.lstrip("-+") for line in lines if line[0] != other).replace("$\n", "")
            for other in "+-"
        ]
        for folder, side in zip("ab", sides, strict=True):
            (tmp_path / folder).mkdir(exist_ok=True)
            (tmp_path / folder / name).write_bytes(side.encode())
        git = ["git", "diff", "--no-index", "--no-prefix", "--binary", "--full-index"]
        done = subprocess.run([*git, f"a/{name}", f"b/{name}"], cwd=tmp_path, capture_output=True)
        hunks = hunks_of(done.stdout)
        assert hunks
        places = places_of(hunks, lambda _: tuple(side.encode() for side in sides)).places
        return TriedChange(hunks=hunks, places=places, proofs=frozenset(), pr_number=None)

    return of


BODY = "    a = 1|    b = 2|    c = 3|{}|    d = 4|    e = 5|    f = 6"
KEPT, EDITED = BODY.format("    x = 0"), BODY.format("-    x = 0|+    x = 1")
SAME = {
    "lines above": ("a.txt", "a|-b|+c|d", "y|z|a|-b|+c|d"),
    "a changed neighbour": ("a.txt", "a|-b|+c|d", "y|-b|+c|z"),
    "both append": ("log.md", "a|b|+mine", "a|b|theirs|+mine"),
    "a new signature": ("m.py", f"def f():|{EDITED}", f"def f(n):|{EDITED}"),
    "a twin above": ("m.py", f"def f():|{EDITED}", f"def g():|{KEPT}|def f():|{EDITED}"),
    "one of two": ("a.txt", "p|x|q|-x|+y|r", "new|p|x|q|-x|+y|r"),
    "no landmark": ("a.txt", "x|y|" * 6 + "+z" + "|x|y" * 6, "n|" + "x|y|" * 6 + "+z" + "|x|y" * 6),
    "no last newline": ("a b é.txt", "a|-b$|+c$", "z|a|-b$|+c$"),
    "an empty file": ("a.txt", "+a", "+a"),
}
MOVED = {
    "function": (
        "m.py",
        f"def f():|{EDITED}|def g():|{KEPT}",
        f"def f():|{KEPT}|def g():|{EDITED}",
    ),
    "renamed function": ("m.py", f"def f():|{EDITED}", f"def g():|{EDITED}"),
    "class": (
        "m.py",
        "class A:| def f(s):|-  return 1|+  return 2",
        "class B:| def f(s):|-  return 1|+  return 2",
    ),
    "receiver": ("m.go", "func (a A) F() {|-\tx()|+\ty()|}", "func (a B) F() {|-\tx()|+\ty()|}"),
    "no grammar": ("m.c", "int f()|{|-  x();|+  y();|}", "int g()|{|-  x();|+  y();|}"),
    "key": ("c.yml", "test:|  tls:|-    on: 1|+    on: 0", "prod:|  tls:|-    on: 1|+    on: 0"),
    "section": ("c.toml", "[test]|a = 1|-b = 1|+b = 0", "[prod]|a = 1|-b = 1|+b = 0"),
    "twin lines": ("m.py", f"def f():|{EDITED}|{KEPT}", f"def f():|{KEPT}|{EDITED}"),
    "order": ("m.py", "def f():| a()|+ check()| pay()| b()", "def f():| a()| pay()|+ check()| b()"),
    "no landmark": ("a.txt", "x|y|" * 6 + "+z" + "|x|y" * 6, "x|y|" * 7 + "+z" + "|x|y" * 5),
}
OTHER = {
    "a space": ("a.txt", "a|-b|+c", "a|-b|+c "),
    "a line end": ("a.txt", "a|-b|+c", "a|-b|+c\r"),
    "the last newline": ("a.txt", "a|-b|+c", "a|-b|+c$"),
    "what it removes": ("a.txt", "a|-b|+c", "a|-d|+c"),
    "binary": ("a.bin", "\0|-b|+c", "\0|-b|+d"),
    "a binary's base": ("a.bin", "\0|-b|+c", "z|\0|-b|+c"),
}


@pytest.mark.parametrize(
    ("name", "then", "now", "same_edits", "same_places"),
    [
        pytest.param(*case, *expected, id=id)
        for cases, *expected in ((SAME, True, True), (MOVED, True, False), (OTHER, False, False))
        for id, case in cases.items()
    ],
)
def test_two_changes(change, name, then, now, same_edits, same_places):
    old, new = change(name, then), change(name, now)
    assert (edits_digest(old.hunks) == edits_digest(new.hunks)) == same_edits
    assert displaced(old, new.hunks, new.places) == ([] if same_places else [name])
    assert bool(revised(old, new)) != same_places


def test_no_two_places_in_a_repetitive_file_are_the_same(change):
    pick = random.Random(0)
    lines = [pick.choice(["x", "y", " x"]) for _ in range(25)]
    marks = [
        mark
        for at in range(len(lines) + 1)
        for mark in change("a.txt", "|".join([*lines[:at], "+new", *lines[at:]])).places[0].marks
    ]
    assert len(set(marks)) == len(marks) > len(lines)


def test_a_revision_shows_only_what_the_author_changed(change):
    old = change("a.txt", "a|+kept|b|+1|+2|c|-d|e")
    new = change("a.txt", "main|a|+kept|b|+1|+3|c|d|e|+f")
    assert [edit.diff for edit in revised(old, new)] == ["+d", " 1\n-2\n+3", "+f"]
