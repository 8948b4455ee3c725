import errno
import itertools
import multiprocessing
import os
import shutil
import signal

import pytest

from evidence.history.baselines import current_baselines
from evidence.model.errors import CouldNotMeasure, Refused

FORK = multiprocessing.get_context("fork")
pytestmark = pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")


def kill():
    os.kill(os.getpid(), signal.SIGKILL)


def fill_disk():
    raise OSError(errno.ENOSPC, "No space left on device")


def interrupted(action, step, fault):
    """Act in a process that meets the fault at its nth write. Whether it got that far."""

    def child():
        steps = itertools.count()

        def counted(call):
            def wrapper(*args, **options):
                if next(steps) == step:
                    fault()
                return call(*args, **options)

            return wrapper

        for name in ("replace", "unlink", "rmdir"):
            setattr(os, name, counted(getattr(os, name)))
        try:
            action()
        except (OSError, CouldNotMeasure):
            os._exit(3)
        os._exit(0 if next(steps) <= step else 3)

    process = FORK.Process(target=child)
    process.start()
    process.join()
    assert process.exitcode in (0, 3, -signal.SIGKILL)
    return process.exitcode != 0


def at_every_step(site, action, fault):
    saved = shutil.copytree(site.store, site.root.parent / "saved")
    for step in itertools.count():
        shutil.rmtree(site.store)
        shutil.copytree(saved, site.store)
        if not interrupted(action, step, fault):
            return
        yield


@pytest.mark.parametrize("fault", [kill, fill_disk])
def test_an_interrupted_promotion_moves_all_baselines_or_none(site, fault):
    def state():
        return {suite: found.packet for suite, (found, _) in current_baselines(site.store).items()}

    site.scenarios("a", suite="gone")
    site.advance()
    old = state()
    shutil.rmtree(site.root / "scenarios/gone")
    site.scenarios("a", suite="new")
    new = dict.fromkeys(["s", "new"], site.run().id)
    site.review(notes="renamed", waive=["gone/*"])
    seen = []
    for _ in at_every_step(site, site.promote, fault):
        seen.append(state())
        if seen[-1] == old:
            site.promote()
        else:
            with pytest.raises(Refused, match="already promoted"):
                site.promote()
        assert state() == new
        assert sorted(os.listdir(site.store / "baselines")) == ["new.json", "s.json"]
        assert not (site.store / "pending").exists()
    assert [found for found, _ in itertools.groupby(seen)] == [old, new]


def test_a_killed_review_is_recorded_with_its_archive_or_not_at_all(site):
    packet = site.run().id
    site.store.mkdir()
    seen = set()
    for _ in at_every_step(site, site.review, kill):
        seen.add(state := site.show().review)
        if state == "accepted":
            assert site.show(site.store / f"archive/{packet}.zip").id == packet
        assert site.review("defer").view.review == "deferred"
        assert sorted(os.listdir(site.store)) == [".gitattributes", "archive", "ledger"]
    assert seen == {"review_required", "accepted"}


def test_of_promotions_at_once_exactly_one_wins(site):
    packets = [site.run().packet for _ in range(3)]
    for packet in packets:
        site.review(packet=packet)
    start = FORK.Barrier(len(packets))

    def promote(packet):
        start.wait()
        try:
            site.promote(packet)
        except Refused as refusal:
            os._exit(7 if "stale" in refusal.problem else 8)

    racers = [FORK.Process(target=promote, args=[packet]) for packet in packets]
    for racer in racers:
        racer.start()
    for racer in racers:
        racer.join()
    assert sorted(racer.exitcode for racer in racers) == [0, 7, 7]
