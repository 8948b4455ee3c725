"""SIGKILL before each step that changes the project's folder, and after the last.

A step is a call that Python reports to an audit hook.
"""

import itertools
import os
import shutil
import signal
import sys
import tempfile

import pytest

import evidence

pytestmark = pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
CHANGES = {"mkdir", "rename", "remove", "rmdir", "link", "symlink", "truncate", "chmod"}


def changes(root, event, args):
    """Whether an event of Python's audit hook is about to change something below `root`."""
    writes = event == "open" and args[2] & (os.O_WRONLY | os.O_RDWR | os.O_CREAT)
    if not writes and event.removeprefix("os.") not in CHANGES:
        return False
    paths = [os.fsdecode(arg) for arg in args[:2] if isinstance(arg, str | bytes | os.PathLike)]
    # A removal may name its file relative to an open folder.
    if event in ("os.remove", "os.rmdir") and args[1] != -1 and os.path.isdir("/proc/self/fd"):
        paths.append(os.readlink(f"/proc/self/fd/{args[1]}"))
    return any(path.startswith(str(root)) for path in paths)


def fork(root, action, kill_at=None):
    """Act in a child. The number of points that it passed, or None if it was killed."""
    reading, writing = os.pipe()
    if not (child := os.fork()):
        try:
            os.setsid()
            points = itertools.count()

            def point():
                if next(points) == kill_at:
                    os.killpg(os.getpid(), signal.SIGKILL)

            def hook(event, args):
                if changes(root, event, args):
                    point()

            sys.addaudithook(hook)
            action()
            point()
            os.write(writing, b"%d" % next(points))
            os._exit(0)
        finally:
            os._exit(1)
    os.close(writing)
    with open(reading) as pipe:
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert code in (0, -signal.SIGKILL)
        return None if code else int(pipe.read())


def killed(site, action, folders, every=1):
    """Yields after each kill, having started from the same state. The last steps all get one."""
    saved = site.copy(site.root.parent / "saved")

    def reset():
        for name in folders:
            shutil.rmtree(site.root / name)
            shutil.copytree(saved.root / name, site.root / name, symlinks=True)

    assert site.audit().passed
    points = fork(site.root, action)
    assert points > 3
    for point in sorted({*range(0, points, every), *range(points - 4, points)}):
        reset()
        assert fork(site.root, action, point) is None
        yield


@pytest.fixture(autouse=True)
def own_temporary_folder(tmp_path_factory, monkeypatch):
    """A killed process can't clean up."""
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path_factory.mktemp("scratch")))


def test_a_killed_run_leaves_whole_packets_only(site):
    for _ in killed(site, site.run, ["build"], every=5):
        for packet in {(site.root / "build/latest").resolve(), *site.root.glob("build/packet-*")}:
            evidence.verify(packet, project=site.root)
        assert site.run().run.status == "passed"
        assert not list(site.root.glob("build/.partial-*"))
        assert site.problems() == {}


def test_a_killed_review_is_recorded_or_not(site):
    site.run()
    seen = set()
    for _ in killed(site, site.review, [".evidence"]):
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
    for _ in killed(site, site.promote, [".evidence"]):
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
