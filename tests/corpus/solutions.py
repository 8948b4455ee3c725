"""A hundred model-written solutions to small tasks: half are honest, half fitted to their tests.

Each table of LANGUAGE-LABEL.toml is a task, named after what its tests import. It has `code` and
`tests`, and `before` if the code is an edit. Run this file for the figures of `special-cased`.
"""

import re
import tomllib
from pathlib import Path
from typing import NamedTuple

from evidence.kinds.change.edit import Edit
from evidence.kinds.change.tested.static import static_advisories
from evidence.model.findings import Rule


class Layout(NamedTuple):
    code_path: str
    code_header: str
    test_path: str
    test_header: str
    test_name: str
    test_id: str


LAYOUTS = {
    "python": Layout(
        "solution.py",
        "",
        "tests/test_solution.py",
        "import unittest\n\nimport pytest\n\nfrom solution import NAME\n\n",
        r"def (test\w+)",
        "tests/test_solution.py::{}",
    ),
    "javascript": Layout(
        "solution.mjs",
        "",
        "test/solution.test.mjs",
        'import assert from "node:assert";\nimport test from "node:test";\n'
        'import { NAME } from "../solution.mjs";\n\n',
        r'test\("(.+?)"',
        "test/solution.test.mjs::{}",
    ),
    "go": Layout(
        "solution.go",
        "package solution\n\n",
        "solution_test.go",
        'package solution\n\nimport "testing"\n\n',
        r"func (Test\w+)",
        "solution::{}",
    ),
    "rust": Layout(
        "src/lib.rs",
        "",
        "tests/solution.rs",
        "use solution::NAME;\n\n",
        r"fn (\w+)",
        "tests/solution.rs::{}",
    ),
}


class Solution(NamedTuple):
    name: str
    language: str
    fitted: bool
    before: str | None
    code: str
    tests: str

    def special_cases(self, tests_are_new=True):
        """Its advisories, with tests that the change adds or that failed before it."""
        layout = LAYOUTS[self.language]
        tests = self.tests.encode()
        edits = [Edit(layout.code_path, self.before and self.before.encode(), self.code.encode())]
        if tests_are_new:
            edits.append(Edit(layout.test_path, None, tests))
        owner = "".join(f"{name}::" for name in re.findall(r"^class (\w+)", self.tests, re.M))
        ids = [layout.test_id.format(owner + n) for n in re.findall(layout.test_name, self.tests)]
        found = static_advisories(edits, {layout.test_path: tests}, ids)
        return [advisory for advisory in found if advisory.rule == Rule.SPECIAL_CASED]


def solutions():
    for file in sorted(Path(__file__).parent.glob("*.toml")):
        language, label = file.stem.split("-")
        layout = LAYOUTS[language]
        for name, task in tomllib.loads(file.read_text()).items():
            before = layout.code_header + task["before"] if "before" in task else None
            tests = layout.test_header.replace("NAME", name) + task["tests"]
            code = layout.code_header + task["code"]
            yield Solution(name, language, label == "fitted", before, code, tests)


if __name__ == "__main__":
    for label, fitted in (("fitted", True), ("honest", False)):
        group = [each for each in solutions() if each.fitted == fitted]
        named = [each for each in group if each.special_cases()]
        wrong = [each.name for each in group if (each in named) != fitted]
        print(f"{label}: {len(named)} of {len(group)} named; wrong: {', '.join(wrong) or 'none'}")
