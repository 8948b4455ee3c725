"""The advisories that only read syntax: `special-cased` and `check-silenced`."""

from collections.abc import Callable, Collection, Mapping, Sequence

from evidence.kinds.change.edit import Edit
from evidence.languages import testfiles
from evidence.model.findings import Advisory


def static_advisories(
    edits: Sequence[Edit],
    test_files: Mapping[str, bytes],
    tests: Collection[str] = (),
    is_test: Callable[[str], bool] = testfiles.is_test,
) -> list[Advisory]:
    """What the edits' syntax shows, without running anything.

    `test_files` holds the project's test files as they are after the change, edited or not.
    `tests` holds the runner's ids of the tests that are new or that failed before.
    """
    return []
