"""`evidence store`."""

import shutil

from evidence.history.archive import Archive
from evidence.history.packets import OpenPacket
from evidence.history.project import Project, StrPath
from evidence.history.remote import typed_store
from evidence.history.store import Store
from evidence.model.archive import Moved
from evidence.model.errors import InvalidInput, Refused
from evidence.model.results import Progress
from evidence.packet.atomic import replacing
from evidence.packet.writing import is_as_written


def store(
    *,
    source: str | None = None,
    dry_run: bool = False,
    project: StrPath | None = None,
    progress: Progress | None = None,
) -> Moved:
    """Move the archived packets from git to the store that the contract names.

    With `source`, also copy those in that earlier store, which is left as it is. If the contract
    names no store, they go back into git. An interrupted move can be run again.
    """
    found = Project.find(project)
    address, archive = found.contract().rules.archive.store, found.archive
    if address is None and source is None:
        raise InvalidInput(
            "The contract names no store.",
            'Add `store = "s3://BUCKET/PREFIX"`, or a folder, under [archive] in '
            "contracts/default.toml. To bring packets back into git, give --from STORE.",
        )
    folder = Store(found.store)
    old = None if source is None else typed_store(source, "--from")
    earlier = Archive(folder, lambda: old)
    moved, size = [], 0
    with folder.locked() if dry_run else folder.writing():
        ids = [
            id
            for id in archive.ids()
            if (address if archive.file(id).suffix == ".zip" else source) is not None
        ]
        for done, id in enumerate(ids):
            if progress:
                progress(done, len(ids), id[:12])
            zipped, pointer = archive.files(id)
            try:
                file = earlier.zip(id)
            except Refused:
                # One that was reviewed since the move was never in the earlier store.
                if address is not None and _is_stored(archive, id):
                    continue
                raise
            # A digest taken of a spoiled zip would vouch for it from then on.
            if OpenPacket.find(file, found).packet.id != id or not is_as_written(file):
                raise Refused(f"{file} is not the zip that was archived.", "Restore it from git.")
            moved.append(id)
            size += file.stat().st_size
            if dry_run:
                continue
            if address is None:
                with file.open("rb") as fetched, replacing(zipped) as kept:
                    shutil.copyfileobj(fetched, kept)
                pointer.unlink()
            else:
                archive.send(id, file)
                zipped.unlink(missing_ok=True)
    return Moved(store=address, packets=tuple(moved), bytes=size, dry_run=dry_run)


def _is_stored(archive: Archive, id: str) -> bool:
    try:
        archive.fetch(id)
    except Refused:
        return False
    return True
