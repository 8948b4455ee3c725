"""`family = "formatter_only"`: the same programs as before, and nothing left for a second pass."""

from collections.abc import Iterator, Sequence

from attrs import frozen

from evidence.kinds.change.candidate import run_command
from evidence.kinds.change.edit import Edit
from evidence.kinds.change.spec import ChangeSpec
from evidence.languages.parsing import first_difference
from evidence.languages.shapes import Unparsable
from evidence.model.changes import Change, written
from evidence.model.findings import Finding, Rule, failed_check
from evidence.model.text import some
from evidence.workspace.tree import without_caches
from evidence.workspace.workspace import Workspace


@frozen
class SyntaxComparison:
    findings: tuple[Finding, ...]
    unread: tuple[str, ...]
    """Changed files that have no grammar, or didn't parse before."""

    @property
    def same(self) -> bool | None:
        return False if self.findings else None if self.unread else True


def compare_syntax(edits: Sequence[Edit]) -> SyntaxComparison:
    findings, unread = [], []
    for edit in edits:
        path, line = edit.path, None
        if edit.before is None or edit.after is None:
            problem = f"a formatter {'added' if edit.before is None else 'deleted'} this file"
        elif edit.link:
            problem = "a formatter made, replaced or repointed this link"
        elif edit.before == edit.after:
            problem = "a formatter changed this file's exec bit"
        else:
            try:
                line = first_difference(path, edit.before, edit.after)
            except Unparsable:
                unread.append(path)
            if line is None:
                continue
            problem = "more than formatting changed: the syntax tree differs"
        findings.append(Finding(Rule.CHECK_FAILED, problem, path, line, f"syntax:{path}"))
    return SyntaxComparison(tuple(findings), tuple(unread))


@frozen
class SecondPass:
    changes: tuple[Change, ...]
    """From the state that the first pass left."""
    findings: tuple[Finding, ...]
    log: bytes


def second_pass(spec: ChangeSpec, workspace: Workspace, first: Sequence[Change]) -> SecondPass:
    """Run the formatter again on its own output, then put back what the first pass left."""
    tree = workspace.tree
    # A cache would let the formatter skip the files that it has just written.
    workspace.clear_shared()
    done = run_command(spec, workspace)
    seen = tree.observe(thorough=True)
    old = {change.path: change.after for change in first}
    new = {c.path: c.after for c in without_caches(seen, tree.inventory, spec.keys.caches)}
    steps = (
        Change(path, old.get(path, tree.before(path)), new.get(path, tree.before(path)))
        for path in sorted(old.keys() | new.keys())
    )
    changes = tuple(step for step in steps if step.before != step.after)
    tree.keep(change for change in changes if change.path in new)
    tree.reset(first, seen)
    # Some fixers exit 1 when they change something, and 0 when they don't.
    error = None if done.exit_code == 0 else done.error
    return SecondPass(changes, tuple(_not_idempotent(changes, error)), done.log)


def _not_idempotent(changes: Sequence[Change], error: Finding | None) -> Iterator[Finding]:
    if error:
        yield failed_check("idempotent", f"not idempotent: in a second pass, {error.message}")
    if paths := written(changes):
        message = f"not idempotent: a second pass changed {some(paths)}"
        yield failed_check("idempotent", message, paths[0])
