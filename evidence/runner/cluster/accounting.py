"""What a packet must say about the cluster that measured it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from attrs import evolve

from evidence.model.run import Tool
from evidence.model.text import some
from evidence.runner.cluster.dispatch import Dispatch
from evidence.runner.cluster.remote import Remote
from evidence.workspace.lab import Lab
from evidence.workspace.site import Site

_WEAKEST_FIRST = ("copy", "bound-copy", "overlay")


def account(dispatch: Dispatch, lab: Lab, *, encrypted: bool) -> list[str]:
    """Add the workers' tools and isolation to the lab, and return the limitations."""
    remotes = sorted((r for r in dispatch.remotes if r.isolations), key=lambda r: r.name)
    _weaken(lab.site, remotes)
    _add_tools(lab, remotes)
    return list(_limitations(dispatch, remotes, lab, encrypted))


def _weaken(site: Site, remotes: Sequence[Remote]) -> None:
    for remote in remotes:
        for mode, reason in sorted(remote.isolations):
            if _WEAKEST_FIRST.index(mode) < _WEAKEST_FIRST.index(site.mode):
                site.mode, site.reason = mode, f"on worker {remote.name}, {reason}"


def _add_tools(lab: Lab, remotes: Sequence[Remote]) -> None:
    having: defaultdict[Tool, set[str]] = defaultdict(set)
    for remote in remotes:
        for tool in remote.tools:
            having[tool].add(remote.name)
    for tool, names in having.items():
        lab.tools[f"{tool.path}\0{tool}"] = evolve(tool, workers=tuple(sorted(names)))


def _limitations(
    dispatch: Dispatch, remotes: Sequence[Remote], lab: Lab, encrypted: bool
) -> Iterator[str]:
    if remotes:
        yield (
            f"The workers were trusted ({some(sorted({remote.name for remote in remotes}))}): the "
            "signature vouches for what they reported. The controls ran on the coordinator."
        )
    if remotes and not encrypted:
        yield "The cluster was reached without TLS, so its scheduler and workers were not verified."
    if ignored := {path for remote in dispatch.remotes for path in remote.ignored}:
        # Hidden files first: that is where secrets are kept.
        names = sorted(ignored, key=lambda path: (not Path(path).name.startswith("."), path))
        yield f"Files that git ignores were sent to the workers: {some(names, 10)}."
    if dispatch.lost:
        yield (
            f"A worker was lost ({some(sorted(dispatch.lost))}): "
            "what it had begun was started again."
        )
    digests = defaultdict(set)
    for tool in lab.tools.values():
        digests[tool.name].add(tool.sha256)
    theirs = {tool.name for remote in remotes for tool in remote.tools}
    if differing := sorted(name for name in theirs if len(digests[name]) > 1):
        yield f"The machines did not all have the same {some(differing)}: see `tools` in run.json."
    for why, names in dispatch.stayed.items():
        yield f"The coordinator itself measured {some(names, 3)}: {why}."
