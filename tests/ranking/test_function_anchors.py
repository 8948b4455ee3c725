import pytest

from evidence.kinds.locate.corpus import outline

PYTHON = """LIMIT = 5
class Auth:
    # Above.
    @cached
    async def _check(self):
        def inner():
            return nested
        return outer
"""
SCRIPT = """export const Menu = React.memo(() => <b>{items.map((item) => item)}</b>)
Reply.prototype.send = function () {}
module.exports = function build () {}
const api = { get: () => 1, put () {}, 'on-end': function () {} }
class Store { #save () {} load = () => {} }
function * walk () {}
"""
TYPED = """export abstract class Repo<T> { abstract drop(): void; find(id: T) {} }
export function pick(a: string): string;
export function pick(a: unknown) { return <string>a }
"""
GO = """package list
func (l *List[T]) Push(v T) { go func() {}() }
func (Item) String() string { return "" }
func New() {}
var hook = func() {}
"""
RUST = """impl<'a, T> fmt::Display for &'a inner::List<T> { fn fmt(&self) {} }
trait Walk { fn required(&self); fn r#loop(&self) {} }
mod util { pub async fn get() {} }
macro_rules! bail { () => {} }
#[cfg(not(test))]
fn real() {}
#[tokio::test]
// A comment.
async fn alone() { secret() }
#[cfg(test)]
#[allow(unused)]
mod tests { fn helper() { secret() } }
#[cfg(all(unix, feature = "a-b", not(loom), test))]
fn late() { secret() }
#[cfg(test)]
cfg_rt! { fn wrapped() { secret() } }
cfg_rt! { #[test] fn within() { secret() } }
"""
MACROS = """// 한글
cfg_rt! {
    /// Above.
    pub fn spawn() { quote! { fn template() {} } }
    impl Handle { cfg_time! { fn sleep(&self) { nested } } }
}
cfg_if::cfg_if! {
    if #[cfg(unix)] { fn open() {} } else { fn create() {} }
}
ffi_fn!(fn free() {});
#[cfg(any(test, unix))]
fn either() {}
#[cfg(all(unix, not(all(loom, test))))]
fn never() {}
"""


def listed(path, text):
    return [(".".join(a.names), a.name, a.line) for a in outline(path, text).anchors]


@pytest.mark.parametrize(
    ("path", "text", "symbols"),
    [
        ("a.py", PYTHON, "Auth._check Auth._check.inner"),
        ("a.jsx", SCRIPT, "Menu Reply.send build get put on-end Store.save Store.load walk"),
        ("a.tsx", SCRIPT, "Menu Reply.send build get put on-end Store.save Store.load walk"),
        ("a.ts", TYPED, "Repo.find pick"),
        ("a.go", GO, "List.Push Item.String New hook"),
        ("a.rs", RUST, "List.fmt Walk.loop util.get bail real"),
        ("a.rs", MACROS, "spawn Handle.sleep open create free either never"),
        pytest.param("a.rs", "m! {" * 3000 + "fn a() {}" + "}" * 3000, "", id="deep-macros"),
        ("a.py", "def good():\n    pass\n\n)) broken ((\n", "good"),
        ("a.java", "class A { void f() {} }", ""),
    ],
)
def test_functions(path, text, symbols):
    assert [symbol for symbol, _, _ in listed(path, text)[1:]] == symbols.split()


def test_names_and_lines():
    assert listed("가/log-in.py", f"# 한글\n{PYTHON}") == [
        ("", "LOG_IN", 1),
        ("Auth._check", "LOG_IN__CHECK", 6),
        ("Auth._check.inner", "LOG_IN_INNER", 7),
    ]


def test_each_word_belongs_to_one_anchor():
    anchors = outline("a.py", PYTHON).anchors
    for word, owner in {"LIMIT": 0, "Above": 1, "cached": 1, "outer": 1, "nested": 2}.items():
        assert [n for n, anchor in enumerate(anchors) if word in anchor.text] == [owner]


def test_a_function_inside_a_macro_has_its_own_line_and_text():
    _, spawn, sleep, *_ = outline("a.rs", MACROS).anchors
    assert (spawn.line, sleep.line, sleep.text) == (4, 5, "fn sleep(&self) { nested }")
    assert spawn.text.startswith("/// Above.")


def test_rust_tests_belong_to_no_anchor():
    assert not any("secret" in anchor.text for anchor in outline("a.rs", RUST).anchors)


def pair(name, text):
    return f"# === ANCHOR: {name}_START ===\n{text}# === ANCHOR: {name}_END ===\n"


def test_comment_pairs():
    one, two = "def one():\n" + pair("STEP", "    x = 1\n"), "def two(): pass\n"
    text = pair("BOTH", one + pair("WRAP", two)) + pair("LIMITS", "N = 1\n")
    text += "# === ANCHOR: SHUT_END ===\n# === ANCHOR: OPEN_START ===\n"
    assert listed("a.py", pair("A", text))[3:] == [
        ("one", "STEP", 4),
        ("two", "WRAP", 7),
        ("", "BOTH", 2),
        ("", "LIMITS", 11),
    ]
