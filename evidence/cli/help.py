"""Help in a user's terms: Typer would show Python's types, and give options 30 columns."""

import re
from collections.abc import Iterable
from typing import Any

import typer

_TYPE = re.compile(r" <(str|path|list\[\w+\])>$")


class _Formatter(typer.Context.formatter_class):  # type: ignore[valid-type,misc]
    def write_usage(self, prog: str, args: str = "", prefix: str | None = None) -> None:
        super().write_usage(prog, re.sub("[{}]", "", args), prefix)

    def write_dl(self, rows: Iterable[tuple[str, str]], col_max: int = 22) -> None:
        plain = [(_TYPE.sub("", term), text) for term, text in rows]
        super().write_dl(plain, min(col_max, max(len(t) for t, _ in plain if len(t) <= col_max)))


class _Context(typer.Context):
    formatter_class = _Formatter


def make_plain(command: Any) -> None:
    command.context_class = _Context
    for inner in getattr(command, "commands", {}).values():
        make_plain(inner)
