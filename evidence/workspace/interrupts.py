"""Steps that Ctrl-C must not cut in half."""

import contextlib
import signal
import threading
from collections.abc import Iterator

_STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@contextlib.contextmanager
def uninterrupted() -> Iterator[None]:
    """A signal that arrives in this block takes effect at its end."""
    # Python runs handlers in the main thread only. A signal mask would pass to child processes.
    stops = _STOPS if threading.current_thread() is threading.main_thread() else ()
    arrived: list[int] = []
    handlers = {
        stop: signal.signal(stop, lambda number, _: arrived.append(number))
        for stop in stops
        if callable(signal.getsignal(stop))
    }
    try:
        yield
    finally:
        for stop, handler in handlers.items():
            signal.signal(stop, handler)
        if arrived:
            signal.raise_signal(arrived[0])
