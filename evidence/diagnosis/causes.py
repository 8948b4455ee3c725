"""Guessing from their output why tests fail in a workspace. A guess decides no status."""

import os
import re
from collections.abc import Callable, Collection, Iterator

from evidence.model.text import some

_NETWORK = re.compile(
    r"network is unreachable|temporary failure in name resolution|name or service not known"
    r"|could not resolve host|couldn't resolve host|ENETUNREACH|EAI_AGAIN|ENOTFOUND|dial tcp"
    r"|connection refused|ECONNREFUSED",
    re.IGNORECASE,
)
_DEPENDENCY = re.compile(
    r"No module named '?[\w.]+'?|Cannot find (?:module|package) '[^'\n]+'|\b[\w.-]+: not found"
    r"|missing go\.sum entry|no required module provides package|module lookup disabled"
    r"|go: downloading|no matching package named|failed to download|failed to get `[^`\n]+`"
)
_PATH = re.compile(r"""["'](/[^"'\n]{1,300})["']|(?<![\w.:/])(/[\w.@+/-]{2,300})""")
_NOT_THERE = re.compile(r"no such file|ENOENT|not ?found|not exist|cannot open|can't open", re.I)
_NAME = re.compile(r"\b[A-Z][A-Z0-9_]{2,}\b")
_OF_THE_SHELL = {"PWD", "OLDPWD", "SHELL", "SHLVL"}


def likely_causes(
    output: str, *, network: bool, given: Collection[str], is_hidden: Callable[[str], bool]
) -> Iterator[str]:
    """Each cause that the output points to, with its mend.

    `given` names the variables that the tests had. `is_hidden` says whether a path exists on this
    machine, but not for them.
    """
    lines = "\n".join(filter(_NOT_THERE.search, output.splitlines()))
    paths = dict.fromkeys(quoted or bare for quoted, bare in _PATH.findall(lines))
    if hidden := [path for path in list(paths)[:20] if is_hidden(path)]:
        yield (
            f"The sandbox hides {some(hidden)}. Show what the tests need with --read PATH, or with "
            "`read` in the contract's [try] table."
        )
    named = set(_NAME.findall(output)) & os.environ.keys()
    if withheld := sorted(named - {*given, *_OF_THE_SHELL}):
        yield (
            f"The tests don't get {some(withheld)} from your environment. Pass on what they need "
            "with --pass-env NAME, or with `pass_env` in the contract's [try] table."
        )
    if missing := _DEPENDENCY.search(output):
        yield (
            f"A dependency seems to be missing ({missing[0]}). Install or fetch the project's "
            "dependencies first, as you would to run its tests yourself."
        )
    elif not network and (refused := _NETWORK.search(output)):
        yield (
            f"The tests seem to need the network ({refused[0]}), and the sandbox has none. Allow "
            "it with --network, or with `network = true` in the contract's [try] table."
        )
