"""The command line: parse, call, print."""

import gc
import signal
import sys

from evidence.cli.output import print_version
from evidence.cli.streams import guarded_streams, restart_in_utf8


def _interrupt(*_: object) -> None:
    """Raise KeyboardInterrupt, unless that would cut short the clean-up of an earlier one."""
    handling = sys.exception()
    while handling and not isinstance(handling, KeyboardInterrupt):
        handling = handling.__context__
    if handling is None:
        raise KeyboardInterrupt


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
        from evidence.cli.app import app

        app(prog_name="evidence")
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        for stop in stops:
            signal.signal(stop, signal.SIG_IGN)
        # So does the collection that Python makes as it exits.
        gc.freeze()
