"""Path patterns: anchored at the root, matching the whole path; only `**` crosses `/`."""

import functools
import re
import unicodedata
from collections.abc import Callable, Iterable
from typing import Any

import bracex
from wcmatch import glob

_FLAGS = glob.GLOBSTAR | glob.DOTGLOB | glob.BRACE | glob.CASE | glob.FORCEUNIX


@functools.cache
def matcher(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    if not patterns:
        return lambda _: False
    rooted = [_composed(pattern.removeprefix("./")) for pattern in patterns]
    regex = re.compile("|".join(glob.translate(rooted, flags=_FLAGS, limit=0)[0]))
    return lambda path: regex.fullmatch(_composed(path)) is not None


def _composed(text: str) -> str:
    """macOS may spell `한` or `é` in parts, and a keyboard whole."""
    return unicodedata.normalize("NFC", text)


def outside(scope: tuple[str, ...], paths: Iterable[str]) -> list[str]:
    """The paths that the scope doesn't admit. None admits git's own files."""
    admits = matcher(scope)
    return [path for path in paths if not admits(path) or in_git_folder(path)]


def in_git_folder(path: str) -> bool:
    return ".git" in path.lower().split("/")


def _too_wide(pattern: str) -> bool:
    try:
        bracex.expand(pattern, limit=1000)
    except bracex.ExpansionLimitException:
        return True
    return False


def valid_patterns(_: Any, attribute: Any, patterns: tuple[str, ...] | None) -> None:
    """An attrs validator, for patterns and for plain paths inside a tree."""
    for pattern in patterns or ():
        if not pattern or pattern.startswith(("/", "!")) or ".." in pattern.split("/"):
            problem = "must stay inside the source, with no leading `/` or `!` and no `..`"
        elif pattern.endswith("/"):
            problem = f"matches no file; for all that the folder holds, write `{pattern}**`"
        elif re.search(r"\\(?![][?{}])", pattern):
            problem = "has a backslash; folders are separated by `/`, and a plain star is `[*]`"
        elif _too_wide(pattern):
            problem = "has braces that stand for over 1,000 patterns; use `*`"
        else:
            continue
        raise ValueError(f"`{attribute.name}`: `{pattern}` {problem}")
