"""What `init` found and wrote."""

from pathlib import Path

from attrs import frozen


@frozen(kw_only=True)
class Toolchain:
    """How one language of a project is tested and formatted. Paths are from the project root."""

    language: str
    scope: tuple[str, ...]
    """Patterns for its sources and tests."""
    test: tuple[str, ...] | None
    formatter: tuple[str, ...] | None = None
    env: tuple[str, ...] = ()
    """NAME=VALUE, for the commands."""
    caches: tuple[str, ...] = ()
    install: tuple[str, ...] = ()
    """Shell lines that fetch its dependencies in a fresh clone."""
    notes: tuple[str, ...] = ()


@frozen(kw_only=True)
class Initialized:
    root: Path
    found: tuple[Toolchain, ...]
    written: tuple[str, ...]
    kept: tuple[str, ...]
    """Files that were there, and were left alone."""
    todo: tuple[str, ...]
    """What a person must still do."""
    install_from: str | None
    """Where a workflow that was written gets evidence, if that is known."""
