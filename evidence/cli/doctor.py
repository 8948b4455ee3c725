"""The command `doctor`."""

from typing import Annotated, Literal

import typer

import evidence
from evidence.cli import options
from evidence.cli.options import Many, many, variable
from evidence.cli.output import print_json


def doctor(
    tests: Annotated[
        bool, typer.Option("--tests/--no-tests", help="Run the project's tests once.")
    ] = True,
    isolation: Annotated[
        Literal["sandbox", "copy"],
        typer.Option(help="Where the tests run. In a copy, they have your rights."),
    ] = "sandbox",
    proofs: Annotated[Many, many("--proof", "CMD", "A test command to try instead.")] = None,
    network: Annotated[bool, typer.Option("--network", help="Allow the network.")] = False,
    read: Annotated[Many, many("--read", "PATH", "A path to show in the sandbox.")] = None,
    env: Annotated[Many, many("--env", "NAME=VALUE", "A variable to set.")] = None,
    pass_env: Annotated[Many, many("--pass-env", "NAME", "A variable to pass on.")] = None,
    as_json: options.Json = False,
) -> None:
    """Say what works here, and how to mend what doesn't.

    Checks git, the keys, the contract and the sandbox, and runs the tests that
    `evidence try` would choose, inside the sandbox. Changes nothing. Exits 1 if
    a check failed.

    \b
    Examples:
      evidence doctor
      evidence doctor --no-tests
      evidence doctor --read ~/data --pass-env DATABASE_URL
      evidence doctor --isolation copy
    """
    from evidence.report import results
    from evidence.report.screen import Screen, progress_bar

    with progress_bar() as progress:
        result = evidence.doctor(
            tests=tests,
            isolation=isolation,
            proofs=proofs or (),
            network=network,
            read=read or (),
            env=dict(map(variable, env or ())),
            pass_env=pass_env or (),
            progress=progress,
        )
    if as_json:
        print_json(result)
    else:
        results.diagnosis(Screen(), result)
    raise typer.Exit(0 if result.passed else 1)
