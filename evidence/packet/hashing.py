"""Looking at many files. Threads would queue for Python's lock, so processes share a long list.

Each runs this file as a script, with the standard library alone: it starts in milliseconds, and
unlike a fork it is safe in a program that has threads.
"""

import hashlib
import marshal
import os
import stat
import sys

LARGE = 1 << 20
"""From this size on, a file is hashed on a thread."""
FILES_PER_PROCESS = 4000

_MOST_PROCESSES = 8
_CHUNK = 1 << 17
_READ = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK

Sight = tuple[int, int, int, int, bool, str | None]
"""A stamp, mode, size and ctime; whether it is another user's or group's; a file's SHA-256."""


def stamp(status: os.stat_result) -> int:
    """Differs once a file is written to: unlike mtime, ctime can't be set back."""
    return hash((status.st_ino, status.st_mode, status.st_size, status.st_ctime_ns))


def hash_file(path: str | os.PathLike[str]) -> str:
    descriptor = os.open(path, _READ)
    try:
        return _hash_rest(descriptor, b"")
    finally:
        os.close(descriptor)


def _hash_rest(descriptor: int, start: bytes) -> str:
    digest = hashlib.sha256(start)
    while chunk := os.read(descriptor, _CHUNK):
        digest.update(chunk)
    return digest.hexdigest()


def look(root: str, paths: list[str], *, hashing: bool) -> list[Sight | None]:
    """What is at each of these paths, if anything. Never opens a link or a pipe."""
    count = min(len(paths) // FILES_PER_PROCESS, os.cpu_count() or 1, _MOST_PROCESSES)
    sights = _shared(root, paths, hashing, count) if count > 1 else _look(root, paths, hashing)
    large = {
        place: sight
        for place, sight in enumerate(sights if hashing else ())
        if sight and sight[5] is None and stat.S_ISREG(sight[1])
    }
    if large:
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor() as pool:
            digests = pool.map(hash_file, [f"{root}/{paths[place]}" for place in large])
            for (place, sight), digest in zip(large.items(), digests, strict=True):
                sights[place] = (*sight[:5], digest)
    return sights


def _look(root: str, paths: list[str], hashing: bool) -> list[Sight | None]:
    sights: list[Sight | None] = []
    user, group = os.geteuid(), os.getegid()
    folder = os.open(root, os.O_RDONLY | os.O_DIRECTORY)
    try:
        for path in paths:
            try:
                status = os.lstat(path, dir_fd=folder)
            except (FileNotFoundError, NotADirectoryError):
                sights.append(None)
                continue
            mode, size, digest = status.st_mode, status.st_size, None
            if hashing and size < LARGE and stat.S_ISREG(mode):
                file = os.open(path, _READ, dir_fd=folder)
                try:
                    # Getting all but the extra byte shows the end, with no second call.
                    data = os.read(file, size + 1)
                    whole = len(data) == size
                    digest = hashlib.sha256(data).hexdigest() if whole else _hash_rest(file, data)
                finally:
                    os.close(file)
            foreign = status.st_uid != user or status.st_gid != group
            sights.append((stamp(status), mode, size, status.st_ctime_ns, foreign, digest))
    except OSError as error:
        raise OSError(error.errno, error.strerror, f"{root}/{path}") from None
    finally:
        os.close(folder)
    return sights


def _shared(root: str, paths: list[str], hashing: bool, count: int) -> list[Sight | None]:
    import contextlib
    import subprocess
    import tempfile

    sights: list[Sight | None] = [None] * len(paths)
    with contextlib.ExitStack() as cleanup:
        helpers = {}
        for share in range(1, count):
            # Not a pipe, which would keep this process waiting until the other has started.
            with tempfile.TemporaryFile() as task:
                task.write(marshal.dumps((root, paths[share::count], hashing)))
                task.seek(0)
                command = [sys.executable, "-I", "-S", __file__]
                helper = subprocess.Popen(
                    command, stdin=task, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
                )
            helpers[share] = cleanup.enter_context(helper)
            cleanup.callback(helper.kill)
        sights[::count] = _look(root, paths[::count], hashing)
        for share, helper in helpers.items():
            answer, _ = helper.communicate()
            # Whatever stopped a helper is met again here, where it can be raised.
            sights[share::count] = (
                _look(root, paths[share::count], hashing)
                if helper.returncode
                else marshal.loads(answer)
            )
    return sights


if __name__ == "__main__":
    sys.stdout.buffer.write(marshal.dumps(_look(*marshal.loads(sys.stdin.buffer.read()))))
