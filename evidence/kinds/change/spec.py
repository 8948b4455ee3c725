"""A `change` scenario as it is written, and as it is measured."""

import math
import os
import shlex
from typing import Literal

from attrs import evolve, field, frozen

from evidence.kinds.commands import Argv, CommandKeys, portable_inputs
from evidence.kinds.protocol import Case, Place
from evidence.model import limits
from evidence.model.contract import Contract
from evidence.model.errors import InvalidInput
from evidence.model.findings import ADVISORY_RULES, Rule, strict_rules
from evidence.model.patterns import valid_patterns
from evidence.model.text import some
from evidence.tree.noted import NotedTree
from evidence.workspace.context import RunContext
from evidence.workspace.environment import Access

Stage = Literal["focused", "full"]
LEAST_BUDGET = 20
"""The default budget is never below this many seconds."""
_NEED_BUDGET = set(ADVISORY_RULES) - {Rule.TEST_EDITED}


def _valid_budget(_: object, __: object, seconds: float | None) -> None:
    if seconds is not None and not 0 <= seconds < math.inf:
        raise ValueError("`budget` must be a number of seconds, 0 or more")


@frozen(kw_only=True)
class ChangeKeys(CommandKeys):
    source: str
    command: Argv | None = None
    patch: str | None = None
    expect_exit: int = 0
    family: Literal["formatter_only"] | None = None
    focused_proof: tuple[Argv, ...] = ()
    full_proof: tuple[Argv, ...] = ()
    oracle: str | None = None
    claims: tuple[str, ...] | None = field(default=None, validator=valid_patterns)
    owner: str | None = None
    no_op: bool = False
    tool_version: str | None = None
    tested: bool = False
    budget: float | None = field(default=None, validator=_valid_budget)
    behaviour: bool | None = None

    def check_budget(self, contract: Contract) -> None:
        """Raise if a small budget would get a change past the contract's `strict`."""
        needed = [rule for rule in strict_rules(contract.strict) if rule in _NEED_BUDGET]
        if isinstance(contract.strict, tuple):
            needed = [rule for rule in needed if rule in contract.strict]
        if needed and self.tested and self.budget is not None and self.budget < LEAST_BUDGET:
            raise InvalidInput(
                f"A budget of {self.budget:g} s is too small: the contract is strict about "
                f"{some(needed)}.",
                f"Give at least {LEAST_BUDGET} seconds, or leave the budget out.",
            )


@frozen(kw_only=True)
class ChangeSpec:
    keys: ChangeKeys
    source: str
    access: Access
    patch: str | None = None
    patch_options: tuple[str, ...] = ()
    """For `git apply`, to find the files. If empty, they are worked out from the source."""
    oracle: str | None = None
    base: str | None = None
    """A commit, or the digest of `noted`: the source is judged as a change to it."""
    noted: NotedTree | None = None
    commit: str | None = None
    """A commit that is judged in place of the working tree."""
    cwd: str = ""
    """Where in the source the commands run."""

    @property
    def candidate(self) -> str:
        if self.keys.command:
            return shlex.join(self.keys.command)
        if self.noted:
            return "the changes since the conversation started"
        if self.commit:
            return f"commit {self.commit}"
        return f"patch {self.keys.patch}" if self.patch else f"the changes since {self.base}"

    @property
    def proofs(self) -> dict[Stage, tuple[Argv, ...]]:
        return {"focused": self.keys.focused_proof, "full": self.keys.full_proof}


def load(keys: ChangeKeys, place: Place) -> list[Case[ChangeSpec]]:
    if (keys.command is None) == (keys.patch is None):
        raise place.invalid("it needs one candidate.", "Give either `command` or `patch`.")
    if keys.tool_version and not keys.command:
        raise place.invalid("a patch has no `tool_version`.", "Remove that key.")
    if keys.tested and keys.family:
        raise place.invalid("a formatter changes no code to be `tested`.", "Remove that key.")
    if keys.budget is not None and not keys.tested:
        raise place.invalid(
            "it has a `budget`, but nothing to spend it on.", "Add `tested = true`."
        )
    if keys.behaviour and not keys.tested:
        raise place.invalid("`behaviour` is compared only with `tested`.", "Add `tested = true`.")
    for proof in (*keys.focused_proof, *keys.full_proof):
        if proof[0].startswith("-"):
            raise place.invalid(
                f"`{proof[0]}` is given as a proof of its own.",
                'Proofs are a list of commands: [["pytest", "-q"]] or ["pytest -q"].',
            )
    spec = ChangeSpec(
        keys=keys,
        source=place.path("source", keys.source, folder=True),
        access=keys.access(place),
        patch=None if keys.patch is None else place.path("patch", keys.patch),
        oracle=None if keys.oracle is None else place.path("oracle", keys.oracle, folder=True),
    )
    if spec.patch:
        limits.PATCH.check(os.path.getsize(spec.patch), f"{place.where}: the patch `{keys.patch}`")
    return [Case(keys.id, spec, place.written)]


def inputs(spec: ChangeSpec) -> list[str]:
    return [path for path in (spec.source, spec.patch, spec.oracle) if path]


def needs(spec: ChangeSpec, context: RunContext) -> list[str]:
    commands = (spec.keys.command or (), *spec.keys.focused_proof, *spec.keys.full_proof)
    return portable_inputs(
        spec.access, (word for argv in commands for word in argv), inputs(spec), context
    )


def moved(spec: ChangeSpec, mirror: str) -> ChangeSpec:
    return evolve(
        spec,
        source=mirror + spec.source,
        patch=spec.patch and mirror + spec.patch,
        oracle=spec.oracle and mirror + spec.oracle,
    )
