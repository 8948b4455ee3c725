"""How much each feature counts. `tests/bench/fit_locate.py` prints FITTED."""

from collections.abc import Mapping

from attrs import frozen


@frozen
class Weights:
    files: Mapping[str, float]
    anchors: Mapping[str, float]
    high: float
    """The least share of the probability with which a pick is `high`."""
    medium: float


# Set by judgement. Commit messages hold too few of these, or none, to fit them on.
SET_FOR_FILES = {"intent": 4.0, "quote": 4.0, "named": 8.0, "program": 2.0}
SET_FOR_ANCHORS = {"intent": 5.0, "quote": 5.0, "marked": 1.5}

FITTED = Weights(
    files={
        "text": 2.9,
        "path": 1.14,
        "compound": 2.04,
        "area": 1.56,
        "defines": 0.37,
        "function": 1.08,
        "spelling": 2.58,
        "owner": 1.51,
        "full_name": 1.37,
        "exact": 1.26,
        "stem": 0.65,
        "branches": 0.62,
    },
    anchors={
        "code": 1.88,
        "local": 1.96,
        "name": 1.22,
        "full_name": 1.74,
        "exact": 2.21,
        "exact_name": 1.24,
        "phrase": 1.18,
        "size": 3.19,
    },
    high=0.85,
    medium=0.48,
)
