"""Finding the packet of a pull request's head, and checking that it is of that head."""

import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from evidence.gate import trees
from evidence.history.packets import OpenPacket
from evidence.history.project import Project
from evidence.history.signers import Signers
from evidence.history.store import Store, visible, visible_names
from evidence.model.errors import Refused
from evidence.model.ledger import Decision
from evidence.packet.atomic import writing_to
from evidence.packet.layout import ENVELOPE, LATEST
from evidence.packet.reading import Packet
from evidence.packet.writing import hide_from_git, zip_packet
from evidence.pulls.branch import Branch
from evidence.pulls.github import ARTIFACT, GitHub
from evidence.tree.git import git_value
from evidence.trust.waivers import finding_ids


def packet_of(branch: Branch, checkout: Project, signers: Signers, out_dir: Path) -> OpenPacket:
    """The verified packet of the branch's head, which `checkout` holds. It is kept in `out_dir`."""
    commits = branch.same_as_head()
    with tempfile.TemporaryDirectory(prefix="evidence-artifact-") as scratch:
        opened = _newest(branch, commits, checkout, signers, Path(scratch))
        _require_head(opened, branch, commits)
        opened = _under_review(opened, branch, commits) or opened
        kept = _copy(opened.packet, out_dir)
    return OpenPacket.find(kept, checkout, signers)


def _copy(packet: Packet, out_dir: Path) -> Path:
    """Copy a packet's signed files to a folder that is named as a run would name it."""
    day, _, time = (re.sub(r"\D", "", part) or "0" for part in packet.run.started.partition("T"))
    target = out_dir / f"packet-{day}T{time}Z-{packet.id[:12]}"
    with writing_to(out_dir):
        out_dir.mkdir(parents=True, exist_ok=True)
        hide_from_git(out_dir)
        shutil.rmtree(target, ignore_errors=True)
        with tempfile.TemporaryDirectory() as scratch:
            zip_packet(packet, Path(scratch, "packet.zip"))
            shutil.unpack_archive(Path(scratch, "packet.zip"), target)
    return target


def _newest(
    branch: Branch, commits: Sequence[str], checkout: Project, signers: Signers, scratch: Path
) -> OpenPacket:
    github, number = GitHub(branch.root), branch.pull.number
    statuses, others = set(), set()
    for run in (run for commit in commits for run in github.runs(commit)):
        statuses.add(run.status)
        folder = Path(tempfile.mkdtemp(dir=scratch))
        if github.download(run, folder):
            opened = OpenPacket.find(_only_packet(folder, run.databaseId), checkout, signers)
            # One commit can be the head of several pull requests.
            if (made_for := opened.packet.run.source.pr_number) in (None, number):
                return opened
            others.add(made_for)
    head = f"the head of pull request {number}, {branch.head[:12]}"
    if statuses - {"completed"}:
        raise Refused(
            f"The run on {head}, has not made its packet yet.",
            f"Wait for it with `gh pr checks {number} --watch`, and try again.",
        )
    if others:
        raise Refused(
            f"The packet on {head}, was made for pull request {min(others)}.",
            "Run this pull request's own workflow again.",
        )
    if statuses:
        raise Refused(
            f"No run on {head}, has an artifact named `{ARTIFACT}`: it failed early, or the "
            "artifact has expired.",
            f"See `gh pr checks {number}`, and start it again with `gh run rerun`.",
        )
    raise Refused(
        f"No workflow has run on {head}.",
        "Wait for it to start. GitHub starts none while a pull request has conflicts.",
    )


def _only_packet(folder: Path, run: int) -> Path:
    """An artifact is a packet, or an output folder, where `latest` has become a copy."""
    places = [folder / LATEST, folder]
    found = [path for path in places if (path / ENVELOPE).is_file()][:1] or [
        path for path in visible(folder) if (path / ENVELOPE).is_file() or path.suffix == ".zip"
    ]
    if len(found) != 1:
        raise Refused(
            f"The artifact `{ARTIFACT}` of run {run} holds {len(found)} packets, and not one.",
            f"Read its log with `gh run view {run} --log`.",
        )
    return found[0]


def _require_head(opened: OpenPacket, branch: Branch, commits: Sequence[str]) -> None:
    source, pull = opened.packet.run.source, branch.pull
    again = "Run the pull request's workflow again, and review its new packet."
    if source.commit not in commits:
        raise Refused(
            f"The packet is for commit {str(source.commit)[:12]}, but the head of pull request "
            f"{pull.number} is {branch.head[:12]}.",
            again,
        )
    if source.base and not branch.is_ancestor(source.base, branch.base):
        raise Refused(
            f"The packet's diff starts at {source.base[:12]}, which is not on {pull.baseRefName}, "
            "so it may not show all that a merge would bring.",
            again,
        )
    # The commit is only the packet's claim.
    try:
        trees.require_after_state(opened.packet, trees.read_tree(opened.project.root))
    except Refused as refusal:
        files = refusal.problem.splitlines()[1:] or [refusal.problem]
        heading = f"The packet is not of the files at the head of pull request {pull.number}."
        raise Refused("\n".join([heading, *files]), again) from None


def _under_review(fresh: OpenPacket, branch: Branch, commits: Sequence[str]) -> OpenPacket | None:
    """A packet that says the same as `fresh`, and has a decision already.

    Pushing a decision starts another run. Reviewers must not each get a packet of their own.
    """
    for id in _decided_since(commits[-1], fresh):
        earlier = OpenPacket.archived(id, fresh.project, fresh.signers)
        if earlier.packet.run.source.commit in commits and _gist(earlier) == _gist(fresh):
            return None if id == fresh.packet.id else earlier
    return None


def _decided_since(commit: str, opened: OpenPacket) -> Iterator[str]:
    ledger, folder = opened.ledger(), Store(opened.project.store).ledger
    if visible_names(folder):
        old = set((git_value(folder, "ls-tree", "--name-only", commit) or "").splitlines())
        new = (body for id, body in ledger.history.items() if ledger.history.name(id) not in old)
        yield from sorted({body.packet for body in new if isinstance(body, Decision)})


def _gist(opened: OpenPacket) -> tuple[object, ...]:
    packet, run = opened.packet, opened.packet.run
    findings = {record.name: sorted(finding_ids(record)) for record in packet.records}
    made = (opened.runner.key, packet.contract_data, run.isolation, run.strict, run.source.authors)
    return *made, run.source.base, run.source.pr_number, run.results_digest, findings
