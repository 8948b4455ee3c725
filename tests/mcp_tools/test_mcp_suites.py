"""A suite with `mcp`, from its file to its records."""

import sys
from pathlib import Path

from support import one, verdict


def test_a_crash_leaves_the_other_cases_their_outcomes(project):
    scenarios = [
        {"id": "crash", "tool": "crash", "pending": True},
        {"id": "find", "tool": "find", "args": {"word": "mm"}, "expect_min_results": 1},
        {"id": "later", "tool": "lend", "pending": True},
        {"id": "gone", "tool": "lend"},
    ]
    server = Path(__file__).with_name("plain_server.py").read_text()
    project.suite(
        "shelf",
        scenarios,
        {"fixture/books.txt": "emma\n", "server.py": server},
        kind="command",
        mcp=[sys.executable, "{suite}/server.py"],
        fixture=[{"id": "f", "path": "fixture"}],
    )
    view = project.run("auto")
    assert verdict(one(view, "f.crash")) == ("error", "crash")
    assert verdict(one(view, "f.find")) == ("clean",)
    assert one(view, "f.later").outcome == "skipped"
    assert verdict(one(view, "f.gone")) == ("error", "missing-tool")
