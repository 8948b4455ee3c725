"""`evidence pin`: refresh the pins in suite files."""

import os
from collections.abc import Iterable
from pathlib import Path

from evidence.api.arguments import StrPath, many
from evidence.api.project import Project
from evidence.model.errors import InvalidInput
from evidence.model.pins import PinUpdate
from evidence.packet.durable import replacing
from evidence.packet.listing import Exclusions
from evidence.packet.snapshot import Snapshot
from evidence.runner.pins import refreshed
from evidence.runner.plan import choose_suites
from evidence.runner.suites import load_suite


def pin(
    paths: Iterable[StrPath] = (), *, suites: Iterable[str] = (), project: StrPath | None = None
) -> tuple[PinUpdate, ...]:
    """Set every pin to what its input is now, and add pins for these paths."""
    found = Project.find(project)
    known, exclusions = found.suite_files(), Exclusions.of(found.root)
    files = [known[name] for name in choose_suites(known, many(suites))]
    if not files:
        raise InvalidInput(f"There is no suite in {found.root}.", "Run this inside a project.")
    added: dict[Path, list[str]] = {file: [] for file in files}
    for path in (Path(path).resolve() for path in many(paths)):
        owners = files if len(files) == 1 else [f for f in files if f.parent in path.parents]
        if not owners:
            raise InvalidInput(f"{path} is in no suite's folder.", "Name its suite with --suite.")
        added[owners[0]].append(os.path.relpath(path, owners[0].parent))
    for file in files:
        load_suite(file, found.root)
    results = {
        file: refreshed(file, names, lambda folder: Snapshot(folder, exclusions))
        for file, names in added.items()
    }
    for file, (data, updates) in results.items():
        if updates:
            with replacing(file.resolve()) as stream:
                stream.write(data)
    return tuple(update for _, updates in results.values() for update in updates)
