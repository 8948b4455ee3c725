"""Observed writes, judged against the scope."""

from collections.abc import Iterable, Iterator, Sequence

from evidence.model.outcomes import Finding, Rule
from evidence.model.patterns import matcher, outside


def check_scope(scope: tuple[str, ...], writes: Iterable[str]) -> tuple[Finding, ...]:
    return tuple(
        Finding(Rule.OUT_OF_SCOPE_WRITE, "written outside the scope", path)
        for path in outside(scope, writes)
    )


def hints(scope: tuple[str, ...], paths: Sequence[str]) -> Iterator[str]:
    """For each pattern that matches none of these paths, what was probably meant."""
    for pattern in scope:
        if any(map(matcher((pattern,)), paths)):
            continue
        bare = pattern.removeprefix("./")
        guesses = (f"{bare}/**", f"**/{bare}", f"**/{bare}/**")
        meant = next((guess for guess in guesses if any(map(matcher((guess,)), paths))), None)
        mend = f": did you mean `{meant}`?" if meant else "."
        yield f"The scope `{pattern}` matches no file. Patterns start at the project root{mend}"
