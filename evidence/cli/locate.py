from pathlib import Path
from typing import Annotated, Any

import typer

import evidence
from evidence.cli import options
from evidence.cli.encoding import typed
from evidence.cli.output import print_json, warn


def _selector(name: str, metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, envvar=f"EVIDENCE_SELECTOR_{name}", help=text)


def locate(
    request: Annotated[str, typer.Argument(metavar="REQUEST", help="What should change.")],
    root: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The source. By default, the project.")
    ] = None,
    top: Annotated[int, typer.Option(metavar="N", help="Candidates to list.")] = 5,
    ai: Annotated[
        bool, typer.Option("--ai", help="Ask the selector at medium confidence too.")
    ] = False,
    intents: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Descriptions of anchors, as JSON.")
    ] = None,
    selector_url: Annotated[
        str | None, _selector("URL", "URL", "An OpenAI-compatible server. There is no default.")
    ] = None,
    selector_model: Annotated[str | None, _selector("MODEL", "NAME", "Its model.")] = None,
    selector_key_env: Annotated[
        str | None, _selector("KEY_ENV", "NAME", "The variable that holds its key.")
    ] = None,
    selector_command: Annotated[
        str | None, _selector("COMMAND", "CMD", "A program to ask instead of a server.")
    ] = None,
    selector_timeout: Annotated[
        float, _selector("TIMEOUT", "SECONDS", "The time for each attempt.")
    ] = 30,
    selector_retries: Annotated[int, _selector("RETRIES", "N", "Retries of a server, 0 to 5.")] = 2,
    as_json: options.Json = False,
) -> None:
    """Suggest the file and the function that a request concerns.

    It writes nothing, and contacts nothing unless you name a selector. A
    selector is asked at low confidence, and never at high. Exits 0 with a
    suggestion, and 1 if nothing matches.

    \b
    Examples:
      evidence locate "check the e-mail domain at sign-up"
      evidence locate "limit the bio's length" --intents intents.json --json
      evidence locate "retry uploads" --ai --selector-command ./choose.sh
    """
    from evidence.report.screen import Screen

    found = evidence.locate(
        typed(request),
        root=root,
        top=top,
        ai=ai,
        intents=intents,
        selector_url=selector_url,
        selector_model=selector_model,
        selector_key_env=selector_key_env,
        selector_command=selector_command,
        selector_timeout=selector_timeout,
        selector_retries=selector_retries,
    )
    for warning in found.warnings:
        warn(warning)
    if as_json:
        print_json(found)
    else:
        from evidence.report.suggestion import suggestion

        suggestion(Screen(), found, root)
    if found.target_file is None:
        raise typer.Exit(1)
