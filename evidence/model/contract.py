"""The contract: the rules that a run and its review are held to."""

from typing import Any, Literal

from attrs import field, frozen

from evidence.model import limits
from evidence.model.codec import parse_toml, structure
from evidence.model.findings import ADVISORY_RULES, Outcome, Strict
from evidence.model.patterns import valid_patterns
from evidence.model.records import CONTROLS, NAME

DEFAULT_CONTRACT = b"version = 1\n"
Isolation = Literal["auto", "sandbox", "copy"]


def at_least_one(_: Any, attribute: Any, value: float) -> None:
    if value < 1:
        raise ValueError(f"`{attribute.name}` must be at least 1, not {value}")


def _valid_required(_: Any, __: Any, required: dict[str, dict[str, Outcome]]) -> None:
    for suite, scenarios in required.items():
        for scenario, outcome in scenarios.items():
            if not (NAME.fullmatch(suite) and NAME.fullmatch(scenario)) or scenario in CONTROLS:
                raise ValueError(f"`required.{suite}.{scenario}` can't be the name of a scenario")
            if outcome is Outcome.ERROR:
                raise ValueError(f"`required.{suite}.{scenario}` can't require `error`")


def _valid_strict(_: Any, __: Any, strict: Strict) -> None:
    for name in () if isinstance(strict, bool) else strict:
        if name not in ADVISORY_RULES:
            known = ", ".join(sorted(ADVISORY_RULES))
            raise ValueError(f"`strict` names `{name}`, which is no advisory. Choose from: {known}")


@frozen(kw_only=True)
class ReviewRules:
    approvals: int = field(default=1, validator=at_least_one)
    self_review: bool = False
    unlisted_runs: bool = False


@frozen(kw_only=True)
class Contract:
    version: Literal[1]
    protected: tuple[str, ...] = field(default=(), validator=valid_patterns)
    isolation: Isolation = "auto"
    require_diff: bool = False
    strict: Strict = field(default=False, validator=_valid_strict)
    review: ReviewRules = ReviewRules()
    required: dict[str, dict[str, Outcome]] = field(factory=dict, validator=_valid_required)


def parse_contract(data: bytes, where: str) -> Contract:
    limits.CONTRACT.check(len(data), where)
    return structure(parse_toml(data, where), Contract, where)
