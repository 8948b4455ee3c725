"""Reading a user's patch file, up to the limit on its size."""

import os
from typing import BinaryIO

from evidence.model import limits
from evidence.model.errors import InvalidInput


def read(name: str) -> bytes:
    try:
        with open(name, "rb") as stream:
            limits.PATCH.check(os.fstat(stream.fileno()).st_size, f"The patch {name}")
            return read_from(stream)
    except OSError as error:
        raise InvalidInput(
            f"The patch {name} can't be read: {error.strerror}.", "Check the path."
        ) from None


def read_from(stream: BinaryIO) -> bytes:
    data = bytearray()
    while chunk := stream.read(1 << 20):
        data += chunk
        limits.PATCH.check(len(data), "The patch")
    return bytes(data)
