"""The format of a packet: the `version` of its statement, its `run.json` and its records."""

from typing import Final, Literal

Format = Literal[1, 2]
"""Those that this release reads."""
FORMAT: Final = 2
"""The one that it writes."""
