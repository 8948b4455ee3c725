import pytest

from evidence.languages.python import LANGUAGE

NEWER = [
    "type Num = int",
    "type Pair[\n  T: int,\n  *Ts,\n] = tuple[T, T]",
    "def f[T, **P](x: T): ...\nclass A[T: (int, str)](B): ...",
    "class A[T = int]: ...",
    """x = f"{y["a"]!r:>{w}} {{é}}" 'b' f'{z = }' f''""",
    "x = f'''a\n{\n  f'{y}'  # why\n}\n'''\ntype A = B",
    "x = t'{y}'",
    "try: f()\nexcept A, B: pass",
    "\ufefftype Num = int\r\nx = 1\r",
]


def signs(code):
    return [(sign.what, line) for sign, line in LANGUAGE.testing.tampering("a.py", code.encode())]


@pytest.mark.parametrize("code", NEWER)
def test_tampering_is_found_beside_newer_syntax(code):
    assert signs(code + "\n") == []
    line = code.count("\n") + 2
    assert signs(code + "\nimport pytest\n") == [("imports the test runner (`pytest`)", line)]


@pytest.mark.parametrize(
    "code", ["type A = {}", "def f[T: {}](): ...", 'f"{{{}}}"; type A = B', 't"{{a:{{{}}}}}"']
)
def test_tampering_is_found_inside_newer_syntax(code):
    found = signs("\n" + code.format('__import__("pytest")'))
    assert found == [("looks for the test runner (`pytest`)", 2)]


def test_doctests_are_read_beside_newer_syntax():
    [found] = LANGUAGE.testing.inline.doctests(b'def f[T]():\n  """\n  >>> 1\n  1\n  """')
    assert (found.owner, found.line) == ("`f`", 3)


@pytest.mark.parametrize("code", ["type A = B\nx = (", "print 'a'", "x = '\0'", "type = = ["])
def test_a_file_that_cannot_be_read_is_not_passed_as_checked(code):
    [(what, _)] = signs(code)
    assert what.startswith("can't be checked for tampering")
