"""HTML pages: the one that a packet holds, and those that `show` and `log` write."""

from collections.abc import Callable, Sequence
from pathlib import Path

from attrs import field, frozen

from evidence.api.answers import Spool
from evidence.history.ledger import Ledger
from evidence.history.packets import OpenPacket
from evidence.history.project import Project, StrPath
from evidence.model.errors import InvalidInput
from evidence.model.records import Record
from evidence.model.results import PacketView
from evidence.model.run import Run
from evidence.packet.atomic import replacing
from evidence.packet.layout import ENVELOPE, LATEST, RUN
from evidence.report.html.cards import LOG_BYTES, PageFiles
from evidence.report.html.packet import Subject, render
from evidence.trust import policy


def _sensitive(path: str) -> bool:
    # Only a packet with a diff needs the `change` kind, which is slow to import.
    from evidence.api.diffs import is_sensitive

    return is_sensitive(path)


@frozen
class StoredPage:
    """Stands before a packet's writer, and keeps what `report.html` will quote."""

    _store: Callable[[str, bytes], None]
    _kept: Spool = field(factory=Spool, init=False)

    def add(self, name: str, data: bytes) -> None:
        self._store(name, data)
        if name.endswith(".log"):
            self._kept[name] = data[-LOG_BYTES - 1 :]
        elif name.startswith("suites/") and not name.endswith("/changes.json"):
            self._kept[name] = data

    def write(self, run: Run, records: Sequence[Record], project: Project, out_dir: Path) -> None:
        # A path outside the project means nothing to a reader on another machine.
        inside = out_dir.is_relative_to(project.root)
        latest = str(out_dir.relative_to(project.root) / LATEST) if inside else "PACKET"
        subject = Subject(
            run=run,
            records=records,
            files=PageFiles(self._kept.get, _sensitive),
            name=f"./{latest}" if latest.startswith("-") else latest,
            self_reviewed=not (project.store / "allowed_signers").exists(),
        )
        self._store("report.html", render(subject))


def verified_page(opened: OpenPacket, ledger: Ledger, view: PacketView) -> bytes:
    # A run has no use for the terminal's library, which is slow to import.
    from evidence.report.terminal import near

    packet = opened.packet
    refusal = policy.unacceptable(opened.case(ledger))
    homes = (opened.project.out_dir.resolve(), opened.store.archive.resolve())
    subject = Subject(
        run=view.run,
        records=view.records,
        files=PageFiles(
            lambda name: packet.read(name) if name in packet.names else None, _sensitive
        ),
        name=view.id[:12] if packet.path.parent in homes else near(packet.path),
        self_reviewed=view.self_reviewed,
        view=view,
        obstacle=refusal.problem if refusal else None,
    )
    return render(subject)


def _target(file: StrPath, project: Project) -> Path:
    """Where a page may go: never into a packet or the store, which would then fail to verify."""
    target = Path(file).resolve()
    for folder in target.parents:
        is_packet = (folder / ENVELOPE).is_file() and (folder / RUN).is_file()
        if is_packet or folder == project.store.resolve():
            raise InvalidInput(
                f"{file} is inside {'the packet ' * is_packet}{folder}, which must not change.",
                "Write the page somewhere else, such as build/review.html.",
            )
    if target.suffix.lower() not in (".html", ".htm") or target.is_dir():
        raise InvalidInput(
            f"{file} is not an .html file.", "Give --html a name such as build/review.html."
        )
    if not target.parent.is_dir():
        raise InvalidInput(
            f"There is no folder {Path(file).parent}.", "Make it, or choose another."
        )
    return target


def write(file: StrPath, page: bytes, project: Project) -> None:
    with replacing(_target(file, project)) as stream:
        stream.write(page)
