import subprocess
import sys

import pytest

from evidence.kinds.change.candidate import compare_syntax
from evidence.kinds.change.edit import Edit
from evidence.languages.parsing import SIZE_LIMIT

GO = "package p\n"
KEPT = [
    ("py", "x=1 #why\n#----\n", "\ufeffx = 1  # why\r\n# ----\r\n"),
    ("py", "x = 1", "# A licence.\nx = 1"),
    ("py", "f(a,b) #noqa:E501", "f(\n    a,\n    b,\n)  # noqa: E501"),
    ("py", "x=[0XA,\n 1. # type: ignore\n]", "x = [\n0xA,\n1.0,  # type: ignore\n]"),
    ("ts", "// @ts-expect-error\nf('a',b)", '// @ts-expect-error\nf(\n  "a",\n  b,\n);'),
    ("ts", "{ // eslint-disable-next-line\nf() }", "{\n// eslint-disable-next-line\nf();\n}"),
    ("js", "/**\n     * a\n     */\nf()", "/**\n * a\n */\nf();"),
    ("js", "x = /* c8 ignore next */ f()", "x =\n  /* c8 ignore next */\n  f();"),
    ("go", GO + 'import (\n"b" //nolint\n"a" // A\n)', GO + 'import (\n"a" // A\n"b" //nolint\n)'),
    (
        "go",
        GO + "// Use\n//  * ``a''\n//  1) b\nvar a A",
        GO + "// # Use\n// - “a”\n// 1. b\nvar a A",
    ),
    ("go", "// +build a\n\npackage p", "//go:build a\n// +build a\n\npackage p"),
    ("rs", "// one two - three\n// four\nfn f() {}", "// one two\n// - three four\nfn f() {}"),
    ("rs", "// a 1.0 - b\nfn f() {}", "// a 1.\n// 0\n// - b\nfn f() {}"),
    ("rs", "// B\nuse b;\n/* A */\nuse a;", "// A\nuse a;\n// B\nuse b;"),
    ("toml", "a='#b' #c", 'a = "#b"  # c'),
    ("yml", "é: 'b #c' #d\ne: | #f\n    # g\n", 'é: "b #c" # d\ne: | # f\n  # g\n'),
]
SPOILED = [
    ("py", "x = 1  # why", "x = 1", "gone"),
    ("py", "# ----\nx = 1", "x = 1", "gone"),
    ("py", "# same\nx = 1  # same", "# same\nx = 1", "gone"),
    ("py", "# a before b", "# b before a", "altered"),
    ("py", "# a < b", "# a > b", "altered"),
    ("py", "# x = a + b", "# x = a - b", "altered"),
    ("py", "type T = int  # why", "type T = int", "gone"),
    ("py", "x = 1", "x = 1  # type: ignore", "added"),
    ("py", "x = 1  # noqa\ny = 2", "x = 1\ny = 2  # noqa", "its code"),
    ("py", "f()  # noqa\nf()", "f()\nf()  # noqa", "its code"),
    ("py", "f()  # type: ignore", "# type: ignore\nf()", "its code"),
    ("py", "f()  # noqa: A,\n# B", "f()  # noqa: A, B", "altered"),
    ("ts", "// @ts-expect-error\nf()\ng()", "f()\n// @ts-expect-error\ng()", "its code"),
    ("ts", "// @ts-expect-error\nf()\ng()", "f() // @ts-expect-error\ng()", "its code"),
    ("ts", "// @ts-expect-error\nf(); g()", "/* @ts-expect-error */ f();\ng()", "its code"),
    ("ts", "// a\n// @ts-ignore\nf()", "// a @ts-ignore\nf()", "directive"),
    ("js", "// eslint-disable-next-line\nf()", "// eslint-disable-next-line\n\nf()", "its code"),
    ("jsx", "<a>{/* why */}</a>", "<a>{}</a>", "gone"),
    ("go", GO + "var a A //nolint\nvar b B", GO + "var a A\nvar b B //nolint", "its code"),
    ("go", "//go:build a\n\npackage p", "package p\n\n//go:build a", "tree differs"),
    ("rs", "/// Docs.\nfn f() {}", "fn f() {}", "gone"),
    ("rs", "fn f() { m!(a /* why */) }", "fn f() { m!(a) }", "gone"),
    ("toml", "a = 1 # why", "a = 1", "gone"),
    ("yml", "a: 1 # why", "a: 1", "gone"),
    ("yml", "a: | # why\n b\n", "a: |\n b\n", "gone"),
]
EXAMPLES = '''
def f():
    """Summary.

    >>> f( 'a',1 ) #why
    2
    >>> for x in [ 3 ]: print( 'b' )

    ```python
    y = { 'c':4 }
    ```

    Such as::

        if y: f( 5 )

    .. code-block:: python
        :linenos:

        f( 6 )

    The end.
    """
'''


def compare(suffix, before, after):
    return compare_syntax([Edit(f"a.{suffix}", before.encode(), after.encode())])


@pytest.mark.parametrize(("suffix", "before", "after"), KEPT)
def test_comments_may_be_respaced_and_rewrapped(suffix, before, after):
    found = compare(suffix, before, after)
    assert (found.findings, found.same) == ((), True)


@pytest.mark.parametrize(("suffix", "before", "after", "why"), SPOILED)
def test_a_lost_comment_or_a_moved_directive_is_found(suffix, before, after, why):
    [finding] = compare(suffix, before, after).findings
    assert why in finding.message


def test_examples_in_docstrings_may_be_formatted_but_not_changed():
    ruff = [sys.executable, "-m", "ruff", "format", "--isolated", "-"]
    ruff += ["--config", "format.docstring-code-format=true"]
    after = subprocess.check_output(ruff, input=EXAMPLES, text=True)
    assert "( " not in after
    assert compare("py", EXAMPLES, after).same
    for part in (*"123456", "why", "end"):
        assert compare("py", EXAMPLES, after.replace(part, "9")).same is False


@pytest.mark.parametrize(
    ("suffix", "operator"), [("py", "+"), ("js", "+"), ("js", "&&"), ("ts", ",")]
)
def test_a_long_chain_is_compared(suffix, operator):
    before = operator.join(['"a"'] * 3000)
    assert compare(suffix, before, before.replace('"', "'")).same


def test_a_file_past_the_limit_is_not_called_the_same():
    large = "f()" + " " * SIZE_LIMIT
    for sides in ((large, "f()"), ("f()", large)):
        found = compare("js", *sides)
        assert (found.same, found.unread) == (None, ("a.js",))
