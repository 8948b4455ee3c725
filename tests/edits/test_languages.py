"""What every language in the table must provide."""

import subprocess
import sys

import pytest

from evidence.kinds.change.edit import Edit
from evidence.kinds.change.weakening import remarks_on
from evidence.languages import SUFFIXES, language_of
from evidence.languages.definitions import definitions
from evidence.languages.parsing import first_difference
from evidence.languages.protocol import SYNTAX_ERROR

PROGRAMS = {
    "python": b"def add(a, b):\n    return a + b\n",
    "javascript": b"function add(a, b) { return a + b; }\n",
    "go": b"package p\n\nfunc add(a, b int) int { return a + b }\n",
    "rust": b"fn add(a: u8, b: u8) -> u8 { a + b }\n",
}


@pytest.mark.parametrize(("name", "suffix"), [(n, s) for n in SUFFIXES for s in SUFFIXES[n]])
def test_every_suffix_is_parsed(name, suffix):
    path, program = f"calc{suffix}", PROGRAMS[name]
    assert [found.names for found in definitions(path, program)] == [("add",)]
    assert first_difference(path, program, program.replace(b" + ", b"+")) is None
    assert first_difference(path, program, program.replace(b" + ", b" - ")) is not None
    assert first_difference(path, program, program + SYNTAX_ERROR) is not None


@pytest.mark.parametrize("name", SUFFIXES)
def test_every_canary_changes_the_program(name):
    path = f"calc{SUFFIXES[name][0]}"
    broken = language_of(path).canary(path, PROGRAMS[name])
    assert first_difference(path, PROGRAMS[name], broken) is not None


def test_a_language_is_loaded_only_when_asked_for():
    code = "import sys, evidence.languages as l; l.language_of('a.go'); print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert {name for name in SUFFIXES if f"evidence.languages.{name}" in loaded} == {"go"}
    assert "tree_sitter" not in loaded


def test_a_repointed_typescript_require_is_a_weakening():
    before = b'import calc = require("./calc");\nit("adds", () => expect(calc(1)).toBe(2));\n'
    [finding] = remarks_on([Edit("a.test.ts", before, before.replace(b"./calc", b"./fake"))])
    assert finding.message == "The name `calc` is now `./fake`, not `./calc`."
