"""Arguments that several commands share, so that they agree."""

from pathlib import Path
from typing import Annotated

import typer

Packet = Annotated[
    str | None,
    typer.Argument(
        metavar="[PACKET]", help="A path or the start of an id. By default, build/latest."
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
Suites = Annotated[
    list[str] | None, typer.Option("--suite", metavar="NAME", help="Only this suite. Repeatable.")
]
Key = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE", help="The SSH key to sign with. By default, one made on first use."
    ),
]
