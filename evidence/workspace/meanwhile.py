"""Brief work of our own, done while a command runs instead of before it."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")
_waiting: ContextVar[Callable[[], None] | None] = ContextVar("chore", default=None)


def meanwhile(chore: Callable[[], None], work: Callable[[], T]) -> T:
    """Do `work`, and the chore once: during the first command of `work`, or else after it."""
    failures: list[Exception] = []

    def guarded() -> None:
        # Its failure is not the command's.
        try:
            chore()
        except Exception as failure:
            failures.append(failure)

    _waiting.set(guarded)
    try:
        result = work()
        do_chore()
    finally:
        _waiting.set(None)
    if failures:
        raise failures[0]
    return result


def do_chore() -> None:
    if chore := _waiting.get():
        _waiting.set(None)
        chore()
