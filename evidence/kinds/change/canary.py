"""Broken versions of the files that a change touched."""

import os

from evidence.kinds.change.guards import is_test
from evidence.model.patterns import matcher

_PYTHON = b'raise RuntimeError("canary")\n'
_SCRIPT = b'throw new Error("canary");\n'
_UNPARSABLE = b"\n) ] } canary \" ' ( [ {\n"
_RAISES = {
    ".py": _PYTHON,
    **dict.fromkeys((".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx"), _SCRIPT),
    ".rb": b'raise "canary"\n',
    ".sh": b"#!/bin/sh\nexit 97\n",
}
_COMPILED = {".go", ".rs", ".c", ".h", ".cc", ".cpp", ".hpp", ".java", ".kt", ".cs", ".swift"}
_DATA = {".pyi", ".json", ".toml", ".yaml", ".yml", ".css", ".xml"}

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
    if is_test(path) or _never_imported(path):
        return None
    if suffix == ".go":
        return data + b'\nfunc init() { panic("canary") }\n'
    return data + _UNPARSABLE if suffix in _COMPILED else _RAISES.get(suffix)
