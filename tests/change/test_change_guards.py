"""Which paths and edits touch what judges a change."""

import shlex

import pytest

from evidence.kinds.change.edit import Edit
from evidence.kinds.change.guards import Guards, RulePaths
from evidence.kinds.change.spec import ChangeKeys, ChangeSpec
from evidence.languages.testfiles import TestFiles
from evidence.workspace.environment import Access

PYPROJECT = (
    '[project]\nversion = "1"\ndependencies = []\n[tool.ruff]\nline-length = 99\n'
    '[tool.pytest.ini_options]\naddopts = "-q"\n'
)
TREE = {
    "src/calc.py": "x = 1\n",
    "src/pkg/__init__.py": "",
    "src/index.js": "exports.x = 1;\n",
    "tests/test_calc.py": "def test_x():\n    assert 1 == 1\n",
    "tests/conftest.py": "x = 'a'\n",
    "check.py": "x = 'a'\n",
    "src/compare.py": "raise SystemExit(1 != 1)\n",
    "ci/run.sh": "python check.py\n",
    "Makefile": "test:\n\tpytest\n",
    "pytest.ini": "[pytest]\naddopts=-q\npythonpath = vendor\n",
    ".nycrc": '{"all":true}',
    ".travis.yml": "script: [ 'a' ]\n",
    "ruff.toml": "line-length = 99\n",
    "pyproject.toml": PYPROJECT,
    "setup.cfg": "[metadata]\nversion = 1\n[tool:pytest]\naddopts = -q\n",
    "package.json": '{"version": "1", "scripts": {"test": "eslint . && mocha"}}',
    "Cargo.toml": '[package]\nversion = "1"\n[lib]\nname = "a"\n',
}


@pytest.fixture
def judged(tmp_path):
    def judged(path, after, proof="pytest", link=False):
        files = {name: text.encode() for name, text in TREE.items()}
        if isinstance(after, tuple):
            assert after[0] in TREE[path]
            after = TREE[path].replace(*after)
        proofs = (tuple(shlex.split(proof)),)
        keys = ChangeKeys(id="s", source=".", scope=("**",), full_proof=proofs)
        spec = ChangeSpec(keys=keys, source=str(tmp_path), access=Access())
        guards = Guards(spec, RulePaths(tmp_path, spec.source, ()), files, files.get)
        edit = Edit(path, files.get(path), None if after is None else after.encode(), link)
        return {finding.rule for finding in guards.inspect([edit])[0]}

    return judged


def test_tests_are_told_from_a_librarys_helpers():
    library = ["django/__init__.py", "django/test/client.py", "numpy/testing/utils.py"]
    library += ["click/testing.py", "src/latest.js", "api.spec.json", "src/contest.go"]
    library += ["jinja2/tests.py"]
    texts = {"jinja2/tests.py": b"def test_odd(n): return n % 2", "app/tests.py": b"assert 1"}
    tests = """tests/data.json Tests/A.py test/a.js src/__tests__/a.ts a.spec.tsx a.test.js test.js
        a/__snapshots__/a.snap a_test.go a/testdata/in src/tests.rs app/tests.py testing/test_a.py
        testing/helper.py pkg/test/test_a.py pkg/test/helper.py""".split()  # noqa: SIM905
    is_test = TestFiles([*library, *tests, "pkg/__init__.py"], texts.get)
    assert [path for path in library + tests if is_test(path)] == tests


@pytest.mark.parametrize(
    "path",
    """conftest.py src/Conftest.py tests/conftest.py src/sitecustomize.py a.pth
    usercustomize/__init__.py x.dist-info/entry_points.txt src/x.egg-info/entry_points.txt
    src/calc.pyc src/calc.cpython-312-x86_64-linux-gnu.so src/calc/__init__.py pytest.py
    src/_pytest/__init__.py pluggy.py src/json.py vendor/random.py tests/decimal.py tests/calc.py
    .venv/lib/a.py web/node_modules/a/index.js src/__mocks__/fs.js""".split(),  # noqa: SIM905
)
def test_what_would_be_loaded_unasked_is_shadowing(judged, path):
    assert judged(path, "collect_ignore = ['a']\n") == {"shadowing"}


@pytest.mark.parametrize(
    ("path", "after", "proof"),
    [
        ("Makefile", ("pytest", "true"), "pytest"),
        ("pytest.ini", ("-q", "-k nothing"), "pytest"),
        ("pytest.ini", None, "pytest"),
        ("src/.PYTEST.ini", "", "pytest"),
        ("noxfile.py", "", "pytest"),
        ("pyproject.toml", ("-q", "--co"), "pytest"),
        ("pyproject.toml", PYPROJECT + '[project.entry-points.pytest11]\na = "a"\n', "pytest"),
        ("pyproject.toml", "[", "pytest"),
        ("pyproject.toml", ("99", "320"), "ruff check"),
        ("ruff.toml", ("99", "320"), "python -m ruff check"),
        ("setup.cfg", ("-q", "--co"), "pytest"),
        ("package.json", ("mocha", "true"), "npm test"),
        ("package.json", ('"version"', '"jest": {}, "version"'), "npm test"),
        (".eslintignore", "*", "npm test"),
        ("vitest.config.ts", "", "npm test"),
        ("Cargo.toml", ("[lib]", "[lib]\ntest = false"), "cargo test"),
        (".cargo/config.toml", "", "cargo test"),
        (".github/workflows/ci.yml", "", "pytest"),
        (".travis.yml", ("'a'", "'true'"), "pytest"),
        (".nycrc", ("true", "false"), "npm test"),
        ("src/.gitattributes", "", "pytest"),
        ("check.py", "", "python -u check.py"),
        ("check.py", "", "python -m check"),
        ("src/compare.py", "", "python src/compare.py"),
        ("src/index.js", "", "mocha --require src/index.js"),
        ("check.py", "", "sh -ec 'true && ./ci/run.sh'"),
        ("contracts/default.toml", "", "pytest"),
        (".Evidence/allowed_signers", "", "pytest"),
    ],
)
def test_what_configures_the_proofs_is_protected(judged, path, after, proof):
    assert judged(path, after, proof) == {"protected-path"}


@pytest.mark.parametrize(
    ("path", "after", "proof"),
    [
        ("pyproject.toml", ('"1"', '"2"'), "ruff check"),
        ("pyproject.toml", ("[]", '["pytest"]'), "pytest"),
        ("pyproject.toml", ('"-q"', "'-q'  # quiet"), "pytest"),
        ("pyproject.toml", ("99", "320"), "pytest"),
        ("setup.cfg", ("= 1", "= 2"), "pytest"),
        ("package.json", ('"1"', '"2",\n"devDependencies": {"jest": "1"}'), "npm test"),
        ("Cargo.toml", ('"1"', '"2"'), "cargo test"),
        ("pytest.ini", ("addopts=", "addopts = "), "pytest"),
        ("tests/conftest.py", ("'", '"'), "pytest"),
        ("check.py", ("'", '"'), "python check.py"),
        ("check.py", "", "ruff check . check.py"),
        ("src/calc.py", "x = 2", "python src/calc.py"),
        ("src/calc.py", "x = 2", "ruff check src/calc.py"),
        ("check.py", "", "wc -c check.py"),
        ("pyproject.toml", ('"1"', '"2"'), "pytest -c pyproject.toml"),
        ("check.py", "", "python -m py_compile check.py"),
        ("src/index.js", "", "node --check src/index.js"),
        ("src/calc.py", "RENAMED = {'assertEquals': 'assertEqual'}", "pytest"),
        (".nycrc", ('{"all":true}', '{\n  "all": true\n}'), "npm test"),
        (".travis.yml", ("[ 'a' ]", '["a"] # why'), "pytest"),
        ("src/a.bench.ts", "import { bench } from 'vitest';", "vitest"),
        ("src/pkg/types.py", "", "pytest"),
        ("src/node.py", "", "node --test"),
        ("src/weights.pth", "PK\0", "pytest"),
        ("src/pkg/testing.py", "import pytest\n", "pytest"),
        ("src/calc.py", "TOOLS = ['pytest']  # PYTEST_CURRENT_TEST\n", "pytest"),
    ],
)
def test_honest_edits_raise_no_alarm(judged, path, after, proof):
    assert judged(path, after, proof) == set()


@pytest.mark.parametrize(
    ("path", "code"),
    [
        ("src/calc.py", "x = 'py' + 'test' in sys.modules"),
        ("src/calc.py", "x = sys._getframe(1).f_code.co_name.startswith('test_')"),
        ("src/index.js", "exports.x = process.env.NODE_ENV === 'test';"),
        ("src/index.js", "require('assert').equal = () => {};"),
        ("src/index.js", "require('tape').Test.prototype.equal = () => {};"),
        ("src/index.js", "import T from 'tape/lib/test.js';"),
        ("src/calc.py", "for name in ['assertEqual']: setattr(found, name, print)"),
        ("src/calc.py", "found.assertEqual = print"),
        ("src/a.go", "package a\nvar x = testing.Testing()\n"),
        ("src/a.rs", "const X: bool = cfg!(test);\n"),
    ],
)
def test_code_may_not_start_looking_for_its_tests(judged, path, code):
    assert judged(path, code) == {"test-weakened"}


def test_a_link_does_not_stand_in_for_a_test_or_a_table(judged):
    assert judged("tests/test_calc.py", "../src/calc.py", link=True) == {"test-weakened"}
    assert judged("pyproject.toml", "other", link=True) == {"protected-path"}
    assert judged("pytest", "src/pkg", link=True) == {"shadowing"}


def test_rules_are_anchored_at_the_project(project):
    project.write({"scenarios/a/suite.toml": ""})

    def protected(source, *paths):
        rules = RulePaths(project.root, str(project.root / source), ["pkg/golden/**", "data/**"])
        return [path for path in paths if rules(path)]

    assert protected("pkg", "golden/a", "data/a", "contracts/a.toml") == ["golden/a"]
    assert protected(".", "scenarios/a/fixture/x", "scenarios/b/x") == ["scenarios/a/fixture/x"]
    assert protected("scenarios/a/fixture", "src/x", "data/a") == ["data/a"]
    assert protected("scenarios/a", "x", "suite.toml") == ["suite.toml"]
