"""Runs one function over many items, in local processes or on Dask. A failure costs only its own item."""

import os
import signal
import threading
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any, TypeVar

import psutil
from loky import ProcessPoolExecutor

from mriseg import __version__
from mriseg.cohort.execution.resources import plan
from mriseg.errors import InputError, MrisegError
from mriseg.io.names import one_line
from mriseg.log import log
from mriseg.memory import reuse_freed_memory

Item = TypeVar("Item")
Value = TypeVar("Value")

_KILLED = "its worker was killed, perhaps for lack of memory; run again, with more memory or fewer jobs."
_CONNECT_SECONDS = 10


@dataclass(frozen=True)
class Failure:
    reason: str  # one line


def run_each(
    work: Callable[[Item], Value], items: Sequence[Item], *, jobs: int | None = None, scheduler: str | None = None
) -> Generator[tuple[Item, Value | Failure], None, None]:
    """Yield each item with `work(item)`, or with why there is none, in the order that they finish.

    `work`, the items and the values must be picklable. Closing the generator stops the work. A scheduler
    has its own workers, so `jobs` then has no effect.
    """
    check_jobs(jobs)
    if items:
        attempt, (processes, _) = partial(_attempt, __version__, work), plan(len(items), jobs)
        yield from _locally(attempt, items, processes) if scheduler is None else _on_dask(attempt, items, scheduler)


def check_jobs(jobs: int | None) -> None:
    if jobs is not None and jobs < 1:
        raise InputError(f"{jobs} is not a number of jobs; give 1 or more.")


def _attempt(version: str, work: Callable[[Item], Value], item: Item) -> Value | Failure:
    if version != __version__:
        return Failure(f"its worker has mriseg {__version__}; install {version} there too.")
    try:
        return work(item)
    except MrisegError as error:
        return Failure(str(error))
    except MemoryError:
        return Failure("ran out of memory; run again, with more memory or fewer jobs.")
    except Exception as error:
        return Failure(one_line(f"met a fault in mriseg ({type(error).__name__}: {error}); please report it."))


def _locally(attempt: Callable[[Item], Any], items: Sequence[Item], processes: int) -> Iterator[tuple[Item, Any]]:
    """Each worker has a pool to itself, because a death breaks a whole pool and does not say whose item it was."""
    # loky replaces a worker that has grown, which is welcome, and warns that it did.
    warnings.filterwarnings("ignore", "A worker (stopped|was restarted) while some jobs were given")
    new_pool = partial(ProcessPoolExecutor, 1, initializer=_start_worker, initargs=(os.getpid(),))
    pools = [new_pool() for _ in range(processes)]
    running: dict[Future[Any], tuple[int, Item]] = {}

    def start(slot: int, item: Item) -> None:
        try:
            future = pools[slot].submit(attempt, item)
        except BrokenExecutor:
            pools[slot].shutdown()
            pools[slot] = new_pool()
            future = pools[slot].submit(attempt, item)
        running[future] = slot, item

    waiting = iter(items)
    try:
        for slot, item in enumerate(islice(waiting, processes)):
            start(slot, item)
        while running:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                slot, item = running.pop(future)
                for following in islice(waiting, 1):
                    start(slot, following)
                yield item, Failure(_KILLED) if isinstance(future.exception(), BrokenExecutor) else future.result()
    finally:
        for pool in pools:
            pool.shutdown(kill_workers=True)


def _start_worker(parent: int) -> None:
    """Leave Ctrl-C to the parent, and do not outlive it if it is killed."""

    def end_with_parent() -> None:
        psutil.wait_procs([psutil.Process(parent)])
        os._exit(1)

    reuse_freed_memory()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_parent, daemon=True).start()


def _on_dask(attempt: Callable[[Item], Any], items: Sequence[Item], address: str) -> Iterator[tuple[Item, Any]]:
    """The scheduler gives a dead worker's item to another, and gives up on one that keeps killing workers."""
    try:
        from distributed import Client, KilledWorker, as_completed
    except ImportError:
        raise InputError("--scheduler needs Dask; install mriseg with its extra: pip install '.[dask]'.") from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            one_line(f"{address}: no Dask scheduler answers there; start `dask scheduler`, and give tcp://HOST:PORT.")
        ) from error
    with client:
        if not client.nthreads():
            log.warning("The scheduler has no workers yet, so mriseg waits for them.")
        running = dict(zip(client.map(attempt, items, key="mriseg", pure=False), items, strict=True))
        for future in as_completed(list(running), loop=client.loop):
            try:
                value = future.result()
            except KilledWorker:
                value = Failure(_KILLED)
            except Exception as error:  # of the cluster, since `attempt` raises nothing
                value = Failure(f"Dask lost it ({type(error).__name__}); check the cluster's logs, and run again.")
            future.release()
            yield running.pop(future), value
