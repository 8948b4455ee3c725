"""What `run` and `try` add in GitHub Actions: annotations and a step summary."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from evidence.model.results import PacketView

_SUMMARY_LIMIT = 1 << 20


def announce(view: "PacketView", as_json: bool) -> None:
    if os.environ.get("GITHUB_ACTIONS") != "true":
        return
    from evidence.api.project import Project
    from evidence.report import annotations
    from evidence.report.screen import Screen

    project = Project.find().root
    workspace = Path(os.environ.get("GITHUB_WORKSPACE") or project).resolve()
    # The runner reads commands from both streams.
    screen = Screen(stderr=as_json)
    for command in annotations.commands(view.run, view.records, project, workspace):
        screen.out(command)
    if (file := os.environ.get("GITHUB_STEP_SUMMARY")) and (problem := _summarize(view, file)):
        Screen(stderr=True).say(f"warning: no step summary was added: {problem}.", "yellow")


def _summarize(view: "PacketView", file: str) -> str | None:
    """Returns what stood in the way, which must not change the run's exit code."""
    try:
        report = (view.packet / "report.md").read_bytes()
        text = b"\n%s\nPacket `%s`\n" % (report, view.id.encode())
        with open(file, "ab") as summary:
            if os.path.getsize(file) + len(text) > _SUMMARY_LIMIT:
                return "past 1 MiB, GitHub would drop all of this step's summary"
            summary.write(text)
    except OSError as error:
        return f"{error.strerror}: {error.filename or file}"
    return None
