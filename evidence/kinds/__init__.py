"""The kinds of suite, and the one table that lists them.

Each is a package. Its `details.py` says what its records store, `view.py` how they are shown, and
`kind.py` how a scenario is measured. Only the last can run a candidate, so it is imported late.
"""

import functools
import importlib.util
from typing import TYPE_CHECKING, Any, cast

from evidence.kinds.change.details import ChangeDetails
from evidence.kinds.command.details import CommandDetails
from evidence.kinds.locate.details import LocateDetails
from evidence.kinds.replay.details import ReplayDetails
from evidence.kinds.transcripts.details import TranscriptDetails
from evidence.model.details import Details
from evidence.model.display import KindView

if TYPE_CHECKING:
    from evidence.kinds.protocol import Kind

KINDS: dict[str, type[Details]] = {
    "change": ChangeDetails,
    "command": CommandDetails,
    "locate": LocateDetails,
    "replay": ReplayDetails,
    "transcripts": TranscriptDetails,
}


@functools.cache
def kind_named(name: str) -> "Kind[Any, Any]":
    """The part of a kind that loads and measures scenarios."""
    return cast("Kind[Any, Any]", importlib.import_module(f"{__name__}.{name}.kind").KIND)


@functools.cache
def view_named(name: str) -> KindView:
    """A kind's part in the reports. A kind that has no `view.py` adds nothing to them."""
    module = f"{__name__}.{name}.view"
    if name in KINDS and importlib.util.find_spec(module):
        return cast(KindView, importlib.import_module(module).VIEW)
    return KindView()
