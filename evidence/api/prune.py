"""`evidence prune`."""

import os
import re
import shutil
import time
from pathlib import Path

from evidence.history.project import Project, StrPath
from evidence.history.store import unlinked
from evidence.kinds import KINDS
from evidence.model.archive import Pruned
from evidence.model.errors import InvalidInput, Refused
from evidence.model.results import Remark
from evidence.packet.atomic import partial_in, writing_to
from evidence.packet.layout import LATEST
from evidence.packet.reading import read_packet
from evidence.tree.git import git_root, git_value

_NAME = re.compile(r"packet-(\d{8}T\d{6}Z)-[0-9a-f]{12}(-\d+)?")
_DAY = 24 * 60 * 60


def prune(
    *,
    keep: int = 1,
    older_than: int = 0,
    out_dir: StrPath | None = None,
    dry_run: bool = False,
    project: StrPath | None = None,
) -> Pruned:
    """Delete old packets from the output folder. The archive is not touched.

    The newest `keep` stay, as do the one that `latest` names and those of the last `older_than`
    days. Only an intact packet is deleted, under the name that a run gave it.
    """
    for flag, value in (("--keep", keep), ("--older-than", older_than)):
        if value < 0:
            raise InvalidInput(f"{flag} can't be {value}.", "Give a whole number, 0 or more.")
    folder = Project.find(project).output_folder(out_dir)
    if out_dir is not None and not folder.is_dir():
        raise InvalidInput(f"There is no folder {out_dir}.", "Check --out-dir.")
    packets = [path for path in unlinked(folder) if _NAME.fullmatch(path.name) and path.is_dir()]
    packets.sort(key=lambda path: (_made(path), path.stat().st_mtime_ns), reverse=True)
    latest = os.path.realpath(folder / LATEST)
    since = time.strftime(
        "%Y%m%dT%H%M%SZ", time.gmtime(max(0, int(time.time()) - older_than * _DAY))
    )
    tracked = _tracked(folder) if packets else set()
    removed: list[Path] = []
    kept: list[Path] = []
    skipped, size = [], 0
    for path in packets:
        if len(kept) < keep or str(path) == latest or (older_than and _made(path) > since):
            kept.append(path)
            continue
        try:
            if path.name in tracked:
                raise Refused("Git tracks it.")
            # Whoever signed it, this shows that the folder holds nothing of the user's.
            packet, _ = read_packet(path, KINDS, lambda envelope: None)
        except (Refused, InvalidInput) as error:
            skipped.append(Remark(path.name, error.problem))
            continue
        removed.append(path)
        size += sum(packet.sizes())
        if not dry_run:
            # The next run clears what an interruption leaves under this name.
            with writing_to(folder):
                shutil.rmtree(path.rename(partial_in(folder)))
    return Pruned(
        out_dir=folder,
        removed=tuple(removed),
        kept=tuple(kept),
        skipped=tuple(skipped),
        bytes=size,
        dry_run=dry_run,
    )


def _made(packet: Path) -> str:
    return packet.name.split("-")[1]


def _tracked(folder: Path) -> set[str]:
    listed = git_value(folder, "ls-files", "-z") if git_root(folder) else None
    return {name.partition("/")[0] for name in (listed or "").split("\0")}
