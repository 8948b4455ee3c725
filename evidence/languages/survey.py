"""A project's files, read without running any of them."""

import shutil
from collections.abc import Iterable
from pathlib import Path

from evidence.model.codec import Table, parse_json, parse_toml
from evidence.model.errors import InvalidInput
from evidence.model.patterns import literal

_INSTALLED = {"node_modules", "site-packages", "vendor", "third_party"}
_PRODUCTS = {"build", "dist", "target", "coverage", "scenarios"}
TEST_FOLDERS = ("tests", "test", "__tests__", "spec", "testing")
NON_SOURCE_FOLDERS = {
    "doc", "docs", "documentation", "example", "examples", "bench", "benchmark", "benchmarks",
    "scripts",
}  # fmt: skip


class Survey:
    """What a language's `detect` may look at. `search_path` is the PATH that proofs will have."""

    def __init__(self, root: Path, files: Iterable[str], search_path: str) -> None:
        self.root, self._search_path = root, search_path
        self.files = sorted(filter(_is_own, files))

    def which(self, tool: str) -> str | None:
        return shutil.which(tool, path=self._search_path)

    def has(self, path: str) -> bool:
        return (self.root / path).exists()

    def text(self, *patterns: str) -> str:
        """The joined text of the files that match these globs."""
        paths = (path for pattern in patterns for path in self.root.glob(pattern))
        return "\n".join(p.read_text("utf-8-sig", "replace") for p in paths if p.is_file())

    def manifest(self, name: str) -> Table:
        if not (self.root / name).is_file():
            return {}
        parse = parse_json if name.endswith(".json") else parse_toml
        document = parse((self.root / name).read_bytes(), name)
        if not isinstance(document, dict):
            raise InvalidInput(f"{name} does not hold an object.", "Mend it, then try again.")
        return document

    def ending(self, *suffixes: str) -> list[str]:
        return [path for path in self.files if path.endswith(suffixes)]

    def patterns(self, paths: Iterable[str]) -> tuple[str, ...]:
        """A scope that admits these files, and all that these folders hold."""
        return tuple(
            literal(path) + ("/**" if (self.root / path).is_dir() else "")
            for path in dict.fromkeys(paths)
        )


def _is_own(path: str) -> bool:
    parts = path.split("/")
    hidden = any(part.startswith((".", "-", "!")) for part in parts)
    usable = path.isprintable() and "\\" not in path and not hidden
    return usable and parts[0] not in _PRODUCTS and _INSTALLED.isdisjoint(parts)


def top_level(paths: Iterable[str]) -> list[str]:
    """The entries of the root that are, or hold, these files."""
    return sorted({path.partition("/")[0] for path in paths})


def table(document: Table, *keys: str) -> Table:
    """A nested table. Empty if it is absent, or is something else."""
    for key in keys:
        inner = document.get(key)
        document = inner if isinstance(inner, dict) else {}
    return document
