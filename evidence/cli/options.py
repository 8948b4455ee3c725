"""Arguments that several commands share, so that they agree."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from evidence.model.errors import InvalidInput

Packet = Annotated[
    str | None,
    typer.Argument(
        metavar="PACKET", help="A path or the start of an id. By default, build/latest."
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
Suites = Annotated[
    list[str] | None, typer.Option("--suite", metavar="NAME", help="Only this suite. Repeatable.")
]
Key = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE", help="The SSH key to sign with. By default, the environment's or your own."
    ),
]
Signers = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Who may sign. By default, .evidence/allowed_signers."),
]
OutDir = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Where packets go. By default, the project's build/."),
]
Contract = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="The rules. By default, contracts/default.toml."),
]
Isolation = Annotated[
    Literal["auto", "sandbox", "copy"] | None,
    typer.Option(help="How candidates are contained. By default, as the contract says."),
]
PrNumber = Annotated[
    int | None,
    typer.Option(metavar="N", help="The pull request. A defer or reject holds all its packets."),
]
Authors = Annotated[
    list[str] | None,
    typer.Option(
        "--author",
        metavar="NAME",
        help="The login or email of an author, whose acceptance won't count. Repeatable.",
    ),
]
Strict = Annotated[bool, typer.Option("--strict", help="Make every advisory block.")]
Timestamp = Annotated[
    str | None,
    typer.Option(metavar="URL", help="Have this RFC 3161 authority vouch for the time."),
]
Sarif = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Also write findings and advisories for code scanning."),
]
Many = list[str] | None


def many(flag: str, metavar: str, text: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=f"{text} Repeatable.")


def variable(setting: str) -> tuple[str, str]:
    name, equals, value = setting.partition("=")
    if not (name and equals):
        raise InvalidInput(
            f"--env takes NAME=VALUE, not `{setting}`.",
            "To pass on one of your own variables, use --pass-env NAME.",
        )
    return name, value
