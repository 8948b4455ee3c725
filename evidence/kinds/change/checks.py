"""Checks of a change against what its scenario states, and for secrets that it would publish."""

import os
from collections.abc import Iterator, Sequence

from evidence.kinds.change.edit import Edit
from evidence.kinds.change.guards import Guards
from evidence.kinds.change.spec import ChangeSpec
from evidence.kinds.commands import check_version
from evidence.model.changes import Change, written
from evidence.model.findings import Finding, Rule, failed_check
from evidence.model.patterns import matcher, outside
from evidence.model.text import some
from evidence.tree.inventory import Inventory
from evidence.workspace.context import RunContext
from evidence.workspace.workspace import Workspace, missing_tool


def check_tools(spec: ChangeSpec, workspace: Workspace, context: RunContext) -> Iterator[Finding]:
    command, wanted = spec.keys.command, spec.keys.tool_version
    if command:
        tool = context.tool(workspace, command[0], spec.access, cwd=spec.cwd, ask=bool(wanted))
        if tool is None:
            yield missing_tool(command[0])
        else:
            yield from check_version(tool, wanted)
    for name in dict.fromkeys(proof[0] for proofs in spec.proofs.values() for proof in proofs):
        if context.tool(workspace, name, spec.access, cwd=spec.cwd) is None:
            yield missing_tool(name)


def claimed(spec: ChangeSpec) -> tuple[str, ...] | None:
    claims = spec.keys.claims
    return None if claims is None else tuple(sorted({os.path.normpath(path) for path in claims}))


def check_claims(spec: ChangeSpec, guards: Guards) -> Iterator[Finding]:
    claims = claimed(spec) or ()
    if not spec.keys.scope:
        yield failed_check("scope", "the scope is empty, so no change could be admitted")
    for path in outside(spec.keys.scope, claims):
        yield Finding(Rule.OUT_OF_SCOPE_CLAIM, "claimed, but outside the scope", path)
    for path in claims:
        if finding := guards.by_name(path):
            yield finding


def check_owner(spec: ChangeSpec, source: Inventory) -> Iterator[Finding]:
    owner = spec.keys.owner
    if owner is None:
        return
    in_scope = filter(matcher(spec.keys.scope), source.entries)
    owners = sorted(path for path in in_scope if f"/{path}".endswith(f"/{owner}"))
    if len(owners) != 1:
        found = f"{len(owners)} files in scope: {some(owners)}" if owners else "no file in scope"
        yield Finding(Rule.AMBIGUOUS_OWNER, f"the owner `{owner}` names {found}")


def check_writes(spec: ChangeSpec, writes: Sequence[str]) -> Iterator[Finding]:
    claims = claimed(spec)
    if claims is not None:
        for path in sorted(set(writes) - set(claims)):
            yield Finding(Rule.UNCLAIMED_WRITE, "written, but not claimed", path)
        for path in sorted(set(claims) - set(writes)):
            yield failed_check(f"claims:{path}", "claimed, but not written", path)
    if spec.keys.no_op:
        for path in writes:
            yield failed_check(f"no_op:{path}", "changed, though `no_op` demands no change", path)


def check_oracle(
    spec: ChangeSpec, oracle: Inventory, after: Inventory, writes: Sequence[str]
) -> Iterator[Finding]:
    """Each file that differs from the oracle, or changed and is missing from it."""
    for path in sorted({*oracle.entries, *writes}):
        wanted, found = oracle.entries.get(path), after.entries.get(path)
        if wanted is None:
            # A folder of files can't show a deletion, so `claims` must.
            if found or path not in (claimed(spec) or ()):
                yield failed_check(f"oracle:{path}", "changed, but the oracle lacks it", path)
        elif found is None or (found.type, found.sha256) != (wanted.type, wanted.sha256):
            yield failed_check(f"oracle:{path}", "differs from the oracle", path)


def leaks(spec: ChangeSpec, edits: Sequence[Edit], source: Inventory) -> Iterator[Finding]:
    """Each edit that would put a secret in the diff. A value already in the source is none."""
    secrets = spec.access.secrets
    for edit in edits:
        if edit.before is not None and edit.path not in source.entries:
            message = "git ignores this file, which may be private, so the diff is left out"
            yield Finding(Rule.PROTECTED_PATH, message, edit.path)
        old, new = secrets.found_in(edit.before or b""), secrets.found_in(edit.after or b"")
        for name in sorted(new - old if edit.path in source.entries else new | old):
            message = f"holds the value of {name}, so the diff is left out of the packet"
            yield Finding(Rule.PROTECTED_PATH, message, edit.path)


def leaking_names(spec: ChangeSpec, changes: Sequence[Change]) -> Iterator[Finding]:
    """Each new file name or link target that holds the value of a `pass_env` variable."""
    secrets = spec.access.secrets
    for change in changes:
        old, new = (
            secrets.found_in(os.fsencode(f"{change.path}\0{node.target or ''}")) if node else set()
            for node in (change.before, change.after)
        )
        if change.before is None:
            # A folder that the source already has is no secret; a new one is a change of its own.
            new -= secrets.found_in(os.fsencode(change.path.rpartition("/")[0]))
        for name in sorted(new - old):
            message = f"is named after the value of {name}, so the change is left out of the packet"
            path = os.fsdecode(secrets.redact(os.fsencode(change.path)))
            yield Finding(Rule.PROTECTED_PATH, message, path)


def special_files(changes: Sequence[Change]) -> Iterator[Finding]:
    """Each special or unreadable file: git can't store it, and a proof could hang on it."""
    nodes = {change.path: change.after for change in changes}
    for path in written(changes):
        node = nodes[path]
        if node and node.type in ("fifo", "socket", "device"):
            what = "named pipe" if node.type == "fifo" else node.type
            yield failed_check(f"special:{path}", f"the candidate made a {what}", path)
    for path, node in nodes.items():
        needed = 0o500 if node and node.type == "directory" else 0o400
        if node and node.mode & needed != needed:
            yield failed_check(f"special:{path}", f"left unreadable (mode {node.mode:03o})", path)
