"""The table, row by row. The ranking is given, so that each row is reached whatever the weights."""

from types import SimpleNamespace

import pytest

from evidence.kinds.locate.selectors import SelectorFailed
from evidence.kinds.locate.suggest import suggest
from evidence.model.patterns import literal, matcher, valid_patterns

STATEFUL = "function Menu() {\n  const [isMenuOpen, setMenuOpen] = useState(false);\n}\n"


def ranked(confidence, first="a.py", text="", scale=1):
    paths = [first, *(f"{name}.py" for name in "bcdef")]
    files = [
        SimpleNamespace(
            path=path, score=(9 - n) * scale, anchor=f"A{n}", symbol=f"{path}::f", line=1, why=()
        )
        for n, path in enumerate(paths)
    ]
    ranking = SimpleNamespace(files=files, confidence=confidence)
    return SimpleNamespace(rank=lambda _: ranking, text=lambda _: text, intents={"A1": "가입"})


def ask(index, answer="b.py", request="change it", **options):
    calls = []

    def selector(question):
        calls.append(question)
        if isinstance(answer, Exception):
            raise answer
        return answer

    return suggest(index, request, selector=selector, **options), calls


@pytest.mark.parametrize(
    ("confidence", "ai", "count"),
    [
        ("high", False, 0),
        ("high", True, 0),
        ("medium", False, 0),
        ("medium", True, 1),
        ("low", False, 1),
        ("low", True, 1),
    ],
)
def test_each_row(confidence, ai, count):
    found, calls = ask(ranked(confidence), ai=ai)
    assert len(calls) == count
    expected = [("a.py", "A0", "not-asked"), ("b.py", "A1", "overrode")][count]
    assert (found.target_file, found.target_anchor, found.selector.status) == expected
    assert (found.scope, found.candidates[0].path) == (found.target_file, "a.py")
    assert suggest(ranked(confidence), "x", ai=ai).selector.status == "not-configured"


@pytest.mark.parametrize(
    ("confidence", "path", "text", "wanted", "count"),
    [
        ("medium", "Menu.tsx", STATEFUL, "keep the menu open after a click", 0),
        ("medium", "Menu.tsx", STATEFUL, "The button stays Disabled", 0),
        ("medium", "Menu.tsx", STATEFUL, "버튼 상태를 유지", 0),
        ("medium", "Cart.vue", "const items = ref<Item[]>([])", "clear the items", 0),
        ("medium", "Old.jsx", "this.setState({a: 1})", "reset the state", 0),
        ("medium", "Menu.tsx", STATEFUL, "reword the menu's privacy statement", 1),
        ("medium", "Menu.tsx", "const Menu = () => null", "reset the state", 1),
        ("medium", "Menu.tsx", "// const [a, b] = useState(0)", "reset the state", 1),
        ("medium", "menu.py", STATEFUL, "reset the state", 1),
        ("low", "Menu.tsx", STATEFUL, "reset the state", 1),
    ],
)
def test_the_exception_for_ui_state(confidence, path, text, wanted, count):
    assert len(ask(ranked(confidence, path, text), request=wanted, ai=True)[1]) == count


@pytest.mark.parametrize(
    ("answer", "status"),
    [
        (" \n", "no-answer"),
        ('{"target_file": null}', "no-answer"),
        ("f.py", "outside-candidates"),
        ("../b.py", "outside-candidates"),
        ("Anything but b.py", "outside-candidates"),
        (SelectorFailed("down"), "error"),
    ],
)
def test_a_useless_answer_leaves_the_pick_and_says_so(answer, status):
    found, calls = ask(ranked("low"), answer)
    assert (found.target_file, found.selector.status, len(calls)) == ("a.py", status, 1)
    assert "The deterministic pick stands" in found.selector.message


@pytest.mark.parametrize(
    "answer",
    ["./b.py\r\n", "`b.py`", '```json\n{"target_file": "b.py"}\n```', "<think>a.py?</think>b.py"],
)
def test_answers_as_models_write_them(answer):
    assert ask(ranked("low"), answer)[0].target_file == "b.py"


def test_the_digest_follows_the_question_alone():
    [plain], [rescored] = ask(ranked("low"))[1], ask(ranked("low", scale=2), top=1)[1]
    [reworded], [moved] = ask(ranked("low"), request="other")[1], ask(ranked("low", "z.py"))[1]
    assert plain.digest == rescored.digest
    assert len({plain.digest, reworded.digest, moved.digest}) == 3
    assert "- b.py (f: 가입)" in plain.prompt


@pytest.mark.parametrize("path", ["p/[id].js", "a*.py", "a?.py", "{a,b}.py", "!a.py", "a\\b.py"])
def test_a_scope_admits_its_file_and_no_neighbour(path):
    scope = (literal(path),)
    valid_patterns(None, SimpleNamespace(name="scope"), scope)
    assert list(filter(matcher(scope), [path, "p/i.js", "ab.py", "a.py", "a/b.py"])) == [path]
