"""Path patterns: anchored at the root, matching the whole path; only `**` crosses `/`."""

import functools
import re
import unicodedata
from collections.abc import Callable, Iterable
from typing import Any

import bracex

from evidence.model.limits import BRACE_PATTERNS, NESTING


@functools.cache
def matcher(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    """A function that says whether a path matches any of the patterns."""
    if not patterns:
        return lambda _: False
    # Many are made on import and never asked, and compiling is slow.
    regex = functools.cache(lambda: _compiled(patterns))
    return lambda path: regex().fullmatch(_composed(path)) is not None


def _compiled(patterns: tuple[str, ...]) -> re.Pattern[str]:
    from wcmatch import glob

    flags = glob.GLOBSTAR | glob.DOTGLOB | glob.BRACE | glob.CASE | glob.FORCEUNIX
    rooted = [_composed(pattern.removeprefix("./")) for pattern in patterns]
    return re.compile("|".join(glob.translate(rooted, flags=flags, limit=0)[0]))


def _composed(text: str) -> str:
    """The text in NFC, since macOS may store `한` or `é` decomposed."""
    return unicodedata.normalize("NFC", text)


def literal(path: str) -> str:
    """The pattern for one path. A pattern can't start with `!`, nor spell a backslash."""
    pattern = re.sub(r"[][?{}]", r"\\\g<0>", path.replace("\\", "\0")).replace("\0", "?")
    pattern = pattern.replace("*", "[*]")
    return f"./{pattern}" if pattern.startswith("!") else pattern


def outside(scope: tuple[str, ...], paths: Iterable[str]) -> list[str]:
    """The paths that the scope doesn't admit. No scope admits git's own files."""
    admits = matcher(scope)
    return [path for path in paths if not admits(path) or in_git_folder(path)]


def in_git_folder(path: str) -> bool:
    return ".git" in path.lower().split("/")


def _width(pattern: str) -> int:
    """How many patterns its braces stand for, counted until that is too many."""
    if "{" not in pattern:
        return 0
    try:
        return len(bracex.expand(pattern, limit=BRACE_PATTERNS))
    except bracex.ExpansionLimitException:
        return BRACE_PATTERNS + 1


def valid_patterns(_: Any, attribute: Any, patterns: tuple[str, ...] | None) -> None:
    """An attrs validator, for patterns and for plain paths inside a tree."""
    if problem := pattern_problem(patterns or ()):
        raise ValueError(f"`{attribute.name}`: {problem}")


def pattern_problem(patterns: tuple[str, ...]) -> str | None:
    """The first pattern that isn't valid, and why. None if all are."""
    width = 0
    for pattern in patterns:
        if not pattern or pattern.startswith(("/", "!")) or ".." in pattern.split("/"):
            problem = "must stay inside the source, with no leading `/` or `!` and no `..`"
        elif pattern.endswith("/"):
            problem = f"matches no file; for all that the folder holds, write `{pattern}**`"
        elif re.search(r"\\(?![][?{}])", pattern):
            problem = "has a backslash; folders are separated by `/`, and a plain star is `[*]`"
        elif pattern.count("{") > NESTING:
            problem = f"has over {NESTING} pairs of braces; use `*`"
        elif (width := width + _width(pattern)) > BRACE_PATTERNS:
            problem = f"has braces that stand for over {BRACE_PATTERNS:,} patterns"
            problem += ", with those before it; use `*`" if patterns != (pattern,) else "; use `*`"
        else:
            continue
        return f"`{pattern:.200}` {problem}"
    return None
