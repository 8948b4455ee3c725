"""A scenario as written, and as it is measured."""

import os
from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from typing import Any, NoReturn

from attrs import frozen

from evidence.kinds.commands import located
from evidence.kinds.protocol import Case, Keys, Place, Stays
from evidence.kinds.transcripts.files import find
from evidence.kinds.transcripts.judging import Thresholds, share
from evidence.kinds.transcripts.scanning import Rules
from evidence.model import transcripts as defaults


@frozen(kw_only=True)
class TranscriptKeys(Keys):
    """A rate is a number or text, and is checked when the scenario is loaded."""

    post: str
    baseline: str | None = None
    baseline_rate: Any = None
    days: int = defaults.DAYS
    min_calls: int = defaults.MIN_CALLS
    tools: tuple[str, ...] = defaults.TOOLS
    before: tuple[str, ...] = defaults.BEFORE
    max_rate: Any = defaults.MAX_RATE
    min_drop: Any = defaults.MIN_DROP
    min_transcripts: int = defaults.MIN_TRANSCRIPTS
    tolerance: Any = "5%"


@frozen(kw_only=True)
class Spec:
    post: str
    baseline: str | Fraction
    rules: Rules
    limits: Thresholds
    tolerance: Fraction
    scope: tuple[str, ...]


def load(keys: TranscriptKeys, place: Place) -> Sequence[Case[Spec]]:
    def rate(key: str) -> Fraction:
        return share(getattr(keys, key), f"{place.where}: `{key}`")

    def folder(key: str, name: str) -> str:
        path = located(place.folder, name, f"{place.where}: `{key}`")
        if not os.path.isdir(path):
            mend = "Give a path from the suite file; `~` and `$VAR` expand."
            raise place.invalid(f"`{key}` does not name a folder.", mend)
        return str(path.resolve())

    if (keys.baseline is None) == (keys.baseline_rate is None):
        raise place.invalid("it needs `baseline` or `baseline_rate`.", "Give exactly one.")
    for key, least in (("days", 0), ("min_calls", 1), ("min_transcripts", 1)):
        if getattr(keys, key) < least:
            raise place.invalid(f"`{key}` is {getattr(keys, key)}.", f"Give at least {least}.")
    for key in ("tools", "before"):
        if not getattr(keys, key) or not all(getattr(keys, key)):
            raise place.invalid(f"`{key}` is empty, or has an empty name.", "List names or globs.")
        if any("," in name for name in getattr(keys, key)):
            raise place.invalid(f"`{key}` has a name with a comma.", "Quote each name by itself.")
    spec = Spec(
        post=folder("post", keys.post),
        baseline=rate("baseline_rate")
        if keys.baseline is None
        else folder("baseline", keys.baseline),
        rules=Rules(days=keys.days, min_calls=keys.min_calls, tools=keys.tools, before=keys.before),
        limits=Thresholds(rate("max_rate"), rate("min_drop"), keys.min_transcripts),
        tolerance=rate("tolerance"),
        scope=keys.scope,
    )
    return [Case(keys.id, spec, place.written)]


def inputs(spec: Spec) -> Sequence[str]:
    """Files: the runner would inventory a folder, and name what changed in it."""
    folders = (side for side in (spec.post, spec.baseline) if isinstance(side, str))
    files = (file.path for folder in folders for file in find(folder, Counter()))
    return [path for path in files if os.access(path, os.R_OK)]


def needs(*_: object) -> NoReturn:
    raise Stays("transcripts are private")


moved = needs
