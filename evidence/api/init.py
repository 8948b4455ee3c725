"""`evidence init`: a project's first contract, suite and workflow."""

import os
from pathlib import Path

from evidence.history.project import CONTRACT, SIGNERS, Project, StrPath
from evidence.model.errors import InvalidInput
from evidence.model.results import Initialized
from evidence.scaffold import has_manifest
from evidence.scaffold.files import write_first_files


def init(
    *,
    example: bool = False,
    github: bool = False,
    install_from: str | None = None,
    project: StrPath | None = None,
) -> Initialized:
    """Write a contract and a suite that fit the project. No file is ever overwritten.

    `example` writes the shipped suites instead. `github` adds a workflow, which installs evidence
    from the URL `install_from`, by default from where this copy came.
    """
    if install_from is not None and not github:
        raise InvalidInput("--install-from is for the workflow.", "Add --github, or leave it out.")
    root = _root(project, example)
    return write_first_files(
        root,
        contract=CONTRACT,
        suites=[f"scenarios/{name}/suite.toml" for name in Project(root).suite_files()],
        has_signers=os.path.isfile(root / SIGNERS),
        example=example,
        github=github,
        install_from=install_from,
    )


def _root(start: StrPath | None, example: bool) -> Path:
    """The nearest folder with a manifest, no higher than the project's root."""
    top, here = Project.find(start).root, Path(start or ".").resolve()
    if example:
        return here
    folders = (folder for folder in (here, *here.parents) if folder.is_relative_to(top))
    return next(filter(has_manifest, folders), top)
