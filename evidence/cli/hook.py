"""The command `hook`. Agents read exit code 2 as "go back to work", so it never gives that."""

import json
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

import evidence
from evidence.cli.output import complain, print_bytes
from evidence.model.errors import EvidenceError


class NeverExitsTwo(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except typer.TyperException as error:
            complain(f"error: {error.format_message()}", "See `evidence hook --help`.")
            raise typer.Exit(1) from None


def hook(
    agent: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="Whose protocol: claude, codex, cursor or gemini. By default, the event shows it.",
        ),
    ] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print {} when there is nothing to say.")
    ] = False,
) -> None:
    """Check a coding agent's work when it wants to stop.

    The agent runs this, with an event as JSON on stdin; `evidence init` sets that
    up. It notes the tree when a conversation starts. When the agent stops, it
    tries the edits made since, and sends the agent back with what it found.

    Exits 0 whatever the verdict, and 1 for bad usage.

    \b
    Examples:
      evidence hook < event.json
      evidence hook --agent gemini < event.json
    """
    from evidence.model.agents import CLAUDE
    from evidence.model.limits import HOOK_EVENT
    from evidence.model.text import shown_lines

    if sys.stdin.isatty():
        mend = "A coding agent runs it: set that up with `evidence init --hook NAME`."
        complain("error: `evidence hook` reads an event from stdin.", mend)
        raise typer.Exit(1)
    try:
        reply = evidence.hook(sys.stdin.buffer.read(HOOK_EVENT.most + 1), agent=agent)
        output, message = reply.output, reply.message
    except Exception as error:
        # Even a bug must let the agent stop, and reach the person.
        why = error if isinstance(error, EvidenceError | OSError) else f"A bug in it: {error!r}"
        message = shown_lines(f"evidence did not check this work. {why}")
        output = CLAUDE.reply(None, message)
        print(message, file=sys.stderr)
    if message and message not in output.values():
        print(message, file=sys.stderr)
    if output or as_json:
        print_bytes(f"{json.dumps(output)}\n".encode())
