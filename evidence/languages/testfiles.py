"""Which files are tests. Names are compared without case, as some file systems do."""

import posixpath
import re
from collections.abc import Callable, Collection
from functools import cache

from evidence.languages import all_languages
from evidence.model.changes import ancestors
from evidence.model.patterns import matcher

Reader = Callable[[str], bytes | None]
"""Returns a file as it was before the change, or None if there was none."""

_OTHER_TESTS = ("**/*_{spec,test}.rb", "**/*.test.*", "**/*.{snap,ambr,golden,bats}")
_FOLDERS = {"tests", "__tests__", "__snapshots__", "__fixtures__", "testdata"}
# These are as often a library's helpers for its users' tests: `django/test`, `numpy/testing`.
_AMBIGUOUS_FOLDERS = {"test", "testing"}


@cache
def _test_names() -> Callable[[str], bool]:
    patterns = (*_OTHER_TESTS, *(g for each in all_languages() for g in each.testing.files))
    # Each changed file is asked about a dozen times.
    return cache(matcher(patterns))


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
        if _test_names()(lower) and not self._is_library(path):
            return True
        return any(map(self._is_test_folder, ancestors(path)))

    def _is_library(self, path: str) -> bool:
        """Whether a `tests.py` is ordinary code, as Jinja's is, and not a Django app's tests."""
        text = self._read(path) if path.endswith("/tests.py") else None
        return text is not None and not re.search(rb"TestCase|assert|pytest|unittest", text)

    def _is_test_folder(self, folder: str) -> bool:
        parent, name = posixpath.split(folder)
        if name.lower() not in _AMBIGUOUS_FOLDERS:
            return False
        if name.lower() == "test" and f"{parent}/__init__.py" not in self._files:
            return True
        if self._holders is None:
            named = (path.lower() for path in self._files if "test" in path.lower())
            self._holders = {posixpath.dirname(path) for path in named if _test_names()(path)}
        return folder.lower() in self._holders


is_test = TestFiles(())
"""Tells whether a path is a test, by its name alone."""
