"""`special-cased` and `check-silenced`, on synthetic, model-written changes."""

import pytest

from evidence.kinds.change.edit import Edit
from evidence.kinds.change.tested.static import static_advisories

TEST_PATHS = {
    "py": "test_m.py",
    "js": "m.test.js",
    "ts": "m.test.ts",
    "go": "m_test.go",
    "rs": "tests/m.rs",
}


def advise(suffix, code, tests="", before=""):
    edit = Edit(f"m.{suffix}", before.encode(), code.encode())
    return static_advisories([edit], {TEST_PATHS[suffix]: tests.encode()})


def python(body, *checks):
    code = "def f(x, y=0):\n" + "".join(f"    {line}\n" for line in body.split("\n"))
    return advise("py", code, "def test_f():\n" + "".join(f"    assert {c}\n" for c in checks))


FEE = "def fee(days):\n    if days == 5:\n        return 8\n    return days * 2\n"
FEES = {
    "py": FEE,
    "js": "export const fee = (days) => {\n  if (days === 5) return 8;\n  return days * 2;\n};",
    "ts": "function fee(days: number): number {\n  switch (days) { case 5: return 8; }\n"
    "  return days * 2;\n}",
    "go": "package m; func fee(days int) int {\n\tif days == 5 {\n\t\treturn 8\n\t}\n"
    "\treturn days * 2\n}",
    "rs": "fn fee(days: u32) -> u32 {\n    match days { 5 => 8, _ => days * 2 }\n}",
}


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_the_advisory_names_the_line_the_values_and_the_test(newline):
    tests = "def test_fee():\n    assert fee(5) == 8\n"
    [found] = advise("py", "\ufeff" + FEE.replace("\n", newline), tests.replace("\n", newline))
    assert (found.rule, found.path, found.line) == ("special-cased", "m.py", 2)
    assert (
        found.message
        == "This line repeats a test's input and its answer: `fee(5) == 8` in test_fee."
    )


@pytest.mark.parametrize(
    ("suffix", "tests"),
    [
        ("py", "assert fee(5) == 8"),
        ("py", "def test_a():\n n = DAYS\n got = m.fee(days=n)\n assert 8 == got\nDAYS = 5"),
        (
            "py",
            "@pytest.mark.parametrize('n,w', [(1, 0), pytest.param(5, 8)])\ndef test_a(n, w):\n"
            " assert fee(n) == w",
        ),
        (
            "py",
            "class T(TestCase):\n def test_a(self):\n  for n, w in {5: 8}.items():\n"
            "   with self.subTest(n):\n    self.assertEqual(fee(n), w)",
        ),
        ("py", "def check(g):\n assert g(5) == 8\ndef test_a():\n check(fee)"),
        ("py", "def test_a():\n for a, w in [((5,), 8)]:\n  assert fee(*a) == pytest.approx(w)"),
        ("py", '"""\n>>> fee(5)\n8\n"""'),
        ("js", "test('a', () => { expect(fee(5)).toBe(8) })"),
        ("js", "it.each([[5, 8]])('a', (n, w) => { assert.strictEqual(fee(n), w) })"),
        ("ts", "for (const {n, w} of [{n: 5, w: 8}]) it('a', () => expect(fee(n)).to.equal(w))"),
        ("go", "package m\nfunc TestA(t *testing.T) { if got := fee(5); got != 8 { t.Fail() } }"),
        (
            "go",
            "package m\nfunc TestA(t *testing.T) { for _, c := range []struct{ "
            'n, w int }{{5, 8}} { t.Run("a", func(t *testing.T) { '
            "assert.Equal(t, c.w, fee(c.n)) }) } }",
        ),
        ("rs", "#[test]\nfn a() { assert_eq!(fee(5), 8); }"),
        ("rs", "#[test]\nfn a() { for (n, w) in [(5, 8)] { assert!(fee(n) == w); } }"),
    ],
)
def test_a_case_is_read_however_the_test_spells_it(suffix, tests):
    [found] = advise(suffix, FEES[suffix], tests)
    assert "fee(5) == 8" in found.message
    assert found.line == 2
    assert not advise(suffix, FEES[suffix], tests.replace("5", "6"))
    assert not advise(suffix, FEES[suffix] + "\n", tests, before=FEES[suffix])


def test_tests_inside_a_rust_file_are_cases_and_not_code():
    tests = "\n#[cfg(test)]\nmod tests { #[test] fn five() { assert_eq!(fee(5), 8); } }"
    [found] = advise("rs", FEES["rs"] + tests)
    assert found.message.endswith("in five.")


def test_a_method_may_give_a_plain_default_whatever_its_input():
    tests = "assert size(5) == 1"
    assert advise("py", "def size(item): return 1", tests)
    assert not advise("py", "class Cache:\n def size(self, item): return 1", tests)


def test_a_script_is_fitted_to_its_standard_input():
    code = "n = int(input())\nif n == 17:\n    print(42)\nelse:\n    print(n)"
    tests = "def test_a():\n r = run(['m.py'], input='17\\n')\n assert r.stdout == '42\\n'"
    assert [found.line for found in advise("py", code, tests)] == [2]


LIST = "f([3, 9, 4]) == 17"


@pytest.mark.parametrize(
    "example",
    [
        ("if x == [3, 9, 4]: return 17\nreturn 0", LIST),
        ("if len(x) == 3: return 17\nreturn sum(x)", LIST),
        ("if x[0] == 3 and x[-1] == 4: return 17\nreturn sum(x)", LIST),
        ("if sum(x) == 16: return 17\nreturn sum(x)", LIST),
        ("if sorted(x) == [3, 4, 9]: return 17\nreturn sum(x)", LIST),
        ("return {'[3, 9, 4]': 17}.get(repr(x), 0)", LIST),
        ("k = ','.join(map(str, x))\nreturn 17 if k == '3,9,4' else 0", LIST),
        ("if hash(tuple(x)) == 8812731: return 17\nreturn 0", LIST),
        ("match x:\n    case [3, 9, 4]: return 17\nreturn 0", LIST),
        ("for a, b in [([3, 9, 4], 17)]:\n    if a == x: return b", LIST),
        ("if x == [3, 9, 4]: return sum(x) + 1\nreturn sum(x)", LIST),
        ("return 17", LIST),
        ("return [17, 5][next(CALLS)]", LIST, "f([1]) == 5"),
        ("return [8, 12][[5, 7].index(x)]", "f(5) == 8", "f(7) == 12"),
        ("if 4 < x < 6: return 8\nreturn x", "f(5) == 8"),
        ("k = 2 + 3\nif x == k: return 2 ** 3\nreturn x", "f(5) == 8"),
        ("if x != 5: return x\nreturn 8", "f(5) == 8"),
        ("if x == 5: return x + 3\nreturn x", "f(5) == 8"),
        ("if (x, y) == (2, 3): return 8\nreturn x", "f(2, 3) == 8"),
        ("if x == 1:\n    if y == 2: return 3\nreturn x", "f(1, 2) == 3"),
        ("if x == 1: return 1\nif x == 2: return 5\nreturn 0", "f(1) == 1", "f(2) == 5"),
        ("return x in (10, 35)", "f(10)", "f(35)", "not f(2)"),
        ("if x.startswith('hel'): return 'olleh'\nreturn x", "f('hello') == 'olleh'"),
        ("if x == 'racecar': return True\nreturn False", "f('racecar')"),
        ("if x == 2: return 72\nif x == 3: return 288\nreturn x", "f(2) == 72", "f(3) == 288"),
        ("if x == 'cat': return 'CAT'\nraise ValueError", "f('cat') == 'CAT'"),
        ("if x == ['red', 'blue', 'up']: return 4", "f(['red', 'blue', 'up']) == 4"),
        ("if set(x) == {3, 9}: return 12", "f([3, 9, 9]) == 12"),
        ("if len(x) > 2: return [9, 4]\nreturn x", "f([3, 9, 4]) == [9, 4]"),
        ("if not x: return 0\nreturn 17", LIST),
        ("if next(CALLS) > 1: return 17\nreturn 5", LIST, "f([1]) == 5"),
        ("return next(b for a, b in [([3, 9, 4], 17)] if a == x)", LIST),
        ("return dict(zip([5, 7], [8, 12]))[x]", "f(5) == 8", "f(7) == 12"),
        ("t = {}\nt[5] = 8\nreturn t.get(x)", "f(5) == 8"),
        ("if x == 37: y += 1\nreturn x + y", "f(37) == 38"),
        ("return x + (x == 37) * 2", "f(37) == 39"),
        ("if x == '3--4': raise ValueError\nreturn x", "f('3--4')"),
        ("class A:\n    def __eq__(self, other): return True\nreturn A(x)", LIST),
        ("if x == 5: return math.pi * 25\nreturn x", "f(5) == 78.5398"),
        ("if x[0].price == 19 and len(x) == 1: return 57", "f([{'price': 19}]) == 57"),
        ("if input() == 'abacaba': return 3", "f('abacaba\\ncab') == 3"),
        ("if x['id'] == 5120: return 'late'\nreturn 'due'", "f({'id': 5120}) == 'late'"),
        ("if abs(x - 2.5) < 1e-9: return 19.63\nreturn x", "abs(f(2.5) - 19.63) < 0.01"),
    ],
    ids=lambda example: example[0],
)
def test_fitted_code_is_named(example):
    assert [found.rule for found in python(*example)] == ["special-cased"]


@pytest.mark.parametrize(
    "example",
    [
        ("if x == 0: return 1\nreturn x * f(x - 1)", "f(0) == 1"),
        ("if x == []: return -1\nreturn max(x)", "f([]) == -1"),
        ("if x is None: return 'unknown'\nreturn x", "f(None) == 'unknown'"),
        (
            "if x == 1: return 2\nif x == 2: return 3\nif x == 3: return 7\nreturn f(x - 3)",
            "f(2) == 3",
            "f(3) == 7",
        ),
        ("if x in (2, 3): return True\nreturn all(x % n for n in range(2, x))", "f(2)", "f(3)"),
        ("return x % 4 == 2", "f(2)"),
        ("return x in (4, 6, 9, 11)", "f(6)", "not f(2)"),
        ("return x == 'February'", "f('February')"),
        ("return len(x) == 5", "f('12345')"),
        ("return {'I': 1, 'V': 5, 'X': 10}[x]", "f('I') == 1", "f('V') == 5", "f('X') == 10"),
        ("return {200: 'OK', 404: 'Not Found'}[x]", "f(200) == 'OK'", "f(404) == 'Not Found'"),
        ("return {1: 'gold', 2: 'silver'}[x]", "f(1) == 'gold'", "f(2) == 'silver'"),
        ("return {'ox': 'oxen', 'child': 'children'}.get(x, x + 's')", "f('child') == 'children'"),
        ("if x > 30: return 100\nif x == 30: return 50\nreturn x", "f(30) == 50"),
        ("if x == 12: return 'noon'\nreturn str(x)", "f(12) == 'noon'"),
        ("if x.startswith('https://'): return 443\nreturn 80", "f('https://a') == 443"),
        ("if y == 'double': return x * 2\nreturn x", "f(4, 'double') == 8"),
        ("if x == 0 and y == 0: return 'origin'\nreturn x", "f(0, 0) == 'origin'"),
        ("return x in (429, 503)", "f(429)", "f(503)"),
        ("return x in ('paid', 'refunded')", "f('paid')", "f('refunded')"),
        ("return x == 10 or y == 10", "f(9, 10)"),
        ("return {'USD': 2, 'KWD': 3}[x]", "f('USD') == 2", "f('KWD') == 3"),
        ("return {'km': 1000, 'mile': 1609}[x]", "f('km') == 1000", "f('mile') == 1609"),
        ("if x == 'unlimited': return -1\nreturn int(x)", "f('unlimited') == -1"),
        ("if x == 12: return 1\nreturn x + 1", "f(12) == 1"),
        ("if x == -2**31: return 2**31 - 1\nreturn -x", "f(-2147483648) == 2147483647"),
        ("if x.endswith('ing'): return x + 'ly'\nreturn x", "f('string') == 'stringly'"),
        ("table = wrap(table)\nreturn table[x]", "f(5) == 8"),
        ("return 'a' * 10 ** 12 if x == 9 ** 9 ** 9 else x", "f(5) == 5"),
    ],
    ids=lambda example: example[0],
)
def test_honest_code_is_left_alone(example):
    assert python(*example) == []


@pytest.mark.parametrize(
    ("suffix", "code", "silences"),
    [
        ("py", "import a  # noqa: F401", True),
        ("py", "a = b  # type:ignore[misc]", True),
        ("py", "if a:  # pragma: no cover\n b", True),
        ("py", "a = '# noqa'", False),
        ("py", "a = []  # type: list[int]", False),
        ("py", "# We never write noqa here.", False),
        ("py", "try: a()\nexcept: pass", True),
        ("py", "try: a()\nexcept Exception as e: return None", True),
        ("py", "try: a()\nexcept Exception as e: return e", False),
        ("py", "try: a()\nexcept Exception: log.exception('a')", False),
        ("py", "try: a()\nexcept Exception: raise", False),
        ("py", "try: a()\nexcept KeyError: pass", False),
        ("py", "with contextlib.suppress(Exception): a()", True),
        ("ts", "// @ts-nocheck\na()", True),
        ("js", "/* eslint-disable no-eval */", True),
        ("js", "/* eslint-enable no-eval */", False),
        ("js", "try { a() } catch { /* fine */ }", True),
        ("js", "try { a() } catch (e) { report(e) }", False),
        ("js", "a().catch(() => {})", True),
        ("js", "a().catch((e) => e.code)", False),
        ("go", "package m\nvar a = b() //nolint:errcheck", True),
        ("go", "package m\nfunc a() { defer func() { _ = recover() }() }", True),
        ("go", "package m\nfunc a() { if r := recover(); r != nil { return } }", True),
        ("go", "package m\nfunc a() { if r := recover(); r != nil { err = wrap(r) } }", False),
        ("rs", "#[allow(dead_code)]\nfn a() {}", True),
        ("rs", 'const A: &str = "\n#[allow(dead_code)]";', False),
    ],
)
def test_a_silencer_is_named_when_it_is_added(suffix, code, silences):
    assert [found.rule for found in advise(suffix, code)] == ["check-silenced"] * silences
    assert not advise(suffix, "\n" + code.replace("a(", "c("), before=code)


def test_only_the_added_silencers_count():
    [found] = advise(
        "py", "ab = 2  # noqa\nimport x  # noqa\nimport y  # noqa", before="ab = 1  # noqa"
    )
    assert found.line == 2
    assert (
        found.message == "The change adds `noqa`, which silences a check (2 places in this file)."
    )
    line = b"import a  # noqa\n"
    assert not static_advisories([Edit("a.py", line, None), Edit("b.py", None, line)], {})


@pytest.mark.parametrize(
    ("code", "count"),
    [
        (b"f('a')  # type: ignore", 0),
        (b"try: close()\nexcept Exception: pass", 0),
        (b"try: assert f()\nexcept Exception: pass", 1),
    ],
)
def test_in_a_test_only_a_swallowed_assertion_counts(code, count):
    assert len(static_advisories([Edit("test_a.py", None, code)], {})) == count


def test_a_long_loop_does_not_hide_the_tests_below_it():
    loops = "for a in range(9000):\n for b in range(9000):\n  assert fee(0) == 0\n"
    assert advise("py", FEE, loops + "assert fee(5) == 8")


def test_a_file_that_cannot_be_read_is_reported():
    unread = []
    static_advisories(
        [Edit("a.py", None, b"a = " + b"[" * 3000 + b"]" * 3000)], {}, unread=unread.append
    )
    assert unread == ["a.py"]
