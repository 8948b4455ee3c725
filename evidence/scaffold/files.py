"""Choosing and writing a project's first files, and saying what is left for the user to do."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from evidence.model.errors import InvalidInput
from evidence.model.results import Initialized, Toolchain
from evidence.scaffold import detect, texts, workflow
from evidence.tree.git import git_root


def write_first_files(
    root: Path,
    *,
    contract: str,
    suites: Sequence[str],
    has_signers: bool,
    example: bool,
    github: bool,
    install_from: str | None,
) -> Initialized:
    """Write the files that the project lacks.

    `contract` is where the contract goes, and `suites` are the files of the suites that it has.
    """
    found = detect(root) if github or not (example or suites) else ()
    todo: list[str] = []
    if example:
        # Our fixtures don't belong beside a suite of the user's that has the same name.
        taken = tuple(path.removesuffix("suite.toml") for path in suites)
        files = {n: data for n, data in texts.files().items() if not n.startswith(taken)}
    else:
        files = {contract: texts.CONTRACT.encode()}
        for toolchain in () if suites else found:
            name = f"scenarios/{toolchain.language}/suite.toml"
            files[name] = texts.suite(toolchain).encode()
            todo += _gaps(toolchain, name)
    url = None
    if github:
        top = git_root(root) or root
        name = os.path.relpath(top / workflow.PATH, root)
        url = workflow.installed_from() if install_from is None else workflow.checked(install_from)
        folder, branch = os.path.relpath(root, top), workflow.main_branch(top)
        files[name] = workflow.render(found, folder, url, branch).encode()
        if os.path.lexists(root / name):
            url = None
        else:
            todo += _workflow_gaps(found, name, url, has_signers)
    written = _write(root, files)
    return Initialized(
        root=root,
        found=found,
        written=written,
        kept=tuple(sorted({*suites, *files} - {*written})),
        todo=tuple(todo),
        install_from=url,
    )


def _gaps(found: Toolchain, suite: str) -> Iterator[str]:
    if not found.scope:
        yield f"No source folder was found: set `scope` in {suite}."
    if not found.test:
        yield f"No test command was found: set `full_proof` in {suite}."
    yield from found.notes


def _workflow_gaps(
    found: tuple[Toolchain, ...], name: str, url: str | None, has_signers: bool
) -> Iterator[str]:
    if not all(toolchain.test for toolchain in found):
        yield f"No test command was found: set `--proof` in {name}."
    if url is None:
        yield (
            "evidence is on no package registry, and this copy came from no URL that CI can "
            f"reach. Set the repository variable {workflow.VARIABLE} to "
            "git+https://HOST/PATH@COMMIT."
        )
    if not has_signers:
        yield (
            "The gate fails until the base branch lists who may sign: "
            "`evidence signers add NAME --role review`."
        )
    yield (
        "Make a key with no passphrase, store it as the secret EVIDENCE_RUN_KEY, and list it: "
        "`evidence signers add ci --role run --key KEY.pub`."
    )
    yield "On GitHub, require the `gate` check, and up-to-date branches or a merge queue."


def _write(root: Path, files: Mapping[str, bytes]) -> tuple[str, ...]:
    new = [name for name in files if not os.path.lexists(root / name)]
    for folder in {folder for name in new for folder in Path(name).parents}:
        if os.path.lexists(root / folder) and not (root / folder).is_dir():
            raise InvalidInput(f"{root / folder} is not a folder.", "Move it, then try again.")
    # A suite's file comes last, so that a second try completes one that was cut short.
    for name in sorted(new, key=lambda name: name.endswith("/suite.toml")):
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        stream = path.open("xb")
        try:
            with stream:
                stream.write(files[name])
        except BaseException:
            path.unlink()
            raise
    return tuple(new)
