"""The command line: parse, call, print."""

import contextlib
import gc
import signal
import sys

from evidence.cli.output import print_version
from evidence.cli.streams import guarded_streams, restart_in_utf8


def _interrupt(*_: object) -> None:
    """A second Ctrl-C must not cut short the clean-up of the first."""
    handling = sys.exception()
    while handling and not isinstance(handling, KeyboardInterrupt):
        handling = handling.__context__
    if handling is None:
        raise KeyboardInterrupt


def _head_start(words: list[str]) -> contextlib.AbstractContextManager[object]:
    """Begin to hash the tree that these words seem to name: starting up leaves a core idle."""
    if words[:1] != ["verify"] or "--tree" not in words[:-1]:
        return contextlib.nullcontext()
    from evidence.api.ahead import being_read

    return being_read(words[words.index("--tree") + 1])


def main() -> None:
    restart_in_utf8()
    with guarded_streams():
        _dispatch()


def _dispatch() -> None:
    if sys.argv[1:] == ["--version"]:
        # Parsing it would take longer than all the rest.
        print_version()
        return
    # Being told to stop must clean up as Ctrl-C does. Under nohup, SIGHUP stays ignored.
    stops = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    for stop in stops:
        if signal.getsignal(stop) is not signal.SIG_IGN:
            signal.signal(stop, _interrupt)
    # Imports and inventories make many objects that last: collecting often only rescans them.
    gc.set_threshold(400_000)
    try:
        with _head_start(sys.argv[1:]) as begun:
            from evidence.cli.app import app

            app(prog_name="evidence", obj=begun)
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        for stop in stops:
            signal.signal(stop, signal.SIG_IGN)
        # So does the collection that Python makes as it exits.
        gc.freeze()
