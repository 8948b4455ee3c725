"""The commands under `signers`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

import evidence
from evidence.cli import options
from evidence.cli.output import print_json
from evidence.cli.streams import typed

if TYPE_CHECKING:
    from evidence.model.results import SignerList

app = typer.Typer(rich_markup_mode=None)
Role = Literal["run", "review"]


@app.callback(invoke_without_command=True)
def signers(context: typer.Context, as_json: options.Json = False) -> None:
    """Say whose keys may run and review.

    \b
    Examples:
      evidence signers add reviewer@example.invalid --role review
      evidence signers add ci --role run --key ci.pub
      evidence signers retire ci
    """
    if context.invoked_subcommand is None:
        list_signers(as_json)


@app.command()
def add(
    name: Annotated[str, typer.Argument(metavar="NAME", help="Whose key it is.")],
    role: Annotated[Role, typer.Option(help="What it may sign.")],
    key: Annotated[
        str | None,
        typer.Option(
            metavar="FILE|KEY", help="A .pub file, or its line. By default, your own for the role."
        ),
    ] = None,
    aliases: Annotated[
        options.Many, options.many("--alias", "NAME", "Another login or email of the same person.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """List a key in .evidence/allowed_signers.

    Once that file exists, only listed keys count.

    \b
    Examples:
      evidence signers add reviewer@example.invalid --role review
      evidence signers add ci --role run --key ci.pub
      evidence signers add LOGIN --alias reviewer@example.invalid --role review
    """
    added = evidence.signers.add(name, role=role, public_key=key, aliases=aliases or ())
    _print(added, "Added", as_json)


@app.command()
def retire(
    name: Annotated[str, typer.Argument(metavar="NAME", help="A name, or one key's fingerprint.")],
    role: Annotated[Role | None, typer.Option(help="Only the name's keys for this role.")] = None,
    notes: Annotated[str, typer.Option(metavar="TEXT", help="Why.")] = "",
    key: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The review key that signs the retirement.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """End a signer's keys for good.

    What the ledger holds now stays valid. Nothing else that they sign counts,
    whatever time it claims.

    \b
    Examples:
      evidence signers retire ci --notes 'The key was replaced'
    """
    retired = evidence.signers.retire(name, role=role, key=key, notes=typed(notes))
    _print(retired, "Retired", as_json)


@app.command("list")
def list_signers(as_json: options.Json = False) -> None:
    """Show each listed key, its roles and whether it is in service.

    \b
    Examples:
      evidence signers list --json
    """
    _print(evidence.signers.list(), "", as_json)


def _print(result: "SignerList", verb: str, as_json: bool) -> None:
    from evidence.report import results as report
    from evidence.report.screen import Screen

    if as_json:
        print_json(result)
    else:
        report.signer_list(Screen(), result, verb)
