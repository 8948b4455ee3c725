"""What `run.json` says of a run: its source, its result and what it did not prove."""

import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Literal

from evidence import __version__
from evidence.model.environments import Environment
from evidence.model.findings import Strict
from evidence.model.records import Record
from evidence.model.run import NO_AUTHORITY, Run, Source, SuiteRun
from evidence.model.text import some
from evidence.rules.verdicts import counters_of, results_digest, status_of
from evidence.tree.git import git_root, git_value
from evidence.workspace.context import RunContext
from evidence.workspace.isolation import Isolator

_STATUS = ("status", "--porcelain", "--", ".", ":!.evidence")


def describe_run(
    context: RunContext,
    suites: tuple[SuiteRun, ...],
    records: Sequence[Record],
    *,
    command: Literal["run", "try"],
    contract: str | None,
    source: Source,
    started: str,
    finished: str,
    strict: Strict,
    limitations: Sequence[str],
    environments: Sequence[Environment] = (),
) -> Run:
    general = _general_limitations(context.isolator, suites, compared=command == "run")
    return Run(
        evidence_version=__version__,
        command=command,
        started=started,
        finished=finished,
        status=status_of(records),
        results_digest=results_digest(records),
        source=source,
        contract=contract,
        tools=tuple(context.tools[path] for path in sorted(context.tools)),
        isolation="copy" if context.isolator.mode == "copy" else "sandbox",
        workspace=context.isolator.mode,
        isolation_reason=context.isolator.reason,
        suites=suites,
        counters=counters_of(records),
        authority=NO_AUTHORITY,
        limitations=tuple(dict.fromkeys([*limitations, *general])),
        strict=strict,
        environments=tuple(environments),
    )


def describe_source(context: RunContext, pr_number: int | None, base: str | None) -> Source:
    root = context.project
    url = commit = dirty = None
    with ThreadPoolExecutor(1) as pool:
        # On a large tree this takes a while, as does reading it.
        pending = git_root(root) and pool.submit(git_value, root, *_STATUS)
        inventory = context.source(root).snapshot.stored.inventory.digest
    if pending:
        url = git_value(root, "config", "--get", "remote.origin.url")
        commit = git_value(root, "rev-parse", "--verify", "HEAD")
        dirty = None if (status := pending.result()) is None else bool(status)
    return Source(
        # A CI checkout's address often holds its token.
        repository=url and re.sub(r"(?<=://)[^/]*@", "", url),
        commit=commit,
        pr_number=pr_number,
        dirty=dirty,
        inventory=inventory,
        base=base,
    )


def _general_limitations(
    isolator: Isolator, suites: Sequence[SuiteRun], compared: bool
) -> Iterator[str]:
    if isolator.mode == "copy":
        yield (
            "Commands ran in a copy, which is no sandbox: they could read and write whatever the "
            "user can, signing keys included, and reach the network."
        )
    else:
        yield (
            "The sandbox shares the machine's kernel. Files and Unix sockets outside /run, /tmp "
            "and the home folder stayed readable and reachable."
        )
    if compared and (new := [suite.name for suite in suites if suite.baseline is None]):
        yield f"There is no baseline for {some(new)}, so no earlier result was compared."
    for suite in suites:
        if suite.partial:
            yield f"The run does not cover {suite.name} whole: {suite.partial}."
    yield "Files that git ignores, such as installed dependencies, are in no inventory."
