"""The `replay` kind: recorded decisions on whether two review findings are one problem."""


def __getattr__(name: str) -> object:
    # `evidence replay` needs none of the workspace code that a suite does.
    if name != "KIND":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from evidence.kinds.replay.measure import KIND

    return KIND
