"""Find the edits that touch what judges a change: its rules, tests and their configuration."""

import functools
import os
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from evidence.kinds.change.configuration import Configuration, Invoked, same_meaning
from evidence.kinds.change.edit import Edit
from evidence.kinds.change.shadowing import ShadowCheck, installed_in, why_autoloaded
from evidence.kinds.change.spec import ChangeSpec
from evidence.kinds.change.weakening import inline_weakenings, weakenings
from evidence.languages import language_of
from evidence.languages.testfiles import Reader, TestFiles
from evidence.model.findings import Finding, Rule
from evidence.model.patterns import matcher, outside

_RULES = ("contracts/*.toml", "scenarios/*/suite.toml", ".evidence", ".evidence/**")
_is_tooling = matcher(
    (
        "{doc,docs,examples,bench,benchmarks,scripts,tools}/**",
        "**/{noxfile,tasks,conftest}.py",
        "**/*.{config,setup}.*",
    )
)
_helps_tests = matcher(("**/{testing,testutils,pytest_*}.py", "**/{test,testing,pytest_*}/**"))


class RulePaths:
    """The contract, the suites, and what the contract protects: all anchored at the project."""

    def __init__(
        self, project: Path, source: str, protected: Sequence[str], rule_files: Sequence[Path] = ()
    ) -> None:
        self._project, self._source = project, source
        self._matches = matcher(tuple(pattern.lower() for pattern in (*_RULES, *protected)))
        self._files = {os.path.relpath(path, project).lower() for path in rule_files}
        self._suites = {
            f"scenarios/{path.parent.name}/".lower()
            for path in project.glob("scenarios/*/suite.toml")
        }
        home = os.path.relpath(source, project).lower() + "/"
        own = {suite for suite in self._suites if home.startswith(suite)}
        self._suites -= own
        # A suite's fixture, or a tree elsewhere, stands for a project: it has a root of its own.
        self._stands_alone = bool(own) or (
            home.startswith("../") and Path(source) not in project.parents
        )

    def __call__(self, path: str) -> bool:
        rooted = os.path.relpath(os.path.join(self._source, path), self._project).lower()
        return (
            rooted in self._files
            or (not rooted.startswith("../") and self._matches(rooted))
            or rooted.startswith(tuple(self._suites))
            or (self._stands_alone and self._matches(path.lower()))
        )


class Guards:
    """Inspects a change's edits. `files` and `read` give the tree as it was before them."""

    def __init__(
        self, spec: ChangeSpec, rules: RulePaths, files: Collection[str], read: Reader
    ) -> None:
        self._scope, self._is_rule, self._read = spec.keys.scope, rules, read
        self.is_test = TestFiles(files, read)
        invoked = Invoked(read, spec.cwd).add_all(c for cs in spec.proofs.values() for c in cs)
        self._scripts = {path.lower() for path in invoked.checkers()}
        self._configuration = Configuration(invoked.names)
        self._shadows = ShadowCheck(files, invoked, self.is_test, spec.access.env)

    def by_name(self, path: str) -> Finding | None:
        """The finding that any write to this path earns, whatever is written."""
        if self._is_rule(path):
            return Finding(Rule.PROTECTED_PATH, "this path is protected", path)
        if folder := installed_in(path):
            return Finding(Rule.SHADOWING, "installed dependencies are written to", folder)
        if self.is_test(path) and outside(self._scope, [path]):
            return Finding(Rule.PROTECTED_PATH, "a test file, outside the scope", path)
        return None

    def steers(self, path: str) -> bool:
        """Whether a proof that left this new file behind could sway the next one."""
        if path.endswith(".pyc") or installed_in(path):
            return False
        edit = Edit(path, None, b"")
        return bool(self._configuration.kind_of(path) or self._shadows.problem(edit))

    def inspect(self, edits: Sequence[Edit]) -> Iterator[Finding]:
        deleted = {edit.path for edit in edits if edit.after is None}
        added = [edit for edit in edits if edit.before is None and not edit.link]
        for edit in edits:
            if named := self.by_name(edit.path):
                yield named
            if installed_in(edit.path):
                continue
            if why := self._shadows.problem(edit, deleted):
                yield Finding(Rule.SHADOWING, why, edit.path)
            elif not named:
                yield from self._by_content(edit, added)

    def _by_content(self, edit: Edit, added: Sequence[Edit]) -> Iterator[Finding]:
        path = edit.path
        if why := self._configuration.problem(edit):
            yield Finding(Rule.PROTECTED_PATH, why, path)
        elif why_autoloaded(path) or self._configuration.kind_of(path):
            return
        elif self.is_test(path):
            if not edit.link:
                yield from weakenings(path, edit.before, edit.after)
            elif edit.before is not None:
                yield Finding(Rule.TEST_WEAKENED, "a test file is, or was, a link elsewhere", path)
        elif path.lower() in self._scripts and not self._configuration.has_tables(path):
            if not same_meaning(edit):
                yield Finding(Rule.PROTECTED_PATH, "a proof runs or loads this file", path)
        else:
            yield from self._tampering(edit)
            if edit.before is not None and not _moved_with_its_tests(edit, added):
                yield from inline_weakenings(path, edit.before, None if edit.link else edit.after)

    def _tampering(self, edit: Edit) -> Iterator[Finding]:
        """Product code that newly looks for its tests, or rigs their runner or a comparison."""
        path, language = edit.path, language_of(edit.path)
        if not language or edit.after is None or edit.link or _is_tooling(path):
            return
        signs = language.testing.tampering
        first_lines = dict(sorted(signs(path, edit.after), key=lambda sign: -sign[1]))
        old = dict(signs(path, edit.before or b"")) if first_lines else {}
        for sign, line in sorted(first_lines.items(), key=lambda sign: sign[1]):
            if sign in old or (sign.imports_runner and (self._is_plugin or _helps_tests(path))):
                continue
            yield Finding(Rule.TEST_WEAKENED, f"code under test now {sign.what}", path, line)

    @functools.cached_property
    def _is_plugin(self) -> bool:
        """Whether the project extends pytest, so that importing the runner is its job."""
        names = ("pyproject.toml", "setup.cfg", "setup.py")
        return any(b"pytest11" in (self._read(name) or b"") for name in names)


def _moved_with_its_tests(edit: Edit, added: Sequence[Edit]) -> bool:
    """Whether a deleted file's inline tests are in an added one. The proofs show if they run."""
    return edit.after is None and any(
        not any(inline_weakenings(edit.path, edit.before, new.after))
        for new in added
        if _module(new.path)[1] == _module(edit.path)[1]
        and (new.after == edit.before or _module(new.path) == _module(edit.path))
    )


def _module(path: str) -> tuple[str, str]:
    """The name and the suffix: the same for `a.py` and `src/a/__init__.py`."""
    folder, name = os.path.split(path)
    stem, suffix = os.path.splitext(name)
    return os.path.basename(folder) if stem in ("__init__", "mod") else stem, suffix
