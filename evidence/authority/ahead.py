"""Checking the next few items while this one is looked at. Each check waits for an ssh-keygen."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")
# Each may hold a packet's records in memory.
_MOST = 4


def ahead(check: Callable[[T], R], items: Iterable[T]) -> Iterator[tuple[T, Future[R]]]:
    """Each item in order, with its result or its error."""
    width = min(_MOST, (os.cpu_count() or 1) + 1)
    waiting: deque[tuple[T, Future[R]]] = deque()
    with ThreadPoolExecutor(width) as pool:
        for item in items:
            waiting.append((item, pool.submit(check, item)))
            if len(waiting) > width:
                yield waiting.popleft()
        while waiting:
            yield waiting.popleft()
