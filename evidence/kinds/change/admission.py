"""What stops a candidate before it runs: its tools, its claims and its owner."""

import os
from collections.abc import Iterator

from evidence.kinds.change.guards import Guards
from evidence.kinds.change.spec import Spec
from evidence.kinds.commands import check_version
from evidence.model.outcomes import Finding, Rule, failed_check
from evidence.model.patterns import matcher, outside
from evidence.model.text import some
from evidence.packet.inventory import Inventory
from evidence.workspace.disposable import Workspace, missing_tool
from evidence.workspace.lab import Lab


def check_tools(spec: Spec, workspace: Workspace, lab: Lab) -> Iterator[Finding]:
    command, wanted = spec.keys.command, spec.keys.tool_version
    if command:
        tool = lab.tool(workspace, command[0], spec.access, cwd=spec.cwd, ask=bool(wanted))
        if tool is None:
            yield missing_tool(command[0])
        else:
            yield from check_version(tool, wanted)
    for name in dict.fromkeys(proof[0] for proofs in spec.proofs.values() for proof in proofs):
        if lab.tool(workspace, name, spec.access, cwd=spec.cwd) is None:
            yield missing_tool(name)


def claimed(spec: Spec) -> tuple[str, ...] | None:
    claims = spec.keys.claims
    return None if claims is None else tuple(sorted({os.path.normpath(path) for path in claims}))


def check_claims(spec: Spec, guards: Guards) -> Iterator[Finding]:
    claims = claimed(spec) or ()
    if not spec.keys.scope:
        yield failed_check("scope", "the scope is empty, so no change could be admitted")
    for path in outside(spec.keys.scope, claims):
        yield Finding(Rule.OUT_OF_SCOPE_CLAIM, "claimed, but outside the scope", path)
    for path in claims:
        if finding := guards.by_name(path):
            yield finding


def check_owner(spec: Spec, source: Inventory) -> Iterator[Finding]:
    owner = spec.keys.owner
    if owner is None:
        return
    in_scope = filter(matcher(spec.keys.scope), source.entries)
    owners = sorted(path for path in in_scope if f"/{path}".endswith(f"/{owner}"))
    if len(owners) != 1:
        found = f"{len(owners)} files in scope: {some(owners)}" if owners else "no file in scope"
        yield Finding(Rule.AMBIGUOUS_OWNER, f"the owner `{owner}` names {found}")
