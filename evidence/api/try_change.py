"""`evidence try`: one change to a packet, with no suite file."""

import contextlib
import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import BinaryIO, Literal

import attrs

from evidence.api.arguments import many
from evidence.api.recording import Recording
from evidence.history.project import Project, StrPath
from evidence.kinds.change.patches import BadPatch, parse, placement
from evidence.kinds.change.spec import ChangeKeys, ChangeSpec
from evidence.kinds.commands import expanded
from evidence.kinds.protocol import Place
from evidence.model import limits
from evidence.model.codec import Table, structure
from evidence.model.contract import Isolation
from evidence.model.errors import InvalidInput
from evidence.model.results import PacketView, Progress
from evidence.model.run import SuiteRun
from evidence.runner.plan import SuitePlan
from evidence.runner.suites import Scenario, Suite, definition_of
from evidence.tree.git import git_root


def read(name: str) -> bytes:
    try:
        with open(name, "rb") as stream:
            limits.PATCH.check(os.fstat(stream.fileno()).st_size, f"The patch {name}")
            return read_from(stream)
    except OSError as error:
        raise InvalidInput(
            f"The patch {name} can't be read: {error.strerror}.", "Check the path."
        ) from None


def read_from(stream: BinaryIO) -> bytes:
    data = bytearray()
    while chunk := stream.read(1 << 20):
        data += chunk
        limits.PATCH.check(len(data), "The patch")
    return bytes(data)


NAME = "try"
Command = str | Sequence[str]


def try_change(
    *,
    scope: Iterable[str],
    proofs: Iterable[Command],
    patch: StrPath | bytes | None = None,
    base: str | None = None,
    command: Command | None = None,
    family: Literal["formatter_only"] | None = None,
    timeout: float = 600,
    network: bool = False,
    read: Iterable[StrPath] = (),
    env: Mapping[str, str] | None = None,
    pass_env: Iterable[str] = (),
    caches: Iterable[str] = (),
    strict: bool = False,
    budget: float | None = None,
    isolation: Isolation | None = None,
    contract: StrPath | None = None,
    out_dir: StrPath | None = None,
    key: StrPath | None = None,
    pr_number: int | None = None,
    project: StrPath | None = None,
    progress: Progress | None = None,
) -> PacketView:
    """Judge one change, and write a signed packet, whatever its status.

    The change is a `patch` (a file, or its bytes), the working tree since `base`, or what
    `command` writes. Commands run in `project`, by default the working folder. With `strict`,
    every advisory blocks. `budget` is the seconds to spend on whether the tests would notice a
    wrong change: by default twice a run of the tests and at least 20, and 0 for none.
    """
    if [patch, base, command].count(None) != 2:
        raise InvalidInput(
            "`try` judges exactly one change.", "Give --patch FILE, --base REV or -- COMMAND."
        )
    found, here = Project.find(project), Path(project or ".").resolve()
    written: Table = {
        "scope": many(scope),
        "full_proof": many(proofs),
        "command": command,
        "family": family,
        "timeout": timeout,
        "network": network,
        "read": _readable(read),
        "env": dict(env or {}),
        "pass_env": many(pass_env),
        "caches": many(caches),
    }
    keys = _keys(written | {"tested": not family, "budget": budget}, found.root)
    commit = None if base is None else found.commit(base)
    applied = found.contract_at(commit) if commit and not contract else found.contract(contract)
    keys.check_budget(applied.rules)
    spec = ChangeSpec(
        keys=keys,
        source=str(found.root),
        access=keys.access(Place(here, NAME, written)),
        base=commit,
        cwd="" if here == found.root else str(here.relative_to(found.root)),
    )
    with _with_patch(spec, patch) as spec:
        return Recording(
            command="try",
            project=found,
            contract=applied,
            out_dir=out_dir,
            key=key,
            isolation=isolation,
            pr_number=pr_number,
            progress=progress,
            strict=strict,
            base=commit,
            signers=found.signers_at(commit) if commit else None,
            not_source=(Path(spec.patch),) if spec.patch else (),
            limitations=tuple(_limitations(spec)),
        ).make([_plan(spec, written)])


def _readable(paths: Iterable[StrPath]) -> list[str]:
    names = [os.fspath(path) for path in many(paths)]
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
def _with_patch(spec: ChangeSpec, patch: StrPath | bytes | None) -> Iterator[ChangeSpec]:
    if patch is None:
        yield spec
        return
    name = "stdin" if isinstance(patch, bytes) else os.fspath(patch)
    data = patch if isinstance(patch, bytes) else read(name)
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


def _plan(spec: ChangeSpec, written: Table) -> SuitePlan:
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


def _limitations(spec: ChangeSpec) -> Iterator[str]:
    root = Path(spec.source)
    if spec.base and (top := git_root(root)) and top != root:
        yield f"Only {root.relative_to(top)}/ was judged, not the rest of its repository."
