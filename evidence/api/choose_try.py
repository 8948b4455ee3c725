"""What `evidence try` does where its flags are silent."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from evidence.api.arguments import many
from evidence.history.project import CONTRACT, ContractFile, Project, StrPath
from evidence.model.choices import Chosen, TryChoice
from evidence.model.codec import Table
from evidence.model.errors import InvalidInput
from evidence.proposal.settings import resolve
from evidence.proposal.work import commit_and_parent, find_work, work_of_commit
from evidence.tree.listing import Exclusions


def choose_try(
    *,
    scope: Iterable[str] | None = None,
    proofs: Iterable[str | Sequence[str]] | None = None,
    patch: StrPath | bytes | None = None,
    base: str | None = None,
    commit: str | None = None,
    command: str | Sequence[str] | None = None,
    timeout: float | None = None,
    network: bool | None = None,
    read: Iterable[StrPath] | None = None,
    env: Mapping[str, str] | None = None,
    pass_env: Iterable[str] | None = None,
    caches: Iterable[str] | None = None,
    budget: float | None = None,
    behaviour: bool | None = None,
    contract: StrPath | None = None,
    out_dir: StrPath | None = None,
    project: StrPath | None = None,
) -> TryChoice:
    """Choose the arguments of `try_change` that are not given. Nothing is run or written.

    The change is the uncommitted work, or else the branch. The rest comes from the `[try]` table
    of the base's contract, or else is detected. Then call `try_change(**choice.arguments)`.
    """
    found, here = Project.find(project), Path(project or ".").resolve()
    lists = {"scope": scope, "proofs": proofs, "read": read, "pass_env": pass_env, "caches": caches}
    flags: Table = {name: many(value) for name, value in lists.items() if value is not None}
    single = {"timeout": timeout, "network": network, "budget": budget, "behaviour": behaviour}
    flags |= {name: value for name, value in single.items() if value is not None}
    flags |= {"env": dict(env)} if env else {}
    change = {"patch": patch, "base": base, "commit": commit, "command": command}
    named = any(value is not None for value in change.values())

    def rules(at: str | None) -> ContractFile:
        return found.contract_at(at) if at and not contract else found.contract(contract)

    def caches_at(at: str) -> list[str]:
        values = resolve(found.root, rules(at), base=at, here=here, flags=flags).values
        return list(values.get("caches", ()))

    chosen, notes = list[Chosen](), list[str]()
    if not named:
        exclusions = Exclusions.of(found.root, found.output_folder(out_dir))
        work = find_work(found.root, exclusions, caches_at)
        change["base"] = base = work.base
        others = "--base REV, --commit REV, --patch FILE or -- COMMAND"
        chosen.append(Chosen(part="change", value=work.what, origin="detected", flag=others))
        notes += work.notes
    start = None if base is None else found.commit(base)
    if commit is not None:
        change["commit"], start = commit_and_parent(found, commit)
        work = work_of_commit(found, str(change["commit"]), start)
        chosen.append(Chosen(part="change", value=work.what, origin="flag", flag="--commit REV"))
    applied = rules(start)
    # A call that names the change, the scope and the proofs leaves nothing to be guessed.
    complete = named and {"scope", "proofs"} <= flags.keys()
    settings = resolve(
        found.root, applied, base=start, here=here, flags=flags, detecting=not complete
    )
    settings.require_proofs()
    if command is not None and settings.folder != here:
        raise InvalidInput(
            f"The proofs run in {settings.folder}, and the command would have to run there too.",
            "Go to that folder, or give a --proof that runs in this one.",
        )
    if start and not contract and not complete:
        notes += _unread_table(found, applied)
    places = {"contract": contract, "out_dir": out_dir, "project": settings.folder}
    return TryChoice(
        arguments=settings.values | change | places,
        chosen=(*chosen, *settings.chosen),
        notes=(*notes, *settings.notes),
    )


def _unread_table(project: Project, applied: ContractFile) -> Iterator[str]:
    try:
        differs = project.contract().rules.try_ != applied.rules.try_
    except InvalidInput:
        differs = True
    if differs:
        yield (
            f"{CONTRACT} differs from the base's. `[try]` is read from the base, "
            "so that a change can't pick its own proofs."
        )
