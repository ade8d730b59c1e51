"""Threads for array work. Pieces never depend on the thread count, so results do not either."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from threadpoolctl import threadpool_limits

from mriseg.errors import InputError

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

CHUNK = 1 << 17  # voxels whose temporaries stay in the processor's last cache
_pool: ContextVar[ThreadPoolExecutor | None] = ContextVar("pool", default=None)


def available_cores() -> int:
    """The cores that this process may use, which on a cluster is fewer than the machine has."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def using_threads(count: int | None) -> Iterator[None]:
    """Let `in_parallel` use `count` threads. BLAS gets one, because its sums depend on how it splits them."""
    if count is not None and count < 1:
        raise InputError(f"{count} is not a number of threads; give 1 or more.")
    count = count or min(available_cores(), 8)
    with threadpool_limits(1), ThreadPoolExecutor(count) as pool:
        token = _pool.set(pool if count > 1 else None)
        try:
            yield
        finally:
            _pool.reset(token)


def in_parallel(work: Callable[[Item], Outcome], items: Iterable[Item]) -> list[Outcome]:
    """`work` on each item, in order. A nested call runs serially, on the thread that makes it."""
    pool, items = _pool.get(), list(items)
    return list(pool.map(work, items) if pool and len(items) > 1 else map(work, items))


def side_by_side(first: Callable[[], Item], second: Callable[[], Outcome]) -> tuple[Item, Outcome]:
    """Two jobs at once, for work that is in too many small steps to be split."""
    if (pool := _pool.get()) is None:
        return first(), second()
    other = pool.submit(second)
    return first(), other.result()


def in_chunks(work: Callable[[slice], Outcome], length: int, size: int = CHUNK) -> list[Outcome]:
    """`work` on consecutive slices that cover `length` items."""
    return in_parallel(work, (slice(start, min(start + size, length)) for start in range(0, length, size)))
