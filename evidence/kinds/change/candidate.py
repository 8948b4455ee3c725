"""Running the candidate."""

import codecs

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
    if done.error or done.exit_code == 0:
        return done
    problem = f"the patch does not apply: {done.last_words}"
    return attrs.evolve(done, error=Finding(Rule.PATCH_FAILED, problem))
