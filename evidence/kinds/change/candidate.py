"""Running the candidate."""

import codecs
import re

import attrs

from evidence.kinds.change.spec import Spec
from evidence.model.outcomes import Finding, Rule
from evidence.workspace.diffs import apply_patch
from evidence.workspace.disposable import Workspace
from evidence.workspace.process import Finished


def run_command(spec: Spec, workspace: Workspace) -> Finished:
    assert spec.keys.command
    done = workspace.run(spec.keys.command, spec.access, timeout=spec.keys.timeout, cwd=spec.cwd)
    if done.error or done.exit_code == spec.keys.expect_exit:
        return done
    said = f": {done.last_words}" if done.last_words else ""
    message = f"the candidate exited with {done.exit_code}{said}"
    return attrs.evolve(done, error=Finding(Rule.CRASH, message))


def run_patch(workspace: Workspace, patch: bytes, *options: str) -> Finished:
    if patch.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        problem = "the patch is saved as UTF-16: write it with `git diff --output=FILE`"
        return Finished(None, error=Finding(Rule.PATCH_FAILED, problem))
    patch = patch.removeprefix(codecs.BOM_UTF8)
    # Git ends its own header lines with LF, so a patch with no bare LF was converted whole.
    if patch.count(b"\r\n") == patch.count(b"\n"):
        patch = patch.replace(b"\r\n", b"\n")
    done = apply_patch(workspace, patch if patch.endswith(b"\n") else patch + b"\n", *options)
    # Git aborts on some damaged headers.
    if done.exit_code == 0 or (done.error and done.error.rule is not Rule.CRASH):
        return done
    problem = f"the patch does not apply: {done.error.message if done.error else done.last_words}"
    if signs := damage(patch):
        problem += f"; {signs}. If that happened in saving it, get it again as it was written"
    return attrs.evolve(done, error=Finding(Rule.PATCH_FAILED, problem))


def damage(patch: bytes) -> str:
    """What an editor, a terminal or a mail program may have done to a patch that git refuses."""
    signs = {
        "it is empty": not patch.strip(),
        "its lines end in CR, not LF": b"\r" in patch and b"\n" not in patch.rstrip(),
        "it has mixed line ends": 0 < patch.count(b"\r\n") < patch.count(b"\n"),
        "it has trailing spaces added": re.search(rb"(?m)^@@ .*[ \t]\r?$", patch),
        "it has colour codes": re.search(rb"(?m)^\x1b\[[\d;]*m", patch),
        "it has no-break spaces": re.search(rb"(?m)^(?:[a-z@]*|---|\+\+\+)\xc2\xa0", patch),
    }
    return " and ".join(sign for sign, seen in signs.items() if seen)
