"""A `command` scenario as it is written."""

import json
import re
from typing import Any, Literal, NewType

from attrs import field, frozen

from evidence.kinds.command.queries import Query
from evidence.kinds.commands import Argv, CommandKeys, positive
from evidence.model.codec import Table, converter
from evidence.model.pins import check_pin_form
from evidence.model.records import NAME

Texts = NewType("Texts", tuple[str, ...])
Regexes = NewType("Regexes", tuple[str, ...])
Pending = NewType("Pending", str)
"""Why it is pending. Empty if it is not."""

PLACES = ("fixture", "suite", "project", "home", "tmp")
"""The placeholders that stand for folders."""
_CHECK_NAMES = ("exit", "non_empty", "min_results", "format")


def _texts(value: Any, _: Any = None) -> tuple[str, ...]:
    texts = [value] if isinstance(value, str) else value
    if not isinstance(texts, list | tuple) or not all(isinstance(text, str) for text in texts):
        raise ValueError(f"must be text or a list of texts, not {value!r:.60}")
    if "" in texts:
        raise ValueError("can't hold an empty text, which is found in everything")
    return tuple(texts)


def _regexes(value: Any, _: Any) -> tuple[str, ...]:
    for pattern in _texts(value):
        try:
            re.compile(pattern, re.MULTILINE)
        except (re.error, OverflowError, RecursionError) as error:
            raise ValueError(f"holds `{pattern:.80}`, not a regular expression: {error}") from None
    return _texts(value)


def _pending(value: Any, _: Any) -> str:
    if not isinstance(value, bool | str):
        raise ValueError(f"must be true, false or a reason, not {value!r:.60}")
    return "not merged yet" if value is True else value or ""


converter.register_structure_hook(Texts, _texts)
converter.register_structure_hook(Regexes, _regexes)
converter.register_structure_hook(Pending, _pending)


def _not_negative(_: Any, attribute: Any, value: float | None) -> None:
    if value is not None and value < 0:
        raise ValueError(f"`{attribute.name}` can't be negative")


def _json_only(_: Any, attribute: Any, table: Table) -> None:
    if not table:
        return
    try:
        json.dumps(table, allow_nan=False)
    except (TypeError, ValueError) as error:
        raise ValueError(f"`{attribute.name}` must hold what JSON can: {error}") from None


def _inside(_: Any, attribute: Any, paths: Texts) -> None:
    for path in paths:
        if {"", ".", ".."} & set(path.split("/")):
            raise ValueError(f"`{attribute.name}` takes paths like `out/a.json`, not `{path}`")


def _names_but(*reserved: str) -> Any:
    def check(_: Any, attribute: Any, table: Table) -> None:
        for name in table:
            if name in reserved:
                raise ValueError(f"`{attribute.name}` can't hold `{name}`: that name is reserved")
            if not NAME.fullmatch(name):
                raise ValueError(f"`{name}` in `{attribute.name}`: use letters, digits, `_-.`")

    return check


@frozen(kw_only=True)
class FixtureKeys:
    id: str
    path: str
    pin: str | None = field(default=None)

    @pin.validator
    def _well_formed(self, _: Any, pin: str | None) -> None:
        check_pin_form(pin or "")


@frozen(kw_only=True)
class MetricKeys:
    path: Query
    direction: Literal["higher", "lower"]
    tolerance: float = field(default=0, validator=_not_negative)


@frozen(kw_only=True)
class UseKeys:
    scenario: str
    path: Query


@frozen(kw_only=True)
class QuestionKeys(CommandKeys):
    fixture: tuple[FixtureKeys, ...] = ()
    fixtures: tuple[str, ...] | None = None
    override: dict[str, dict[str, Any]] = field(factory=dict)
    setup: Argv | None = None
    setup_timeout: float = field(default=600, validator=positive)
    command: Argv | None = None
    mcp: Argv | None = None
    tool: str | None = None
    args: dict[str, Any] = field(factory=dict, validator=_json_only)
    use: dict[str, UseKeys] = field(factory=dict, validator=_names_but(*PLACES))
    pending: Pending = Pending("")
    pending_regex: Regexes = Regexes(())
    expect_exit: int | None = None
    expect_contains: Texts = Texts(())
    expect_regex: Regexes = Regexes(())
    expect_file: Texts = field(default=Texts(()), validator=_inside)
    expect_json: dict[Query, Any] = field(factory=dict, validator=_json_only)
    expect_min_results: int | None = field(default=None, validator=_not_negative)
    expect_non_empty: bool = False
    format: Literal["lines", "json-lines"] | None = None
    results: Query | None = None
    metrics: dict[str, MetricKeys] = field(factory=dict, validator=_names_but(*_CHECK_NAMES))
    mask: Texts = Texts(())
    mask_regex: Regexes = Regexes(())
    exact: bool = False
    built_from: Texts = Texts(())
    tool_version: str | None = None
