"""The interpreters that ran a run's commands, and the libraries that they had."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Literal

from attrs import field, frozen

Runtime = Literal["python", "node"]


@frozen(kw_only=True)
class Environment:
    runtime: Runtime
    version: str
    path: str
    """The interpreter, as it names itself."""
    libraries: dict[str, str] = field(hash=False)
    """Each installed package's version, by its name. Python's names are normalised."""
    suites: tuple[str, ...] = ()
    """Those whose commands it ran."""
    worker: str | None = None
    """The worker of a cluster that has it. None for the machine that signed."""


@frozen(kw_only=True)
class LibraryChange:
    runtime: Runtime
    name: str
    """A package, or the runtime itself."""
    before: str | None
    after: str | None
    """None where it was not installed. Several environments' versions are joined by commas."""
    suites: tuple[str, ...]

    def __str__(self) -> str:
        return f"{self.name}: {self.before or 'not installed'} → {self.after or 'not installed'}"


def library_changes(
    before: Sequence[Environment], after: Sequence[Environment]
) -> Iterator[LibraryChange]:
    """What differs, for each suite and runtime that both sides recorded. New versions are first."""
    old, new = _versions(before), _versions(after)
    suites = defaultdict(list)
    for suite, runtime in sorted(old.keys() & new.keys()):
        then, now = old[suite, runtime], new[suite, runtime]
        for name in then.keys() | now.keys():
            if then.get(name) != now.get(name):
                suites[runtime, name, then.get(name), now.get(name)].append(suite)
    for key in sorted(suites, key=lambda key: (None in key, key[:2], suites[key])):
        runtime, name, was, became = key
        yield LibraryChange(
            runtime=runtime, name=name, before=was, after=became, suites=tuple(suites[key])
        )


def recorded_only_in(
    one: Sequence[Environment], other: Sequence[Environment]
) -> set[tuple[str, Runtime]]:
    """Each suite and runtime whose libraries `other` doesn't give."""
    return _versions(one).keys() - _versions(other).keys()


def _versions(environments: Sequence[Environment]) -> dict[tuple[str, Runtime], dict[str, str]]:
    found: defaultdict[tuple[str, Runtime], dict[str, set[str]]] = defaultdict(dict)
    for one in environments:
        for suite in one.suites:
            for name, version in (*one.libraries.items(), (one.runtime, one.version)):
                found[suite, one.runtime].setdefault(name, set()).add(version)
    return {
        key: {name: ", ".join(sorted(versions)) for name, versions in libraries.items()}
        for key, libraries in found.items()
    }
