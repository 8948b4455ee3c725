"""SIGKILL at 200 seeded points. A point is any call that Python reports to an audit hook."""

import itertools
import os
import random
import shutil
import signal
import sys
import tempfile
from pathlib import Path

import pytest

import evidence
from evidence.history import keys

pytestmark = pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
EFFECTS = ("open", "os.", "subprocess.", "fcntl.", "shutil.", "tempfile.")


def fork(action, kill_at=None):
    """Act in a child. The number of points that it passed, or None if it was killed."""
    reading, writing = os.pipe()
    if not (child := os.fork()):
        try:
            os.setsid()
            points = itertools.count()

            def hook(event, _):
                if event.startswith(EFFECTS) and next(points) == kill_at:
                    os.killpg(os.getpid(), signal.SIGKILL)

            sys.addaudithook(hook)
            action()
            os.write(writing, b"%d" % next(points))
            os._exit(0)
        finally:
            os._exit(1)
    os.close(writing)
    with open(reading) as pipe:
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert code in (0, -signal.SIGKILL)
        return None if code else int(pipe.read())


def killed(site, action, times, folders):
    """Yields after each kill, having started from the same state."""
    saved = site.copy(site.root.parent / "saved")

    def reset():
        for name in folders:
            shutil.rmtree(site.root / name)
            shutil.copytree(saved.root / name, site.root / name, symlinks=True)

    assert site.audit().passed
    points = fork(action)
    order = random.Random(action.__name__).sample(range(points), points)
    done = 0
    for point in itertools.islice(itertools.cycle(order), times * 2):
        reset()
        if fork(action, point) is None:
            yield
            if (done := done + 1) == times:
                return
    pytest.fail(f"only {done} of {times} kills landed")


@pytest.fixture(autouse=True)
def each_signature_checked_once(monkeypatch):
    """Most of the time would go to ssh-keygen checking the same bytes again."""
    real, answers = keys.openssh, {}

    def remembering(*words, stdin):
        asked = (*words[:-1], Path(words[-1]).read_bytes(), stdin)
        if asked not in answers:
            answers[asked] = real(*words, stdin=stdin)
        return answers[asked]

    monkeypatch.setattr(keys, "openssh", remembering)


@pytest.fixture(autouse=True)
def own_temporary_folder(tmp_path_factory, monkeypatch):
    """A killed process can't clean up."""
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path_factory.mktemp("scratch")))


def test_a_killed_run_leaves_whole_packets_only(site):
    for _ in killed(site, site.run, 20, ["build"]):
        for packet in {(site.root / "build/latest").resolve(), *site.root.glob("build/packet-*")}:
            evidence.verify(packet, project=site.root)
        assert site.run().run.status == "passed"
        assert not [path for path in site.root.glob("build/.partial-*") if path.is_dir()]
        assert site.problems() == {}


def test_a_killed_review_is_recorded_or_not(site):
    site.run()
    seen = set()
    for _ in killed(site, site.review, 90, [".evidence"]):
        result = site.audit()
        assert result.problems == ()
        seen.add(result.entries)
        assert site.review(by="second").view.approvals == result.entries - 1
    assert seen == {2, 3}
    assert site.audit().notes == ()


def test_a_killed_promotion_is_whole_or_absent(site):
    baseline = site.store / "baselines/demo.json"
    packet = site.run().id
    site.review()
    seen = set()
    for _ in killed(site, site.promote, 90, [".evidence"]):
        result = site.audit()
        assert result.problems == ()
        seen.add(result.entries)
        if result.entries == 3:
            site.promote()
        else:
            with pytest.raises(evidence.Refused, match="already promoted"):
                site.promote()
        assert packet in baseline.read_text()
    assert seen == {3, 4}
    assert site.audit().notes == ()
