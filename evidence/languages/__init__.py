"""The programming languages that evidence reads: one package each, and the table of them.

To add one, write a package whose `LANGUAGE` is a `protocol.Language`, and list it in `SUFFIXES`.
"""

from importlib import import_module
from pathlib import PurePosixPath

from evidence.languages.protocol import Language

SUFFIXES = {
    "python": (".py", ".pyi", ".pyw"),
    "javascript": (".js", ".jsx", ".mjs", ".cjs", ".ts", ".mts", ".cts", ".tsx"),
    "go": (".go",),
    "rust": (".rs",),
}
"""By the name of each language's package, which is imported when it is first asked for."""


def language_of(path: str) -> Language | None:
    """The language that the file's suffix stands for, or None if it is not a supported one."""
    suffix = PurePosixPath(path).suffix.lower()
    return next((_load(name) for name, known in SUFFIXES.items() if suffix in known), None)


def all_languages() -> list[Language]:
    return [_load(name) for name in SUFFIXES]


def _load(name: str) -> Language:
    language: Language = import_module(f"{__name__}.{name}").LANGUAGE
    return language
