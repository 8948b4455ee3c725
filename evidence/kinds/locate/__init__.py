"""The `locate` kind: a suggester of where a change belongs, and a bench for its accuracy."""


def __getattr__(name: str) -> object:
    # `evidence locate` needs none of the bench.
    if name != "KIND":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from evidence.kinds.locate.measure import KIND

    return KIND
