"""The contract: the rules that a run and its review are held to."""

import re
from typing import Any, Literal

from attrs import field, frozen
from attrs.validators import optional
from cattrs.gen import make_dict_unstructure_fn, override

from evidence.model import limits
from evidence.model.codec import KEY, converter, parse_toml, structure
from evidence.model.findings import ADVISORY_RULES, Outcome, Strict
from evidence.model.patterns import valid_patterns
from evidence.model.records import CONTROLS, NAME

CONTRACT = "contracts/default.toml"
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


def _valid_advisories(_: Any, attribute: Any, strict: Strict) -> None:
    for name in () if isinstance(strict, bool) else strict:
        if name not in ADVISORY_RULES:
            known = ", ".join(sorted(ADVISORY_RULES))
            raise ValueError(
                f"`{attribute.name}` names `{name}`, which is no advisory. Choose from: {known}"
            )


@frozen(kw_only=True)
class ReviewRules:
    approvals: int = field(default=1, validator=at_least_one)
    self_review: bool = False
    unlisted_runs: bool = False
    carry: bool = False
    """Whether a packet inherits the decisions on an earlier one that makes the same edits."""


# A promotion holds these rules, and the first release refuses a key that it doesn't know.
converter.register_unstructure_hook(
    ReviewRules,
    make_dict_unstructure_fn(ReviewRules, converter, carry=override(omit_if_default=True)),
)


def _not_empty(_: Any, attribute: Any, values: Any) -> None:
    if not values:
        raise ValueError(f"`{attribute.name}` can't be empty: leave it out for the default")


def _seconds(_: Any, attribute: Any, value: float) -> None:
    if value < 0:
        raise ValueError(f"`{attribute.name}` must be a number of seconds, 0 or more")


Command = str | tuple[str, ...]
converter.register_structure_hook(
    Command,
    lambda value, _: (
        value if isinstance(value, str) else converter.structure(value, tuple[str, ...])
    ),
)


@frozen(kw_only=True)
class TrySettings:
    """What `try` and the hook use where no flag says otherwise."""

    scope: tuple[str, ...] | None = field(
        default=None, validator=[optional(_not_empty), optional(valid_patterns)]
    )
    proofs: tuple[Command, ...] | None = field(default=None, validator=optional(_not_empty))
    env: dict[str, str] | None = None
    caches: tuple[str, ...] | None = field(default=None, validator=optional(valid_patterns))
    pass_env: tuple[str, ...] | None = None
    read: tuple[str, ...] | None = None
    network: bool | None = None
    timeout: float | None = field(default=None, validator=optional(_seconds))
    budget: float | None = field(default=None, validator=optional(_seconds))
    behaviour: bool | None = None


@frozen(kw_only=True)
class HookRules:
    block: tuple[str, ...] = field(
        default=("special-cased", "test-proves-nothing", "check-silenced", "behaviour-changed"),
        validator=_valid_advisories,
    )
    """The advisories that send an agent back. A finding always does."""


# Not all that fsspec knows: a branch's contract must not make a reviewer's machine log in to a
# host of the author's choosing, nor keep packets where they vanish.
STORE_PACKAGES = {"s3": "s3fs", "gs": "gcsfs", "gcs": "gcsfs", "az": "adlfs", "abfs": "adlfs"}


def store_protocol(address: str) -> str:
    """The protocol of a store's address: `file` for a folder. Raises `ValueError` on a bad one."""
    protocol, is_url, place = address.partition("://")
    if not address.strip() or not address.isprintable() or address.startswith("~"):
        raise ValueError("a store is a folder's path, with no `~`, or a URL such as s3://BUCKET")
    if not is_url or (protocol == "file" and place):
        return "file"
    if protocol not in STORE_PACKAGES:
        known = ", ".join(f"{name}://" for name in STORE_PACKAGES)
        raise ValueError(f"a store is a folder, or starts with one of {known}")
    if not re.fullmatch(r"\w[\w.-]*(/[^:?#*\[]*)?", place) or ".." in place.split("/"):
        raise ValueError(
            f"a store is {protocol}://BUCKET/PREFIX, with no credentials, port or query: "
            "those come from the environment"
        )
    return protocol


def _valid_store(_: Any, __: Any, address: str) -> None:
    store_protocol(address)


@frozen(kw_only=True)
class ArchiveRules:
    store: str | None = field(default=None, validator=optional(_valid_store))
    """A folder or a URL that keeps reviewed packets, in place of git."""


@frozen(kw_only=True)
class Contract:
    version: Literal[1]
    protected: tuple[str, ...] = field(default=(), validator=valid_patterns)
    isolation: Isolation = "auto"
    require_diff: bool = False
    strict: Strict = field(default=False, validator=_valid_advisories)
    review: ReviewRules = ReviewRules()
    try_: TrySettings = field(default=TrySettings(), metadata={KEY: "try"})
    hook: HookRules = HookRules()
    archive: ArchiveRules = ArchiveRules()
    required: dict[str, dict[str, Outcome]] = field(factory=dict, validator=_valid_required)


def parse_contract(data: bytes, where: str) -> Contract:
    limits.CONTRACT.check(len(data), where)
    return structure(parse_toml(data, where), Contract, where)
