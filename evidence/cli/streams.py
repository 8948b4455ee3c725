"""Standard streams that may be full, closed or in another encoding than UTF-8."""

import contextlib
import io
import locale
import os
import select
import sys
from collections.abc import Iterator
from typing import Any, TextIO


def restart_in_utf8() -> None:
    """Start Python again in UTF-8 mode if need be: it picks its encoding only as it starts.

    This uses an option, since a variable would reach the user's commands.
    """
    if sys.getfilesystemencoding() != "utf-8" and not _restarted():
        # If that fails, `require_utf8` refuses the names that would be misread.
        with contextlib.suppress(OSError, ValueError):
            os.execv(sys.executable, [sys.executable, "-Xutf8", *sys.orig_argv[1:]])


def terminal_encoding() -> str | None:
    """The terminal's encoding, if the restart in UTF-8 mode has hidden it."""
    return locale.getencoding() if _restarted() and not os.environ.get("PYTHONIOENCODING") else None


def typed(text: str) -> str:
    """Text from an argument or a prompt, read in the locale's encoding if it isn't UTF-8."""
    try:
        text.encode()
    except UnicodeEncodeError:
        return os.fsencode(text).decode(locale.getencoding(), "surrogateescape")
    return text


def _restarted() -> bool:
    return sys.orig_argv[1:2] == ["-Xutf8"]


class _GuardedFile(io.FileIO):
    """Keeps its first failure instead of raising it, and drops what is written afterwards."""

    failure: OSError | None = None

    def write(self, data: Any) -> int:
        if self.failure is None:
            try:
                while (count := super().write(data)) is None:
                    select.select([], [self], [])
                return count
            except OSError as error:
                self.failure = error
        return len(data)

    @property
    def write_error(self) -> str | None:
        # A reader that hangs up has seen enough: the exit code must still be the verdict's.
        if self.failure is None or isinstance(self.failure, BrokenPipeError):
            return None
        return self.failure.strerror


@contextlib.contextmanager
def guarded_streams() -> Iterator[None]:
    """Exit with 3 if any output was lost, unless the command was interrupted."""
    # Or the next file to be opened would take a closed stream's number, and its output.
    while (spare := os.open(os.devnull, os.O_RDONLY)) <= 2:
        os.set_inheritable(spare, True)
    os.close(spare)
    sys.stdin = sys.stdin or io.TextIOWrapper(io.BytesIO())
    out, err = (_GuardedFile(number, "w", closefd=False) for number in (1, 2))
    sys.stdout, sys.stderr = _text(out, sys.stdout), _text(err, sys.stderr)
    code: int | str | None = 0
    try:
        yield
    except SystemExit as stop:
        code = stop.code
    sys.stdout.flush()
    if out.write_error:
        sys.stderr.write(
            f"error: stdout can't be written: {out.write_error}\n"
            "Only the output is lost. Send it to a place that is open and has room.\n"
        )
    sys.stderr.flush()
    if code != 130 and (out.write_error or err.write_error):
        code = 3
    if code:
        sys.exit(code)


def _text(file: _GuardedFile, original: TextIO | None) -> TextIO:
    encoding = terminal_encoding() if file.isatty() else None
    return io.TextIOWrapper(
        io.BufferedWriter(file),
        encoding or (original.encoding if original else "utf-8"),
        errors="backslashreplace",
        line_buffering=True,
    )
