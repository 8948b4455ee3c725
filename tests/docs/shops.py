"""The small projects that the docs' commands are typed in."""

from support import python

TEST = "from sums import add\n\n\ndef test_zero():\n    assert add(1, 0) == 1\n"
BUGGY = {
    "src/sums.py": "def add(a, b):\n    return a - b\n",
    "tests/test_sums.py": TEST,
    "pytest.ini": "[pytest]\npythonpath = src\naddopts = --disable-plugin-autoload\n",
}
FIX = {"src/sums.py": "def add(a, b):\n    return a + b\n"}
NEW_TEST = {"tests/test_sums.py": TEST + "\n\ndef test_two():\n    assert add(1, 1) == 2\n"}


def with_patch(project, changed=FIX):
    """A committed project with a bug, and `fix.patch`."""
    project.write(BUGGY)
    project.commit()
    project.write(changed)
    patch = project.git("diff") + "\n"
    project.git("checkout", ".")
    project.write({"fix.patch": patch})


def with_suite(project, ids=("answer",), name="quick"):
    """A suite that takes no time."""
    keys = {"command": python("print(42)"), "expect_contains": ["42"]}
    scenarios = [{"id": id, **keys} for id in ids]
    project.suite(name, scenarios, kind="command")
