import subprocess
import sys
from pathlib import Path

import pytest

from evidence.languages.parsing import first_difference
from evidence.languages.shapes import Unparsable

NEWER = "type T = int\n"

SAME = [
    ("py", "x = u'a' 'b'\ndel (a, b)", 'x = "ab"  # why\ndel a, b'),
    ("py", 'def f():\n  """ a\n  b  """', 'def f():\n    """a\n    b"""'),
    ("py", "x = 1\n", "\ufeffx = 1\r\n"),
    ("py", NEWER + "x = (1,2)\nf('a\\'', 0XA,)", NEWER + 'x = 1, 2\nf("a\'", 0xa)'),
    ("js", "f('a\\'', 0XA, 1.50, .5,)", 'f("a\'", 0xa, 1.5, 0.5);'),
    ("js", "x = {'a': (1), b: y => y, c: new D}", "x = {a: 1, b: (y) => y, c: new D(),};"),
    ("js", "a && (b && c)", "a && b && c"),
    ("jsx", "<p a='b'>x <b>y</b> z</p>", '(<p a="b">\n  x{" "}\n  <b>y</b> z\n</p>)'),
    ("ts", "type A = | 'a' | 'b'; let f = x => x", 'type A = "a" | "b";\nlet f = (x) => x;'),
    ("tsx", "interface A {a: 1, b: 2}; <i/>", "interface A {\n a: 1;\n b: 2;\n}\n<i />;"),
    ("go", "// +build !js\n\npackage p", "//go:build !js\n// +build !js\n\npackage p"),
    (
        "go",
        "// +build a,b c\n// +build d\n\npackage p",
        "//go:build ((a && b) || c) && d\n// +build a,b c\n// +build d\n\npackage p",
    ),
    ("go", 'package p\nimport ("b"; "a")', 'package p\nimport (\n"a"\n"b"\n)'),
    (
        "go",
        "package p\nfunc f() (int) { if (a) {g(0XA,);} }",
        "package p\nfunc f() int {\nif a {\ng(0xA)\n}\n}",
    ),
    ("rs", "use b::{d, c};\nuse a::{e};", "use a::e;\nuse b::{c, d};"),
    (
        "rs",
        "fn f() { g(|x| { x },); match a { B => { 1 } } }",
        "fn f() { g(|x| x); match a { B => 1, } }",
    ),
    ("rs", "fn f() { m!(g(|x| { x }),); return }", "fn f() { m!(g(|x| x)); return; }"),
    ("json", '{"a":[1.50]}', '\ufeff{\r\n "a": [1.5]\r\n}'),
    ("yml", "on: [ 'a' ]\nb: &x {c: 1}", '---\r\non:\r\n  - "a" # why\r\nb: &x\r\n  c: 1'),
    ("toml", "a={b='c'}", '[a]\nb = "c"'),
]
DIFFERENT = [
    ("py", "x = 1", "x = 1.0"),
    ("py", "x = 1", "x = True"),
    ("py", "x = 'a'", "x = b'a'"),
    ("py", "x = ' a'", "x = 'a'"),
    ("py", "x = 1", "x = ("),
    ("py", "#!/bin/python", "#!/bin/sh"),
    ("py", "x = 'é'", "x = 'é'  \nx"),
    ("py", NEWER + "x = (1,)", NEWER + "x = (1)"),
    ("py", NEWER + "x[1,]", NEWER + "x[1]"),
    ("py", NEWER + "x = r'\\n'", NEWER + "x = '\\n'"),
    ("js", "(a + b) * c", "a + b * c"),
    ("js", "(a?.b).c", "a?.b.c"),
    ("js", "[a,,b]", "[a,b]"),
    ("js", "[a,,]", "[a,]"),
    ("js", "for (;a;) f()", "for (a;;) f()"),
    ("js", "if (a); f()", "if (a) f()"),
    ("js", "('use strict')", "'use strict'"),
    ("js", "function f() { return a }", "function f() { return\na }"),
    ("js", "'\\n'", "'n'"),
    ("js", "`a b`", "`a  b`"),
    ("jsx", "<p><a/> <b/></p>", "<p><a/>\n<b/></p>"),
    ("ts", "let a: (A | B)[]", "let a: A | B[]"),
    ("go", "package p", "//go:build never\npackage p"),
    ("go", "// +build a\n\npackage p", "//go:build never\n// +build a\n\npackage p"),
    ("go", "// +build a\npackage p", "//go:build a\n// +build a\n\npackage p"),
    ("go", "// +build a b\n\npackage p", "// +build ab\n\npackage p"),
    ("go", 'package p\n// int a;\nimport "C"', 'package p\n// long a;\nimport "C"'),
    ("go", "package p\nfunc f() { for a();; {} }", "package p\nfunc f() { for ;;a() {} }"),
    ("rs", "fn f() { g((a,)) }", "fn f() { g((a)) }"),
    ("rs", "fn f() { g(|| { a; }) }", "fn f() { g(|| a) }"),
    ("rs", "fn f() { vec![1; 2] }", "fn f() { vec![1, 2] }"),
    ("rs", "#[cfg(x)] use a; use b;", "#[cfg(x)] use b; use a;"),
    ("json", "[1]", "[true]"),
    ("json", "[0.1]", "[0.10000000000000000001]"),
    ("toml", "a = 1", "a = '1'"),
    ("yml", "a: on", "a: 'on'"),
    ("yml", "a:\n  b: 1\n  c: 2", "a:\n  b: 1\nc: 2"),
    ("yml", "a: |\n  b\n  c", "a: >\n  b\n  c"),
    ("yml", "[&a 1, &b 2, *a]", "[&a 1, &b 2, *b]"),
    ("yml", "a: 1", "a: ["),
]


@pytest.mark.parametrize(("suffix", "before", "after"), SAME)
def test_layout_is_no_difference(suffix, before, after):
    assert first_difference(f"a.{suffix}", before.encode(), after.encode()) is None


@pytest.mark.parametrize(("suffix", "before", "after"), DIFFERENT)
def test_meaning_is_a_difference(suffix, before, after):
    assert first_difference(f"a.{suffix}", before.encode(), after.encode()) is not None


@pytest.mark.parametrize("path", ["a.py", "a.js", "a.ts", "a.json"])
def test_the_line_is_one_of_the_changed_file(path):
    assert first_difference(path, b"[1, 2, 3]", b"[\n1,\n5,\n3\n]") == 3


def test_an_encoding_line_counts_by_what_it_decodes():
    text = "x = 'é'".encode()
    assert first_difference("a.py", text, b"# coding: latin-1\n" + text) == 2
    assert first_difference("a.py", text, b"# coding: latin-1\nx = '\xe9'") is None


@pytest.mark.parametrize(
    ("path", "why"), [("a.c", "no grammar"), ("a.py", "line 1"), ("a.json", "not valid JSON")]
)
def test_what_cannot_be_compared_says_why(path, why):
    with pytest.raises(Unparsable, match=why):
        first_difference(path, b"((", b"1")


@pytest.mark.parametrize("path", ["a.py", "a.js"])
def test_deep_nesting_is_compared(path):
    deep = b"[" * 1500 + b"%d" + b"]" * 1500
    assert first_difference(path, deep % 1, deep % 2) == 1


def test_a_real_formatter_changes_no_tree():
    before = Path(subprocess.__file__).read_bytes()
    command = [sys.executable, "-m", "ruff", "format", "--isolated", "--line-length=50", "-"]
    after = subprocess.run(command, input=before, capture_output=True, check=True).stdout
    assert after != before
    assert first_difference("a.py", before, after) is None
