"""Which files are tests. Names are compared without case, as some file systems do."""

import posixpath
import re
from collections.abc import Collection

from evidence.kinds.change.invoked import Reader
from evidence.model.changes import ancestors
from evidence.model.patterns import matcher

SCRIPTS = "{js,jsx,mjs,cjs,ts,tsx,mts,cts}"
_named = matcher(
    (
        "**/{test_*,*_test,*_tests,tests}.py",
        "**/*_test.go",
        "**/{tests,*_test,*_tests}.rs",
        "**/*_{spec,test}.rb",
        "**/*.test.*",
        f"**/{{test,tests,test-*,*.spec,*-test,*_test,*.test-d,*.cy}}.{SCRIPTS}",
        f"**/spec/**/*spec.{SCRIPTS}",
        "**/*.{snap,ambr,golden,bats}",
        "test.py",
    )
)
_FOLDERS = {"tests", "__tests__", "__snapshots__", "__fixtures__", "testdata"}
# These are as often a library's helpers for its users' tests: `django/test`, `numpy/testing`.
_EITHER = {"test", "testing"}


class TestFiles:
    """Tells tests from code, by the tree as it was before the change."""

    __test__ = False

    def __init__(self, files: Collection[str], read: Reader = lambda _: None) -> None:
        self._files, self._read = files, read
        self._holders: set[str] | None = None

    def __call__(self, path: str) -> bool:
        lower = path.lower()
        if not _FOLDERS.isdisjoint(lower.split("/")):
            return True
        if _named(lower) and not self._is_library(path):
            return True
        return any(map(self._is_test_folder, ancestors(path)))

    def _is_library(self, path: str) -> bool:
        """A Django app's `tests.py` checks something; Jinja's is code."""
        text = self._read(path) if path.endswith("/tests.py") else None
        return text is not None and not re.search(rb"TestCase|assert|pytest|unittest", text)

    def _is_test_folder(self, folder: str) -> bool:
        parent, name = posixpath.split(folder)
        if name.lower() not in _EITHER:
            return False
        if name.lower() == "test" and f"{parent}/__init__.py" not in self._files:
            return True
        if self._holders is None:
            named = (path.lower() for path in self._files if "test" in path.lower())
            self._holders = {posixpath.dirname(path) for path in named if _named(path)}
        return folder.lower() in self._holders


is_test = TestFiles(())
"""By the name alone."""
