"""What `run.json` says about where a run came from, and what it did not prove."""

import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from evidence.model.run import Source, SuiteRun
from evidence.model.text import some
from evidence.packet.git import git_root, git_value
from evidence.workspace.lab import Lab
from evidence.workspace.site import Site

_STATUS = ("status", "--porcelain", "--", ".", ":!.evidence")


def describe_source(lab: Lab, pr_number: int | None, base: str | None) -> Source:
    root = lab.project
    url = commit = dirty = None
    with ThreadPoolExecutor(1) as pool:
        # On a large tree this takes a while, as does reading it.
        asked = git_root(root) and pool.submit(git_value, root, *_STATUS)
        inventory = lab.source(root).snapshot.stored.inventory.digest
    if asked:
        url = git_value(root, "config", "--get", "remote.origin.url")
        commit = git_value(root, "rev-parse", "--verify", "HEAD")
        dirty = None if (status := asked.result()) is None else bool(status)
    return Source(
        # A CI checkout's address often holds its token.
        repository=url and re.sub(r"(?<=://)[^/]*@", "", url),
        commit=commit,
        pr_number=pr_number,
        dirty=dirty,
        inventory=inventory,
        base=base,
    )


def general_limitations(site: Site, suites: Sequence[SuiteRun], compared: bool) -> Iterator[str]:
    if site.mode == "copy":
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
