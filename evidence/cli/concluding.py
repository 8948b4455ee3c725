"""How `run` and `try` end: annotations and a summary in GitHub Actions, the packet, the code."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import typer

from evidence.cli.output import print_json, print_packet, warn

if TYPE_CHECKING:
    from evidence.model.results import PacketView

_CODES = {"passed": 0, "failed": 1, "error": 3}
_SUMMARY_LIMIT = 1 << 20


def conclude(view: "PacketView", as_json: bool) -> NoReturn:
    if os.environ.get("GITHUB_ACTIONS") == "true":
        _announce(view, as_json)
    if as_json:
        from evidence.report import documents

        print_json(documents.packet(view))
    else:
        from evidence.api.answers import fresh_diffs

        print_packet(view, fresh_diffs(view))
    raise typer.Exit(_CODES[view.run.status])


def _announce(view: "PacketView", as_json: bool) -> None:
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
        warn(f"no step summary was added: {problem}.")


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
