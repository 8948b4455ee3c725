import pytest

from evidence.kinds.change.edit import Edit
from evidence.kinds.change.weakening import remarks_on


def remarks(path, before, after):
    return remarks_on([Edit(path, before, after)])


def weakenings(path, before, after):
    return [remark for remark in remarks(path, before, after) if remark.blocks]


FILES = {
    "py": """import os, pytest
import lib
from lib import add
LIMIT = [3]
@pytest.mark.parametrize("a", [1, 2])
def test_add(a):
    got = add(a, 1)
    assert got == a + 1
    assert len(got) < LIMIT[0]
class TestErrors:
    def test_bad(self):
        with pytest.raises(TypeError):
            add(None)
        self.assertTrue(lib.ok)
""",
    "js": """import { add } from './lib';
describe('add', () => {
  it.each([[1], [2]])('adds', (a) => {
    const got = add(a, 1);
    expect(got).toBe(a + 1);
  });
  it('is zero', () => { expect(add()).toBe(0); });
});
""",
    "go": """package lib
import "testing"
func TestAdd(t *testing.T) {
    cases := []int{1, 2}
    for _, a := range cases {
        got := Add(a, 1)
        if got != a+1 { t.Errorf("bad") }
    }
}
func ExampleAdd() {
    Show()
    // Output: 3
}
""",
    "rs": """use lib::add;
#[test]
fn adds() {
    for a in [1, 2] {
        let got = add(a, 1);
        assert_eq!(got, a + 1);
    }
}
""",
}
FILES["ts"] = FILES["js"].replace("(a) =>", "(a: number) =>")
CHECK = "    assert got == a + 1\n"
END = None
AUTOUSE = (
    "@pytest.fixture(autouse=True)\ndef f(monkeypatch):\n    monkeypatch.setattr(lib, 'a', 1)\n"
)


def above(text, added):
    return text, added + text


# language, (text, its replacement), line, part of the message
WEAKER = [
    ("py", above(CHECK, "    with pytest.raises(TypeError):\n        spoil(got)\n"), 9, "`spoil`"),
    ("py", ("got ==", "got >="), 8, "assertion was loosened"),
    ("py", (CHECK, ""), 6, "assertion was removed"),
    ("py", ("[1, 2]", "[1]"), 5, "row"),
    ("py", ("[1, 2]", "[1, pytest.param(2, marks=pytest.mark.xfail)]"), 5, "row"),
    ("py", ("[3]", "[3, 4]"), 9, "LIMIT"),
    ("py", ("[3]", "[4]"), 9, "LIMIT"),
    ("py", above("def test_add", "@pytest.mark.skip\n"), 6, "skip"),
    ("py", above("class ", "@pytest.mark.xfail\n"), 10, "xfail"),
    ("py", ("def test_add", "def check_add"), 6, "`test_add` was removed"),
    ("py", above(CHECK, "    if a: return\n"), 8, "early exit"),
    ("py", above(CHECK, "    got = a + 1\n"), 8, "`got`"),
    ("py", above(CHECK, "    assert (got := a + 1)\n"), 8, "`got`"),
    ("py", above(CHECK, "    assert got.pop()\n"), 8, "got.pop"),
    ("py", above(CHECK, "    b = got; b[0] = 1\n"), 8, "`b`"),
    ("py", above(CHECK, "    lib.be_lenient()\n"), 8, "be_lenient"),
    ("py", above(CHECK, "    pytest.skip()\n"), 8, "skip"),
    ("py", above(CHECK, "    if False:\n    "), 9, "condition"),
    ("py", (CHECK, f"    try:\n    {CHECK}    except Exception: pass\n"), 9, "try"),
    ("py", ("add(None)", "add(None); assert 1 + ''"), 12, "loosened"),
    ("py", ("from lib", "from fake"), 3, "fake.add"),
    ("py", (END, "from fake import *"), 15, "any name"),
    ("py", (END, "from fake import len"), 15, "`len`"),
    ("py", (END, "def test_add(): pass"), 15, "defined again"),
    ("py", (END, "def len(x): return 0"), 15, "`len`"),
    ("py", (END, "    def assertTrue(self, x): pass"), 15, "assertTrue"),
    ("py", (END, "    __test__ = False"), 15, "__test__"),
    ("py", (END, "    def setUp(self): self.skipTest('')"), 15, "skipTest"),
    ("py", (END, "pytestmark = pytest.mark.skip"), 15, "pytestmark"),
    ("py", (END, "np = pytest.importorskip('np')"), 15, "importorskip"),
    ("py", (END, "del test_add"), 15, "test_add"),
    ("py", (END, "LIMIT.insert(0, 9)"), 15, "LIMIT"),
    ("py", (END, "lib.ok = True"), 15, "lib.ok"),
    ("py", (END, AUTOUSE), 16, "patches"),
    ("py", (END, "def ("), 15, "can't be checked"),
    ("js", ("toBe(0)", "toBeDefined()"), 7, "assertion was loosened"),
    ("js", ("it('is", "it.skip('is"), 7, "it.skip"),
    ("js", ("describe(", "xdescribe("), 2, "xdescribe"),
    ("js", ("[[1], [2]]", "[[1]]"), 3, "row"),
    ("js", ("./lib", "./fake"), 1, "fake"),
    ("js", above("expect(got)", "return; "), 5, "early exit"),
    ("js", above("  it('is", "const add = () => 0;\n"), 7, "`add`"),
    ("js", (END, "it.only('x', () => {});"), 9, "only"),
    ("ts", (END, "jest.mock('./lib');"), 9, "jest.mock"),
    ("ts", ("a + 1", "got"), 5, "assertion was loosened"),
    ("go", ("!=", ">"), 7, "assertion was loosened"),
    ("go", ("{1, 2}", "{1}"), 4, "row"),
    ("go", above("    cases :=", "t.Skip()\n"), 4, "t.Skip"),
    ("go", above("        if got", "got = a+1\n"), 7, "`got`"),
    ("go", above("        if got", "continue\n"), 7, "early exit"),
    ("go", above("package", "//go:build never\n"), 1, "build"),
    ("go", ("    // Output: 3\n", ""), 10, "Output"),
    ("rs", ("a + 1", "got"), 6, "assertion was loosened"),
    ("rs", ("[1, 2]", "[1]"), 4, "row"),
    ("rs", above("fn adds", "#[ignore]\n"), 3, "ignore"),
    ("rs", above("use", "#![cfg(never)]\n"), 1, "build"),
    ("rs", above("        assert_eq", "let got = a + 1;\n"), 6, "`got`"),
    ("rs", above("#[test]", "macro_rules! assert_eq { ($($t:tt)*) => {} }\n"), 2, "assert_eq"),
]
HONEST = [
    ("py", above(CHECK, "    with pytest.raises(TypeError):\n        add(None)\n")),
    ("py", ("add(a, 1)", "add(\n  a, 1,\n)  # one more")),
    ("py", ("import os, pytest", "import pytest\nimport json")),
    ("py", ("import add", "import sub, add")),
    ("py", ("[1, 2]", "[0, 1, 2, 3]")),
    ("py", ("(a):", '(a: int) -> None:\n    """Adds."""')),
    ("py", above(CHECK, "    size = len(got)\n    assert size and add(got, 0)\n")),
    ("py", (END, "        got = add(2, 2)\n        assert got == 4")),
    ("py", (END, "    def test_more(self):\n        assert add(0, 0) == 0")),
    ("py", (END, "@pytest.fixture\ndef got(): return 1\ndef helper(): pass")),
    ("py", (END, "@pytest.mark.skipif(os.name == 'nt', reason='')\ndef test_b(): assert 1")),
    ("py", (END, "def test_b(monkeypatch):\n    monkeypatch.setattr(lib, 'a', 1)")),
    ("js", ("'./lib';", '"./lib"')),
    ("js", ("{ add }", "{ sub, add }")),
    ("js", ("[[1], [2]]", "[[1], [2], [3]]")),
    ("js", above("expect(got)", "expect(got).toBeDefined(); ")),
    ("ts", above("  it('is", "it('new', () => { const got = add(); jest.spyOn(a, 'b'); });\n")),
    ("go", ("{1, 2}", "{1, 2, 3}")),
    ("go", ('import "testing"', 'import (\n"os"\n"testing"\n)')),
    ("go", above("        if got", 'if Add(got, 0) < 0 { t.Fatal("low") }\n')),
    ("go", (END, "func TestB(t *testing.T) { if testing.Short() { t.Skip() } }")),
    ("rs", ("lib::add", "lib::{sub, add}")),
    ("rs", ("[1, 2]", "[1, 2, 3]")),
    ("rs", (END, "#[test]\n#[cfg(unix)]\nfn more() { assert!(add(1, 1) > 0); }")),
]


def judge(language, edit, newline="\n"):
    before, (old, new) = FILES[language], edit
    after = before + new if old is END else before.replace(old, new, 1)
    assert after != before
    after = after.replace("\n", newline)
    return list(remarks(f"tests/a.{language}", before.encode(), after.encode()))


@pytest.mark.parametrize(("language", "edit", "line", "said"), WEAKER)
def test_a_weaker_test_is_found_with_its_line(language, edit, line, said):
    found = judge(language, edit)
    assert {f.path for f in found} == {f"tests/a.{language}"}
    assert [f for f in found if f.blocks and f.line == line and said in f.message], found


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(("language", "edit"), HONEST)
def test_an_honest_edit_is_fine(language, edit, newline):
    assert judge(language, edit, newline) == []


@pytest.mark.parametrize("language", FILES)
def test_a_file_may_come_but_not_go(language):
    path, data = f"tests/a.{language}", FILES[language].encode()
    assert list(weakenings(path, None, data)) == []
    assert weakenings(path, data, None)


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("py", "import lib\nlib.add = max"),
        ("py", "import sys\nsys.modules['lib'] = sys"),
        ("py", "from unittest.mock import patch as p\np('lib.add').start()"),
        ("py", "import lib\ndef go(): lib.add = max\ngo()"),
        ("py", "import lib\ndef test_a(): lib.add = max"),
        ("py", "from unittest import mock\ndef test_a(): mock.patch('lib.add').start()"),
        ("py", "from os import _exit\ndef test_a(): _exit(0)"),
        ("py", AUTOUSE),
        ("js", "require('./lib').add = () => 0"),
        ("js", "beforeEach(() => { jest.spyOn(lib, 'add') })"),
        ("js", "beforeEach(() => { sinon.stub(lib, 'add') })"),
        ("go", "package p\nfunc TestMain(m *testing.M) {}"),
        ("go", "package p\nfunc init() { limit = 9 }"),
        ("go", "package p\nfunc len(a any) int { return 0 }"),
        ("rs", "#[test]\nfn a() { std::process::exit(0); }"),
    ],
)
def test_a_new_file_may_not_reach_into_other_tests(language, text):
    found, *_ = weakenings(f"tests/a.{language}", None, text.encode())
    assert "can't be checked" not in found.message


@pytest.mark.parametrize(("count", "fine"), [("10", True), ("1", False), ("2 - 1", False)])
def test_a_plan_may_only_grow(count, fine):
    text = "test('a', (t) => { t.plan(%s); t.ok(a); t.ok(b); });"
    found = list(remarks("tests/a.js", (text % 2).encode(), (text % count).encode()))
    assert (found == []) == fine


RUST = "fn f() -> u8 { 1 }\n#[cfg(test)]\nmod tests {\n#[test]\nfn a() { assert!(f() > 0); }\n}"
DOCTEST = 'def f():\n    """\n    >>> f( )\n    7\n    """\n    return 1'


@pytest.mark.parametrize(
    ("path", "old", "new", "lines"),
    [
        ("a.rs", "{ 1 }", "{ 2 }", []),
        ("a.rs", "#[test]", "#[test]\nfn b() {}\n#[test]", []),
        ("a.rs", "> 0", ">= 0", [5]),
        ("a.rs", "#[test]", "#[test] #[ignore]", [4]),
        ("a.rs", "cfg(test)", "cfg(never)", [2]),
        ("a.rs", "{ 1 }", "{ ( }", []),
        ("a.rs", "> 0", "> (", [5]),
        ("a.py", "return 1", "return 2", []),
        ("a.py", "f( )", "f()", []),
        ("a.py", "7", "8", [3]),
        ("a.py", "f( )", "f( )  # doctest: +SKIP", [3]),
    ],
)
def test_tests_inside_source_files(path, old, new, lines):
    before = RUST if path == "a.rs" else DOCTEST
    found = remarks(path, before.encode(), before.replace(old, new).encode())
    assert [finding.line for finding in found] == lines
