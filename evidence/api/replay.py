"""`replay`: one fixture in, its result out."""

import os

from evidence.kinds.replay.fixture import Replay
from evidence.kinds.replay.reading import read, replay_bytes
from evidence.model.errors import Refused


def replay(fixture: str | os.PathLike[str]) -> Replay:
    """Replay a fixture's recorded decisions. A result whose status is `error` is returned too.

    Raises `Refused` if the file can't be read, and `InvalidInput` if it is invalid or stale.
    """
    try:
        data = read(os.fspath(fixture))
    except OSError as error:
        raise Refused(
            f"{fixture} can't be read: {error.strerror}.", "Check the path and its permissions."
        ) from None
    return replay_bytes(data, str(fixture))
