"""Threads for array work. Pieces never depend on the thread count, so results do not either."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

from mriseg.errors import InputError

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

MOST_THREADS = 8  # by default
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
    count = count or min(available_cores(), MOST_THREADS)
    with threadpool_limits(1), ThreadPoolExecutor(max(count - 1, 1)) as pool:
        token = _pool.set(pool if count > 1 else None)
        try:
            yield
        finally:
            _pool.reset(token)


def in_parallel(work: Callable[[Item], Outcome], items: Iterable[Item]) -> list[Outcome]:
    """`work` on each item, in order. A call from one of the pool's own threads runs serially."""
    return _shared([partial(work, item) for item in items])


def side_by_side(first: Callable[[], Item], second: Callable[[], Outcome]) -> tuple[Item, Outcome]:
    """Two jobs at once, for work that is in too many small steps to be split."""
    one, other = _shared([first, second])
    return one, other


def _shared(jobs: list[Callable[[], Any]]) -> list[Any]:
    """The caller is one of the threads, since waking a sleeping one takes as long as a small job."""
    if (pool := _pool.get()) is None or len(jobs) < 2:
        return [job() for job in jobs]
    futures = [Future[Any](), *map(pool.submit, jobs[1:])]
    try:
        for index, job in enumerate(jobs):
            if futures[index].cancel():  # no other thread has begun it
                futures[index] = _done(job)
        return [future.result() for future in futures]  # so the error raised is always that of the first job to fail
    finally:
        for future in futures:
            future.cancel()


def _done(job: Callable[[], Outcome]) -> Future[Outcome]:
    future = Future[Outcome]()
    try:
        future.set_result(job())
    except Exception as error:
        future.set_exception(error)
    return future


def in_chunks(work: Callable[[slice], Outcome], length: int, size: int = CHUNK) -> list[Outcome]:
    """`work` on consecutive slices that cover `length` items."""
    return in_parallel(work, (slice(start, min(start + size, length)) for start in range(0, length, size)))
