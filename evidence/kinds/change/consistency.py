"""The checks that a `change` record agrees with the files beside it.

They hold for every packet since format 1. What the guards conclude from a file's content may
improve between releases, so it is not checked again here.
"""

import locale
import re
from collections.abc import Iterable, Iterator, Sequence

from evidence.kinds.change.details import ChangeDetails, Proof, ProofReport
from evidence.model.changes import Change, Changes, written
from evidence.model.details import SignedFiles
from evidence.model.findings import Outcome, Rule
from evidence.model.patterns import in_git_folder, outside
from evidence.model.records import Record
from evidence.model.text import some, storable
from evidence.packet.consistency import mismatch, stored_scope
from evidence.packet.diffs import path_of, sections
from evidence.tree.inventory import FileEntry, Inventory, inventory_file

Rows = dict[bytes, bytes]
_FEW = 64
_ANY_ENTRY = FileEntry("file", False, 0, None)


def contradictions(record: Record, files: SignedFiles) -> Iterator[str]:
    if isinstance(record.details, ChangeDetails) and (scope := stored_scope(record)) is not None:
        what = "the scope, the claims and the `out-of-scope-claim` findings"
        claimed = outside(scope, record.details.claims or ())
        yield from mismatch(what, record.flagged(Rule.OUT_OF_SCOPE_CLAIM), claimed)
    if isinstance(record.details, ChangeDetails) and record.details.tested:
        yield from record.details.tested.contradictions(record.advisories)
    if isinstance(record.details, ChangeDetails) and record.details.behaviour:
        yield from record.details.behaviour.contradictions()
    if record.is_scenario:
        yield from _Checks(files).problems(record)


class _Checks:
    """A scenario's record against its files: the writes, the diff, the states and the proofs."""

    def __init__(self, files: SignedFiles) -> None:
        self._files = files
        # Format 1 spelled file names in the encoding of the run's locale, and didn't record which.
        others = ["latin-1", locale.getencoding()] if files.format == 1 else []
        self._encodings = ["utf-8", *others]

    def problems(self, record: Record) -> Iterator[str]:
        details = record.details
        if isinstance(details, ChangeDetails) and {"before", "after"} <= record.inventories.keys():
            needed = ("changes.json", "rollback.json")
            if lacking := [name for name in needed if not self._has(record, name)]:
                yield f"it has an after state, but no {' or '.join(lacking)}"
                return
            changes = self._files.document(f"{record.folder}/changes.json", Changes).changes
            yield from _writes(record, details, written(changes))
            yield from self._diff(record, details, changes)
            yield from self._states(record, changes)
        elif record.writes or "after" in record.inventories or self._has(record, "proposed.diff"):
            yield "it has a change, but not the states before and after it"
        elif record.observation().outcome is Outcome.CLEAN:
            yield "it is clean, but its change was never observed"
        for stage in ("focused", "full"):
            yield from self._proofs(record, stage)

    def _has(self, record: Record, name: str) -> bool:
        return f"{record.folder}/{name}" in self._files.digests

    def _diff(
        self, record: Record, details: ChangeDetails, changes: Sequence[Change]
    ) -> Iterator[str]:
        carried = [change.path for change in changes if change.in_diff]
        if details.diff != self._has(record, "proposed.diff"):
            yield "`diff` is false, but there is a proposed.diff"
        elif record.flagged(Rule.DIFF_FAILED):
            return
        elif details.diff:
            diff = self._files.read(f"{record.folder}/proposed.diff")
            try:
                names = [path_of(section) for section in sections(diff)]
            except ValueError:
                yield "proposed.diff is not a git diff without renames"
            else:
                readings = [
                    {storable(name.decode(encoding, "surrogateescape")) for name in names}
                    for encoding in self._encodings
                ]
                if set(map(storable, carried)) not in readings:
                    yield from mismatch("proposed.diff and changes.json", readings[0], carried)
        elif carried and not record.flagged(Rule.PROTECTED_PATH):
            yield "files changed, but there is no diff, and no finding that withholds it"

    def _states(self, record: Record, changes: Sequence[Change]) -> Iterator[str]:
        digests = record.inventories["before"], record.inventories["after"]
        states = [self._files.read(inventory_file(digest)) for digest in digests]
        before, after = _rows_that_matter(states, changes)
        gone = {c.path for c in changes if c.after is None or c.after.type == "directory"}
        derived = before | _rows(Inventory({}).changed_by(changes).data)
        for key in _rows(Inventory(dict.fromkeys(gone, _ANY_ENTRY)).data):
            derived.pop(key, None)
        if derived != after:
            keys = (key for key, _ in derived.items() ^ after.items())
            yield f"the after state is not the before state with changes.json, in {_named(keys)}"
        # A source that was edited during the run is an error, and no longer its inventory.
        if record.outcome is not Outcome.ERROR:
            undone = (change.reversed() for change in changes if not in_git_folder(change.path))
            old = _rows(Inventory({}).changed_by(undone).data)
            if wrong := [key for key, row in old.items() if before.get(key, row) != row]:
                yield f"changes.json does not start from the before state, in {_named(wrong)}"

    def _proofs(self, record: Record, stage: str) -> Iterator[str]:
        name, metric = f"{stage}-proof.json", f"{stage}_proof"
        if not self._has(record, name):
            if metric in record.metrics:
                yield f"it has the metric `{metric}`, but no {name}"
            return
        report = self._files.document(f"{record.folder}/{name}", ProofReport)
        if record.metrics.get(metric) is not report.passed:
            yield f"{name} and the metric `{metric}` disagree"
        if report.passed and (not report.proofs or any(map(_plainly_failed, report.proofs))):
            yield f"{name} says passed, but its runs don't"
        if not report.passed and record.observation().outcome is Outcome.CLEAN:
            yield f"{name} did not pass, but no finding says so"
        if unsaid := set(report.inputs_changed) - record.flagged(Rule.PROOF_WROTE):
            yield f"by {name} a proof wrote {some(sorted(unsaid))}, with no `proof-wrote` finding"
        for proof in report.proofs:
            for run in filter(None, (proof.before, proof.after, proof.original_tests)):
                if not self._has(record, run.log):
                    yield f"{name} names {run.log}, which the packet lacks"


def _writes(record: Record, details: ChangeDetails, writes: Sequence[str]) -> Iterator[str]:
    yield from mismatch("`writes` and changes.json", record.writes, writes)
    if record.metrics.get("files_changed") != len(writes):
        yield f"`files_changed` is not {len(writes)}, as changes.json gives"
    if details.claims is None:
        return
    claims, checks = set(details.claims), {finding.check for finding in record.findings}
    unclaimed = record.flagged(Rule.UNCLAIMED_WRITE)
    what = "the claims, the writes and the `unclaimed-write` findings"
    yield from mismatch(what, unclaimed, set(writes) - claims)
    if idle := sorted(path for path in claims - set(writes) if f"claims:{path}" not in checks):
        yield f"{some(idle)} was claimed and not written, but no finding says so"


def _plainly_failed(proof: Proof) -> bool:
    before, after = proof.before, proof.after
    old, new = proof.tests_before or {}, after.tests or {}
    failing = [test for test, result in new.items() if result in ("failed", "error")]
    excused = bool(failing or after.errors) and after.exit_code == before.exit_code
    broke = any(old.get(test) == "passed" for test in failing)
    unsure = after.error is not None or bool(after.doubts)
    return unsure or broke or (after.exit_code != 0 and not excused)


def _rows(inventory: bytes) -> Rows:
    """Its lines, by the part that holds the path. Far quicker than parsing a large tree's."""
    return _by_path(inventory.split(b"\n")[1:-2])


def _by_path(lines: Iterable[bytes]) -> Rows:
    parts = (line.partition(b',"type":') for line in lines if line)
    return {key: rest.removesuffix(b",") for key, _, rest in parts}


def _rows_that_matter(states: Sequence[bytes], changes: Sequence[Change]) -> list[Rows]:
    """Only the changed paths' rows, if they are few and every other byte is the same in both."""
    if 0 < len(changes) <= _FEW:
        keys = _rows(Inventory({change.path: _ANY_ENTRY for change in changes}).data)
        row = re.compile(rb'\n((?:%b),"type":.*)' % b"|".join(map(re.escape, keys)))
        before, after = map(row.split, states)
        if b"".join(before[::2]) == b"".join(after[::2]):
            return [_by_path(before[1::2]), _by_path(after[1::2])]
    return [_rows(state) for state in states]


def _named(keys: Iterable[bytes]) -> str:
    return some(sorted({key.removeprefix(b'{"path":').decode(errors="replace") for key in keys}))
