"""Broken versions of the files that a change touched."""

import os
import re

from evidence.model.patterns import matcher

_PYTHON = b'raise RuntimeError("canary")\n'
_SCRIPT = b'\nthrow new Error("canary");\n'
_UNPARSABLE = b"\n) ] } canary \" ' ( [ {\n"
_RAISES = {
    ".py": _PYTHON,
    **dict.fromkeys((".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx"), _SCRIPT),
    ".rb": b'raise "canary"\n',
    ".sh": b"#!/bin/sh\nexit 97\n",
}
_COMPILED = {".go", ".rs", ".c", ".h", ".cc", ".cpp", ".hpp", ".java", ".kt", ".cs", ".swift"}
_DATA = {".pyi", ".json", ".toml", ".yaml", ".yml", ".css", ".xml"}

# The compiler erases imports of a TypeScript file that declares only types.
_RUNS = re.compile(
    rb"(?m)^(?!(?:export\s+)?(?:type|interface|declare)\b|import\s+(?!['\"])|export\s*\{\s*\})[\w@(]"
)

# Breaking these would stop a test runner whether or not a test reaches the code.
_never_imported = matcher(
    (
        "**/setup.py",
        "**/conftest.py",
        "**/noxfile.py",
        "{doc,docs}/**",
        "**/*.d.ts",
        "**/*.config.*",
    )
)


def broken(path: str, data: bytes, *, for_tests: bool) -> bytes | None:
    """A file that raises on import, or one that doesn't parse. None if it is no source file."""
    suffix = os.path.splitext(path)[1]
    if not for_tests:
        return data + _UNPARSABLE if suffix in {*_RAISES, *_COMPILED, *_DATA} else None
    if _never_imported(path) or (suffix in (".ts", ".mts", ".cts") and not _RUNS.search(data)):
        return None
    if _RAISES.get(suffix) is _SCRIPT:
        # The exports stay, so that a type check before the tests has nothing to notice.
        return data + _SCRIPT
    if suffix == ".go":
        return data + b'\nfunc init() { panic("canary") }\n'
    return data + _UNPARSABLE if suffix in _COMPILED else _RAISES.get(suffix)
