"""Copying files with their modes and times. `tree.parallel` also runs this as a script."""

import marshal
import os
import stat
import sys

_FOLDER = os.O_RDONLY | os.O_DIRECTORY
_CHUNK = 1 << 17


def copy_files(folders: list[tuple[str, list[str]]], origin: str, to: str) -> list[None]:
    """Copy the named files of each folder, which both trees must already have."""
    for folder, names in folders:
        # An attempt that was cut short may have left some.
        for name in set(os.listdir(f"{to}/{folder}")).intersection(names):
            os.unlink(f"{to}/{folder}{name}")
        opened: list[int] = []
        try:
            for root in (origin, to):
                opened.append(os.open(f"{root}/{folder}", _FOLDER))
            for name in names:
                _copy_file(name, *opened)
        except FileNotFoundError:
            # A folder that git ignores may come and go; the snapshot guards the rest.
            if opened:
                raise
        finally:
            for descriptor in opened:
                os.close(descriptor)
    return [None] * len(folders)


def _copy_file(name: str, origin: int, to: int) -> None:
    try:
        reader = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=origin)
    except (PermissionError, FileNotFoundError):
        return  # Likewise a file, which may also be unreadable.
    try:
        status = os.fstat(reader)
        writer = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=to)
        try:
            while chunk := os.read(reader, _CHUNK):
                while chunk:
                    chunk = chunk[os.write(writer, chunk) :]
            os.fchmod(writer, stat.S_IMODE(status.st_mode))
            os.utime(writer, ns=(status.st_atime_ns, status.st_mtime_ns))
        finally:
            os.close(writer)
    finally:
        os.close(reader)


if __name__ == "__main__":
    sys.stdout.buffer.write(marshal.dumps(copy_files(*marshal.loads(sys.stdin.buffer.read()))))
