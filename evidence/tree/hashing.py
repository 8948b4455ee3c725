"""Hashing files and noting their status. `tree.parallel` also runs this as a script."""

import hashlib
import marshal
import os
import stat
import sys
import threading

LARGE = 1 << 20
"""From this size on, a file is hashed on a thread."""

_THREADS = min(2 * (os.cpu_count() or 1), 8)
_CHUNK = 1 << 18
_READ = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK

FileStatus = tuple[int, int, int, int, bool, str | None]
"""A stamp, mode, size and ctime; whether it is another user's or group's; a file's SHA-256."""


def stamp(status: os.stat_result) -> int:
    """A number that changes when a file is written: unlike mtime, ctime can't be set back."""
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


def scan_paths(paths: list[str], root: str, hashing: bool) -> list[FileStatus | None]:
    """Each path's status, or None if nothing is there. Never opens a link or a pipe."""
    statuses: list[FileStatus | None] = []
    user, group = os.geteuid(), os.getegid()
    folder = os.open(root, os.O_RDONLY | os.O_DIRECTORY)
    try:
        for path in paths:
            try:
                status = os.lstat(path, dir_fd=folder)
            except (FileNotFoundError, NotADirectoryError):
                statuses.append(None)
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
            statuses.append((stamp(status), mode, size, status.st_ctime_ns, foreign, digest))
    except OSError as error:
        raise OSError(error.errno, error.strerror, f"{root}/{path}") from None
    finally:
        os.close(folder)
    if hashing:
        _hash_large(root, paths, statuses)
    return statuses


def _hash_large(root: str, paths: list[str], statuses: list[FileStatus | None]) -> None:
    large = [
        (index, found)
        for index, found in enumerate(statuses)
        if found and found[-1] is None and stat.S_ISREG(found[1])
    ]
    # The largest first, so that none is left to run alone at the end.
    queue = iter(sorted(large, key=lambda pair: -pair[1][2]))
    errors: list[OSError] = []

    def work() -> None:
        try:
            for index, found in queue:
                statuses[index] = (*found[:-1], hash_file(f"{root}/{paths[index]}"))
        except OSError as error:
            errors.append(error)

    # Importing a thread pool would take as long as starting this process did.
    threads = [threading.Thread(target=work, daemon=True) for _ in large[:_THREADS]]
    try:
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    finally:
        list(queue)  # After an interrupt, no other file is begun.
    if errors:
        raise errors[0]


if __name__ == "__main__":
    sys.stdout.buffer.write(marshal.dumps(scan_paths(*marshal.loads(sys.stdin.buffer.read()))))
