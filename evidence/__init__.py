"""Try a change in a disposable workspace, sign what happened, and review it.

The functions here mirror the commands; `score_candidates` is the ranking behind `locate`.
Every other module is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from evidence.model.errors import CouldNotMeasure, EvidenceError, InvalidInput, Refused

if TYPE_CHECKING:
    from evidence.api.archive import archive
    from evidence.api.audit import audit
    from evidence.api.compare import compare
    from evidence.api.init import init
    from evidence.api.locate import locate
    from evidence.api.log import log
    from evidence.api.pin import pin
    from evidence.api.promote import promote
    from evidence.api.replay import replay
    from evidence.api.review import review
    from evidence.api.run import run
    from evidence.api.score_candidates import score_candidates
    from evidence.api.show import show
    from evidence.api.signers import signers
    from evidence.api.transcripts import transcripts
    from evidence.api.try_change import try_change
    from evidence.api.verify import verify
    from evidence.model.results import PacketView

__version__ = "1.0.0"
__all__ = [
    "CouldNotMeasure",
    "EvidenceError",
    "InvalidInput",
    "PacketView",
    "Refused",
    "archive",
    "audit",
    "compare",
    "init",
    "locate",
    "log",
    "pin",
    "promote",
    "replay",
    "review",
    "run",
    "score_candidates",
    "show",
    "signers",
    "transcripts",
    "try_change",
    "verify",
]

# Hidden from type checkers, which would otherwise accept any misspelt name.
if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module 'evidence' has no attribute {name!r}")
        home = "model.results" if name[0].isupper() else f"api.{name}"
        return getattr(import_module(f"evidence.{home}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
