"""Steps that Ctrl-C must not cut in half."""

import contextlib
import signal
import threading
from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from signal import getsignal
    from signal import signal as set_handler
else:
    # The public wrappers raise and catch an error on each call, and every command makes eighteen.
    from _signal import getsignal
    from _signal import signal as set_handler

_STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@contextlib.contextmanager
def uninterrupted() -> Iterator[None]:
    """A signal that arrives in this block takes effect at its end."""
    # Python runs handlers in the main thread only. A signal mask would pass to child processes.
    stops = _STOPS if threading.current_thread() is threading.main_thread() else ()
    arrived: list[int] = []
    handlers = {
        stop: set_handler(stop, lambda number, _: arrived.append(number))
        for stop in stops
        if callable(getsignal(stop))
    }
    try:
        yield
    finally:
        for stop, handler in handlers.items():
            set_handler(stop, handler)
        if arrived:
            signal.raise_signal(arrived[0])
