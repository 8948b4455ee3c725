"""`--sarif FILE`, on `try`, `run` and `show`."""

import json
from pathlib import Path

from evidence.history.project import Project, StrPath
from evidence.model.errors import InvalidInput
from evidence.model.results import PacketView
from evidence.packet.atomic import replacing, writing_to
from evidence.packet.layout import ENVELOPE, LATEST, RUN
from evidence.tree.git import git_root

_MEND = "Give --sarif a name such as build/evidence.sarif."


def sarif_target(file: StrPath | None, project: Project) -> Path | None:
    """Where the file goes. It is settled before a run, so that a slip costs no time."""
    if file is None:
        return None
    target = Path(file).resolve()
    if target.suffix.lower() not in (".sarif", ".json") or target.is_dir():
        raise InvalidInput(f"{file} is not a .sarif or .json file.", _MEND)
    for folder in target.parents:
        is_packet = (folder / ENVELOPE).is_file() and (folder / RUN).is_file()
        if is_packet or folder in (project.store.resolve(), project.out_dir.resolve() / LATEST):
            raise InvalidInput(f"{file} is inside {folder}, which must not change.", _MEND)
        if folder.is_file():
            raise InvalidInput(f"{folder} is a file, so it can't hold {target.name}.", _MEND)
    return target


def write_sarif(target: Path | None, view: PacketView, project: Project) -> PacketView:
    if target is not None:
        from evidence.report.sarif import render

        inner = project.root.relative_to(git_root(project.root) or project.root)
        with writing_to(target.parent):
            target.parent.mkdir(parents=True, exist_ok=True)
        with replacing(target) as file:
            file.write(json.dumps(render(view, inner.as_posix()), indent=2).encode() + b"\n")
    return view
