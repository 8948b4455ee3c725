"""What a hook is told and what it answers, whichever agent calls it."""

from pathlib import Path
from typing import Literal

from attrs import frozen


@frozen
class Event:
    kind: Literal["start", "stop", "other"]
    conversation: str
    """The agent's id for the conversation. Any text."""
    folder: Path
    """The project, or a folder in it."""


@frozen(kw_only=True)
class Reply:
    reason: str | None = None
    """For the agent: why it is sent back. None lets it stop."""
    message: str | None = None
    """For the person."""
    packet: Path | None = None
    """The conversation's packet, if this reply rests on one."""

    @property
    def blocks(self) -> bool:
        return self.reason is not None
