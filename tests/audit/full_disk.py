"""Run in a mount namespace: each command on a real file system with 0, 1, 2... blocks free."""

import contextlib
import json
import os
import sys
from pathlib import Path

from auditing import Audited

import evidence

BLOCK = os.sysconf("SC_PAGE_SIZE")


@contextlib.contextmanager
def leaving(disk, blocks):
    filler = disk / "filler"
    with filler.open("wb", buffering=0) as file:
        with contextlib.suppress(OSError):
            while True:
                file.write(bytes(BLOCK))
        file.truncate(file.tell() - blocks * BLOCK)
    try:
        yield
    finally:
        filler.unlink()


def failures(site, disk, action, step):
    """How often the command met a full disk before there was room for it."""
    before = site.audit().heads
    count = 0
    while True:
        try:
            with leaving(disk, count * step):
                action()
        except evidence.CouldNotMeasure as error:
            assert "No space left" in error.problem, error
            assert "Free some space" in error.mend, error
            result = site.audit()
            assert (result.problems, result.heads) == ((), before), result
            evidence.verify(project=site.root)
            count += 1
        else:
            return count


if __name__ == "__main__":
    source, keys, disk = map(Path, sys.argv[1:])
    site = Audited(source, keys).copy(disk / "project")
    steps = {site.run: 4, site.review: 1, site.promote: 1}
    counts = {act.__name__: failures(site, disk, act, step) for act, step in steps.items()}
    result = site.audit()
    assert (result.problems, result.notes, result.entries) == ((), (), 4), result
    print(json.dumps(counts))
