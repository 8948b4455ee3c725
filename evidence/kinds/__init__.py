"""The kinds of suite. Each is a package that fits `protocol.Kind`."""

import functools
import importlib
from typing import TYPE_CHECKING, Any, cast

if TYPE_CHECKING:
    from evidence.kinds.protocol import Kind

KINDS = ("change", "command", "locate", "replay", "transcripts")


@functools.cache
def kind_named(name: str) -> "Kind[Any, Any]":
    return cast("Kind[Any, Any]", importlib.import_module(f"{__name__}.{name}").KIND)
