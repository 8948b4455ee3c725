"""Checks of the arguments that several commands take."""

import os
from collections.abc import Iterable
from typing import TypeVar, cast

from evidence.model.errors import InvalidInput
from evidence.model.text import storable

T = TypeVar("T")


def many(given: Iterable[T]) -> tuple[T, ...]:
    """One text or path stands for a list of one, and is never split into characters."""
    return (cast(T, given),) if isinstance(given, str | os.PathLike) else tuple(given)


def author_names(given: Iterable[str]) -> tuple[str, ...]:
    """The names as a packet records them: trimmed and sorted, with no repeats."""
    names = many(given)
    for name in names:
        if not isinstance(name, str) or not name.strip() or len(name.strip().splitlines()) > 1:
            raise InvalidInput(
                f"--author can't be {name!r:.80}.",
                "Give one login or email address, and repeat --author for each other.",
            )
    return tuple(sorted({storable(name.strip()) for name in names}))


def one_of(choices: Iterable[str], **arguments: object) -> None:
    """None is an argument that was left out."""
    allowed = list(choices)
    for name, value in arguments.items():
        if value is not None and value not in allowed:
            words = " or ".join(filter(None, (", ".join(allowed[:-1]), allowed[-1])))
            raise InvalidInput(f"{_flag(name)} can't be `{value}`.", f"Give {words}.")


def at_least(least: int, **arguments: int | None) -> None:
    for name, value in arguments.items():
        if value is not None and (type(value) is not int or value < least):
            raise InvalidInput(
                f"{_flag(name)} can't be {value!r}.", f"Give a whole number, at least {least}."
            )


def alone(name: str, **others: object) -> None:
    """Raise `InvalidInput` if any of `others` is given, since they don't go with `name`."""
    for other, given in others.items():
        if given:
            raise InvalidInput(
                f"{_flag(name)} and {_flag(other)} don't go together.", "Leave one out."
            )


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"
