"""The command `try`."""

import os
import sys
from itertools import takewhile
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer.core import TyperCommand

import evidence
from evidence.cli import options
from evidence.cli.options import Many, many, variable
from evidence.cli.run import finish_run
from evidence.model.errors import InvalidInput
from evidence.model.text import some


class AfterDashes(TyperCommand):
    """Takes only what follows `--` as the command: an extra word before it is never run."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        after = len(args[len(list(takewhile("--".__ne__, args))) + 1 :])
        rest = super().parse_args(ctx, args)
        words = ctx.params.get("command") or ()
        unexpected = words[: max(0, len(words) - after)]
        if not unexpected or ctx.resilient_parsing:
            return rest
        if all(map(os.path.lexists, unexpected)):
            raise InvalidInput(
                f"No option takes {some(unexpected, 3)}. Did the shell expand a pattern?",
                "Quote each pattern, and repeat the option: --scope 'src/**' --scope 'tests/**'",
            )
        raise InvalidInput(
            f"No option takes {some(unexpected, 3)}.",
            "Quote each proof (--proof 'pytest -q'), and put a command to judge after `--`.",
        )


def try_change(
    command: Annotated[
        Many, typer.Argument(metavar="-- COMMAND", help="A command whose writes are judged.")
    ] = None,
    scope: Annotated[
        Many, many("--scope", "GLOB", "What may change, from the project root.")
    ] = None,
    proofs: Annotated[
        Many, many("--proof", "CMD", "A check to run before and after the change.")
    ] = None,
    patch: Annotated[
        str | None, typer.Option(metavar="FILE", help="A patch to judge; `-` reads stdin.")
    ] = None,
    base: Annotated[
        str | None,
        typer.Option(metavar="REV", help="Judge the working tree as a change to this commit."),
    ] = None,
    commit: Annotated[
        str | None,
        typer.Option(metavar="REV", help="Judge this commit against its parent."),
    ] = None,
    family: Annotated[
        Literal["formatter_only"] | None,
        typer.Option(help="Also check that only the layout changed."),
    ] = None,
    timeout: Annotated[
        float | None,
        typer.Option(
            metavar="SECONDS", help="The time that each command may take. By default 600."
        ),
    ] = None,
    network: Annotated[
        bool | None, typer.Option("--network/--no-network", help="Allow the network, or don't.")
    ] = None,
    read: Annotated[Many, many("--read", "PATH", "A path to show in the sandbox.")] = None,
    env: Annotated[Many, many("--env", "NAME=VALUE", "A variable to set.")] = None,
    pass_env: Annotated[
        Many, many("--pass-env", "NAME", "A variable to pass on, and redact from logs.")
    ] = None,
    caches: Annotated[
        Many, many("--cache", "GLOB", "Writes to throw away, such as build products.")
    ] = None,
    strict: options.Strict = False,
    budget: Annotated[
        float | None,
        typer.Option(
            metavar="SECONDS",
            help="The time for finding out whether the tests would notice a wrong change. "
            "By default twice a run of the tests, and at least 20. 0 turns it off.",
        ),
    ] = None,
    behaviour: Annotated[
        bool | None,
        typer.Option(
            "--behaviour/--no-behaviour",
            help="Call the old and the new Python code with generated inputs, and show what "
            "differs. By default only in the sandbox: in a copy, such a call can reach your files.",
        ),
    ] = None,
    isolation: options.Isolation = None,
    contract: options.Contract = None,
    out_dir: options.OutDir = None,
    key: options.Key = None,
    pr_number: options.PrNumber = None,
    authors: options.Authors = None,
    sarif: options.Sarif = None,
    as_json: options.Json = False,
) -> None:
    """Judge one change, with no set-up, and write a signed packet.

    With no flags, the change is your uncommitted work, or else your branch, and the
    proofs are those of the contract's `try` table, or else the tests that are found.
    A flag overrides only its own part. The change is made in a disposable workspace:
    your files stay as they are. Exits 0 if it passed, 1 if it failed, 2 if there is
    nothing to judge, and 3 if it could not be measured.

    \b
    Examples:
      evidence try
      evidence try --proof 'make check'
      evidence try --commit HEAD
      evidence try --scope 'src/**' --proof 'pytest -q' --patch fix.patch
      evidence try --scope 'src/**' --proof 'npm test' --base origin/main
      evidence try --scope '**/*.py' --proof pytest -- ruff format
    """
    from evidence.proposal import read_patch
    from evidence.report import choices
    from evidence.report.screen import Screen, progress_bar

    given = read_patch(sys.stdin.buffer) if patch == "-" else patch
    choice = evidence.choose_try(
        scope=scope or None,
        proofs=proofs or None,
        patch=given,
        base=base,
        commit=commit,
        command=command or None,
        timeout=timeout,
        network=network,
        read=[Path(path) for path in read] if read else None,
        env=dict(map(variable, env or ())),
        pass_env=pass_env or None,
        caches=caches or None,
        budget=budget,
        behaviour=behaviour,
        contract=contract,
        out_dir=out_dir,
    )
    choices.say(Screen(stderr=True), choice)
    with progress_bar() as progress:
        view = evidence.try_change(
            **choice.arguments,
            family=family,
            strict=strict,
            isolation=isolation,
            key=key,
            pr_number=pr_number,
            authors=authors or (),
            sarif=sarif,
            progress=progress,
        )
    finish_run(view, as_json, choices.document(choice))
