"""Which files are candidates, and their text."""

import os
import re
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path
from unicodedata import normalize

from evidence.model.text import SURROGATE
from evidence.syntax.grammars import language_of

LARGEST = 1 << 20

_PROGRAM = re.compile(
    r"\.(?:vue|svelte|astro|java|kts?|scala|groovy|c|h|cc|cpp|cxx|hpp|hh|cs|fs|swift|mm?|rb|php"
    r"|lua|pl|pm|r|jl|dart|exs?|erl|hs|ml|clj|zig|nim|pyx)$"
)
_SUPPORT = re.compile(
    r"\.(?:html?|css|scss|sass|less|sql|sh|bash|ps1|proto|graphql|tf|toml|ya?ml|ini|cfg|json"
    r"|jinja2?|j2|tmpl|hbs|ejs|erb)$|(?:^|/)(?:makefile|dockerfile|go\.mod)$"
)
_LEFT_OUT = re.compile(
    r"""(?:^|/)(?:tests?|__tests?__|__mocks__|__snapshots__|__fixtures__|test[-_]?data|e2e|docs
        |_?vendor|_?vendored|third[-_]?party|node_modules|bower_components|site-packages|\.?venv
        |\.git|\.tox|\.next|\.yarn|dist|[^/]+\.(?:dist|egg)-info)/
    |^(?:doc|spec|target|coverage)/
    |(?:^|/)(?:test_[^/]*\.py|conftest\.py|tests?\.(?:py|rs|[cm]?[jt]s)|pnpm-lock\.yaml)$
    |(?:[._](?:tests?|spec|test-d)|[.-]min|\.pb|_pb2|-lock(?=\.json))\.\w+$""",
    re.VERBOSE,
)
_ASIDE = re.compile(
    r"(?:^|/)(?:_?examples?|demos?|samples|bench|benches|benchmarks?|fuzz|fixtures|\.[^/]+)/"
    r"|\.d\.[cm]?ts$|\.pyi$|\.stories\.\w+$|(?:^|/)doc\.go$"
)
_GENERATED = re.compile(
    r"^[ \t]*(?:#|//|/?\*|<!--|--).{0,200}?(?:@generated\b|generated\b.{0,200}\bdo not edit)",
    re.IGNORECASE | re.MULTILINE,
)
_HEADER = 2000
_MINIFIED_LINE = 500


def is_aside(path: str) -> bool:
    """Whether a candidate only goes with the program: an example, a stub, a style, a setting."""
    path = path.lower()
    return _ASIDE.search(path) is not None or not _is_program(path)


def read_sources(root: Path, paths: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Each candidate and its text, by path."""
    top = os.path.realpath(root)
    for path in sorted(set(paths)):
        if _is_candidate(path.lower()) and (text := _read(os.path.join(top, path))) is not None:
            minified = len(text) > 4 * _MINIFIED_LINE + _MINIFIED_LINE * text.count("\n")
            if not minified and "\0" not in text and not _GENERATED.search(text, 0, _HEADER):
                yield path, text


def _is_program(path: str) -> bool:
    return bool(language_of(path) or _PROGRAM.search(path))


def _is_candidate(path: str) -> bool:
    if _LEFT_OUT.search(path) or SURROGATE.search(path):
        return False
    return _is_program(path) or _SUPPORT.search(path) is not None


def _read(file: str) -> str | None:
    """None for what is gone, huge, not a plain file, or reached through a link."""
    try:
        status = os.lstat(file)
        plain = stat.S_ISREG(status.st_mode) and os.path.realpath(file) == file
        if not plain or status.st_size > LARGEST:
            return None
        return normalize("NFC", Path(file).read_text("utf-8-sig", "replace"))
    except OSError:
        return None
