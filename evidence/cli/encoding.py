"""The command works in UTF-8 in any locale. Only what a person types or sees follows the locale."""

import contextlib
import locale
import os
import sys


def restart_in_utf8() -> None:
    """Python settles how it reads file names and arguments as it starts, so start it again.

    An option does it, since a variable would reach the user's commands.
    """
    if sys.getfilesystemencoding() != "utf-8" and not _restarted():
        # If that fails, `require_utf8` refuses the names that would be misread.
        with contextlib.suppress(OSError, ValueError):
            os.execv(sys.executable, [sys.executable, "-Xutf8", *sys.orig_argv[1:]])


def terminal_encoding() -> str | None:
    """What a terminal expects, where the restart has made Python forget it."""
    return locale.getencoding() if _restarted() and not os.environ.get("PYTHONIOENCODING") else None


def typed(text: str) -> str:
    """Prose from an argument or a prompt. What is not UTF-8 was typed in the locale's encoding."""
    try:
        text.encode()
    except UnicodeEncodeError:
        return os.fsencode(text).decode(locale.getencoding(), "surrogateescape")
    return text


def _restarted() -> bool:
    return sys.orig_argv[1:2] == ["-Xutf8"]
