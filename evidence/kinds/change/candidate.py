"""Running the candidate."""

import os
import re
from pathlib import Path

import attrs

from evidence.kinds.change.patches import BadPatch, Patch, damage, parse, placement
from evidence.kinds.change.spec import ChangeSpec
from evidence.model.findings import Finding, Rule
from evidence.workspace.diffs import apply_patch
from evidence.workspace.process import Finished
from evidence.workspace.workspace import Workspace

_UNCHECKED = (
    "The patch adds lines with no context, so only its line numbers placed them: "
    "check in the diff that they are where they belong."
)


def run_command(spec: ChangeSpec, workspace: Workspace) -> Finished:
    assert spec.keys.command
    done = workspace.run(spec.keys.command, spec.access, timeout=spec.keys.timeout, cwd=spec.cwd)
    if done.error or done.exit_code == spec.keys.expect_exit:
        return done
    said = f": {done.last_words}" if done.last_words else ""
    message = f"the candidate exited with {done.exit_code}{said}"
    return attrs.evolve(done, error=Finding(Rule.CRASH, message))


def run_patch(spec: ChangeSpec, workspace: Workspace, data: bytes) -> tuple[Finished, list[str]]:
    """Apply all of a patch, or fail with `patch-failed`. Also returns the limitations."""
    try:
        patch = parse(data)
        options = spec.patch_options or placement(patch, Path(spec.source))
    except BadPatch as error:
        problem = f"the patch {error.problem} {error.mend}"
        return Finished(None, error=Finding(Rule.PATCH_FAILED, problem)), []
    if patch.lacks_context:
        options += ("--unidiff-zero",)
    done = apply_patch(workspace, patch.text, *options)
    if done.exit_code == 0:
        return done, [_UNCHECKED] if patch.inserts_unchecked else []
    # Git aborts on some damaged headers.
    if done.error and done.error.rule is not Rule.CRASH:
        return done, []
    problem = f"the patch does not apply: {done.error.message if done.error else done.last_words}"
    cause = None
    if failed := re.findall(r"(?m)^error: patch failed: (.+):(\d+)$", done.stderr.text):
        path, line = failed[-1]
        problem = f"the patch does not apply: its hunk at line {line} of {path} doesn't match"
        cause = _line_ends(patch, workspace, path)
    if cause:
        problem += f"; {cause}. Make the patch from this file, with `git diff --output=FILE`"
    elif signs := damage(data):
        problem += f"; {signs}. If that happened in saving it, get it again as it was written"
    return attrs.evolve(done, error=Finding(Rule.PATCH_FAILED, problem)), []


def _line_ends(patch: Patch, workspace: Workspace, path: str) -> str | None:
    """Says so if the file's line ends are not the ones that the patch expects."""
    tree, name = workspace.tree, os.fsencode(os.path.basename(path))
    node = tree.before(path) if path in tree.inventory.entries else None
    if node is None or node.type != "file":
        return None
    crlf = b"\r\n" in tree.content(path, node)
    named = [file for file in patch.files if name in map(os.path.basename, file.names)]
    if any(file.crlf == crlf for file in named or patch.files):
        return None
    has, expected = ("CRLF", "LF") if crlf else ("LF", "CRLF")
    problem = f"the file has {has} line ends, and the patch expects {expected}"
    return problem if crlf else f"{problem} (it has mixed line ends)"
