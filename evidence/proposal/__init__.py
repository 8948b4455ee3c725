"""The change that `try` is given, as a suite of one scenario."""

import contextlib
import os
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

import attrs

from evidence.history.project import ContractFile, Project, StrPath
from evidence.kinds.change.patches import BadPatch, parse
from evidence.kinds.change.placement import placement
from evidence.kinds.change.spec import ChangeKeys, ChangeSpec
from evidence.kinds.commands import expanded
from evidence.kinds.protocol import Place
from evidence.model import limits
from evidence.model.codec import Table, structure
from evidence.model.errors import InvalidInput
from evidence.model.run import SuiteRun
from evidence.runner.plan import SuitePlan
from evidence.runner.suites import Scenario, Suite, definition_of
from evidence.tree.git import git_root

NAME = "try"


def load(
    project: Project,
    here: Path,
    written: Table,
    *,
    budget: float | None,
    base: str | None,
    contract: StrPath | None,
) -> tuple[ChangeSpec, ContractFile]:
    """Check a scenario's keys, and return its spec and the contract that it is held to.

    Its commands run in `here`. Unless `contract` is given, that of the `base` commit applies.
    """
    root = project.root
    keys = _keys(written | {"tested": not written["family"], "budget": budget}, root)
    commit = None if base is None else project.commit(base)
    applied = project.contract_at(commit) if commit and not contract else project.contract(contract)
    keys.check_budget(applied.rules)
    spec = ChangeSpec(
        keys=keys,
        source=str(root),
        access=keys.access(Place(here, NAME, written)),
        base=commit,
        cwd="" if here == root else str(here.relative_to(root)),
    )
    return spec, applied


def _read_file(name: str) -> bytes:
    try:
        with open(name, "rb") as stream:
            limits.PATCH.check(os.fstat(stream.fileno()).st_size, f"The patch {name}")
            return read_patch(stream)
    except OSError as error:
        raise InvalidInput(
            f"The patch {name} can't be read: {error.strerror}.", "Check the path."
        ) from None


def read_patch(stream: BinaryIO) -> bytes:
    """A patch's bytes. One that is over the limit is refused before its end is read."""
    data = bytearray()
    while chunk := stream.read(1 << 20):
        data += chunk
        limits.PATCH.check(len(data), "The patch")
    return bytes(data)


def readable(paths: Iterable[StrPath]) -> list[str]:
    """The absolute paths for `--read`. Raises if one doesn't exist."""
    names = [os.fspath(path) for path in paths]
    for name in names:
        if not os.path.exists(expanded(name)):
            raise InvalidInput(f"--read names {name}, which does not exist.", "Check the path.")
    return [os.path.abspath(expanded(name)) for name in names]


def _keys(written: Table, root: Path) -> ChangeKeys:
    try:
        keys = structure({"id": NAME, "source": ".", **written}, ChangeKeys, NAME)
    except InvalidInput as error:
        problem = error.problem.replace("`full_proof", "`proof", 1)
        raise InvalidInput(problem, error.mend) from None
    if not keys.scope:
        raise InvalidInput("Nothing says what may change.", "Give a scope: --scope 'src/**'")
    if not keys.full_proof:
        raise InvalidInput("Nothing would check the change.", "Give a proof: --proof 'pytest -q'")
    for proof in keys.full_proof:
        if proof[0].startswith("-"):
            raise InvalidInput(
                f"`{proof[0]}` is given as a proof of its own.",
                "Each proof is one whole command, such as 'pytest -q'.",
            )
    for pattern in keys.scope:
        if os.path.isdir(root / pattern) and not os.path.islink(root / pattern):
            whole = os.path.normpath(f"{pattern}/**")
            raise InvalidInput(
                f"The scope `{pattern}` is a folder, and a scope matches files.",
                f"For all that it holds, write --scope '{whole}', with the quotes.",
            )
    return keys


@contextlib.contextmanager
def with_patch(spec: ChangeSpec, patch: StrPath | bytes | None) -> Iterator[ChangeSpec]:
    """The spec with its patch in a file, which lasts until the end of the block."""
    if patch is None:
        yield spec
        return
    name = "stdin" if isinstance(patch, bytes) else os.fspath(patch)
    data = patch if isinstance(patch, bytes) else _read_file(name)
    root = Path(spec.source)
    try:
        options = placement(parse(data), root, spec.cwd, top=git_root(root))
    except BadPatch as error:
        source = "on stdin" if isinstance(patch, bytes) else name
        raise InvalidInput(f"The patch {source} {error.problem}", error.mend) from None
    with contextlib.ExitStack() as cleanup:
        if isinstance(patch, bytes) or not os.path.isfile(name):
            # A pipe can be read only once.
            file = Path(cleanup.enter_context(tempfile.TemporaryDirectory()), "stdin")
            file.write_bytes(data)
        else:
            file = Path(name).resolve()
        keys = attrs.evolve(spec.keys, patch=file.name)
        yield attrs.evolve(spec, keys=keys, patch=str(file), patch_options=options)


def plan(spec: ChangeSpec, written: Table) -> SuitePlan:
    """A suite that holds only this change."""
    scenario = Scenario(
        id=NAME,
        kind="change",
        spec=spec,
        scope=spec.keys.scope,
        folder=Path(spec.source),
        definition=definition_of(written),
        is_proposal=True,
    )
    return SuitePlan(
        suite=Suite(name=NAME, kind="change", scenarios=(scenario,)),
        selected=(scenario,),
        summary=SuiteRun(name=NAME, kind="change"),
    )


def limitations(spec: ChangeSpec) -> Iterator[str]:
    root = Path(spec.source)
    if spec.base and (top := git_root(root)) and top != root:
        yield f"Only {root.relative_to(top)}/ was judged, not the rest of its repository."
