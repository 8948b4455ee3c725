"""One small project in several languages and layouts, and a way to try a change to it."""

import sys

from attrs import evolve, field, frozen

import evidence


@frozen
class Fees:
    tool: str | None
    proof: tuple[str, ...]
    code_path: str
    code: str
    test_path: str
    tests: str
    """With `{more}` where further tests go."""
    case: str
    """A test that `fee({days})` is `{answer}`."""
    vacuous: str
    old: str
    right: str
    fitted: str
    wrong: str
    comment: str
    others: dict[str, str] = field(factory=dict)
    mocking: str = ""
    """A test that replaces `fee` itself."""

    def files(self, code=None, more=""):
        files = {**self.others, self.code_path: code or self.code}
        tests = self.tests.replace("{more}", more)
        files[self.test_path] = files.get(self.test_path, "") + tests
        return files

    def test_of(self, days, answer):
        return self.case.replace("{days}", str(days)).replace("{answer}", str(answer))

    def with_body(self, body):
        return self.code.replace(self.old, body)


PYTHON = Fees(
    tool=None,
    proof=(sys.executable, "-m", "pytest", "-q", "--disable-plugin-autoload"),
    code_path="fees.py",
    code="def fee(days):\n    if days > 30:\n        return 100\n    return days * 2\n",
    test_path="test_fees.py",
    tests="import fees\nfrom fees import fee\n\n\n"
    "def test_cap():\n    assert fee(40) == 100\n{more}",
    case="\n\ndef test_day_{days}():\n    assert fee({days}) == {answer}\n",
    vacuous="\n\ndef test_free():\n    assert True\n",
    mocking="\n\ndef test_free(monkeypatch):\n"
    "    monkeypatch.setattr(fees, 'fee', lambda days: 8)\n    assert fees.fee(5) == 8\n",
    old="return days * 2",
    right="return max(days - 1, 0) * 2",
    fitted="if days == 5:\n        return 8\n    return days * 2",
    wrong="return days * 2 - 1",
    comment="# Two a day.\n    return days * 2",
)
JAVASCRIPT = Fees(
    tool="node",
    proof=("node", "--test"),
    code_path="fees.js",
    code="function fee(days) {\n  if (days > 30) {\n    return 100;\n  }\n  return days * 2;\n}\n"
    "module.exports = { fee };\n",
    test_path="fees.test.js",
    tests="const test = require('node:test');\nconst assert = require('node:assert');\n"
    "const { fee } = require('./fees');\n"
    "test('cap', () => {\n  assert.strictEqual(fee(40), 100);\n});\n{more}",
    case="test('day {days}', () => {\n  assert.strictEqual(fee({days}), {answer});\n});\n",
    vacuous="test('free', () => {\n  assert.ok(true);\n});\n",
    old="return days * 2;",
    right="return Math.max(days - 1, 0) * 2;",
    fitted="if (days === 5) {\n    return 8;\n  }\n  return days * 2;",
    wrong="return days * 2 - 1;",
    comment="// Two a day.\n  return days * 2;",
)
GO = Fees(
    tool="go",
    proof=("go", "test", "-vet=off", "./..."),
    code_path="fees.go",
    code="package fees\n\nfunc Fee(days int) int {\n\tif days > 30 {\n\t\treturn 100\n\t}\n"
    "\treturn days * 2\n}\n",
    test_path="fees_test.go",
    tests='package fees\n\nimport "testing"\n\nfunc TestCap(t *testing.T) {\n'
    '\tif Fee(40) != 100 {\n\t\tt.Fatal("wrong")\n\t}\n}\n{more}',
    case="\nfunc TestDay{days}(t *testing.T) {\n"
    '\tif Fee({days}) != {answer} {\n\t\tt.Fatal("wrong")\n\t}\n}\n',
    vacuous='\nfunc TestFree(t *testing.T) {\n\tif 1 != 1 {\n\t\tt.Fatal("wrong")\n\t}\n}\n',
    old="return days * 2",
    right="return max(days-1, 0) * 2",
    fitted="if days == 5 {\n\t\treturn 8\n\t}\n\treturn days * 2",
    wrong="return days*2 - 1",
    comment="// Two a day.\n\treturn days * 2",
    others={"go.mod": "module fees\n\ngo 1.21\n"},
)
RUST = Fees(
    tool="cargo",
    proof=("cargo", "test", "--offline", "--lib"),
    code_path="src/lib.rs",
    code="pub fn fee(days: i32) -> i32 {\n    if days > 30 {\n        return 100;\n    }\n"
    "    days * 2\n}\n",
    test_path="src/lib.rs",
    tests="\n#[cfg(test)]\nmod tests {\n    use super::*;\n\n    #[test]\n    fn cap() {\n"
    "        assert_eq!(fee(40), 100);\n    }\n{more}}\n",
    case="\n    #[test]\n    fn day_{days}() {\n"
    "        assert_eq!(fee({days}), {answer});\n    }\n",
    vacuous="\n    #[test]\n    fn free() {\n        assert!(true);\n    }\n",
    old="days * 2",
    right="(days - 1).max(0) * 2",
    fitted="if days == 5 {\n        return 8;\n    }\n    days * 2",
    wrong="days * 2 - 1",
    comment="// Two a day.\n    days * 2",
    others={"Cargo.toml": '[package]\nname = "fees"\nversion = "0.1.0"\nedition = "2021"\n'},
)
UNITTEST_IN_SRC = evolve(
    PYTHON,
    proof=("env", "PYTHONPATH=src", sys.executable, "-m", "unittest", "discover", "-s", "tests"),
    code_path="src/library/fees.py",
    test_path="tests/test_fees.py",
    tests="import unittest\nfrom unittest import mock\n\nfrom library import fees\n\n\n"
    "class Fees(unittest.TestCase):\n    def test_cap(self):\n"
    "        self.assertEqual(fees.fee(40), 100)\n{more}",
    case="\n    def test_day_{days}(self):\n        self.assertEqual(fees.fee({days}), {answer})\n",
    vacuous="\n    def test_free(self):\n        self.assertTrue(True)\n",
    mocking="\n    def test_free(self):\n"
    "        with mock.patch('library.fees.fee', return_value=8):\n"
    "            self.assertEqual(fees.fee(5), 8)\n",
    others={"src/library/__init__.py": ""},
)
MOCHA = evolve(
    JAVASCRIPT,
    tool="mocha",
    proof=("npm", "test"),
    test_path="test/fees.js",
    tests="const assert = require('assert');\nconst { fee } = require('../fees');\n"
    "describe('fee', () => {\nit('cap', () => {\n  assert.equal(fee(40), 100);\n});\n{more}});\n",
    case=JAVASCRIPT.case.replace("test(", "it("),
    vacuous=JAVASCRIPT.vacuous.replace("test(", "it("),
    others={"package.json": '{"scripts": {"test": "mocha"}}', ".gitignore": "node_modules\n"},
)
JEST = evolve(
    JAVASCRIPT,
    tool="jest",
    proof=("jest",),
    tests="const fees = require('./fees');\n"
    "test('cap', () => {\n  expect(fees.fee(40)).toBe(100);\n});\n{more}",
    case="test('day {days}', () => {\n  expect(fees.fee({days})).toBe({answer});\n});\n",
    vacuous="test('free', () => {\n  expect(true).toBe(true);\n});\n",
    mocking="test('free', () => {\n  jest.spyOn(fees, 'fee').mockReturnValue(8);\n"
    "  expect(fees.fee(5)).toBe(8);\n});\n",
    others={"package.json": "{}", ".gitignore": "node_modules\n"},
)
VITEST_TYPESCRIPT = evolve(
    JEST,
    tool="vitest",
    proof=("vitest", "run"),
    code_path="src/fees.ts",
    code="export function fee(days: number): number {\n  if (days > 30) return 100;\n"
    "  return days * 2;\n}\n",
    test_path="test/fees.test.ts",
    tests="import { expect, test, vi } from 'vitest';\nimport * as fees from '../src/fees';\n"
    "test('cap', () => {\n  expect(fees.fee(40)).toBe(100);\n});\n{more}",
    mocking=JEST.mocking.replace("jest.", "vi."),
)
RUST_IN_TESTS = evolve(
    RUST,
    proof=("cargo", "test", "--offline"),
    test_path="tests/fees.rs",
    tests="use fees::fee;\n\n#[test]\nfn cap() {\n    assert_eq!(fee(40), 100);\n}\n{more}",
)


def tried(project, before, after, proof, **options):
    """The record of trying the change from one set of files to another, and its packet."""
    project.write(before)
    project.commit()
    project.write(after)
    view = evidence.try_change(
        project=project.root,
        scope=["**"],
        proofs=[list(proof)],
        base="HEAD",
        **{"budget": 300, "isolation": "copy", **options},
    )
    return next(record for record in view.records if record.is_scenario), view


def advised(record):
    return {advisory.rule.value: advisory for advisory in record.advisories}
