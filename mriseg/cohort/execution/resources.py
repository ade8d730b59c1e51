"""How many scans this job has the cores and the memory to segment at once."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil
from loky import cpu_count

BYTES_PER_WORKER = 1 << 30  # a 1 mm head with three contrasts stays below this
_CGROUPS = Path("/sys/fs/cgroup")
_MEMBERSHIP = Path("/proc/self/cgroup")
_MOST_THREADS = 8  # for one scan, as in `segment`


def plan(n_items: int, jobs: int | None, threads: int | None = None, extra_bytes: int = 0) -> tuple[int, int]:
    """Processes, and threads for each. Whole scans in parallel waste least, so threads get only the spare cores."""
    cores = cpu_count()  # heeds affinity and a container's quota, which not every SLURM cluster sets
    cores = min(cores, _slurm_cores() or cores)
    affordable = min(cores // (threads or 1), allowed_memory() // (BYTES_PER_WORKER + extra_bytes))
    processes = max(1, min(jobs or affordable, n_items))
    return processes, threads or max(1, min(cores // max(n_items, 1), _MOST_THREADS))


def allowed_memory() -> int:
    """In bytes: the least of what is free, and of what a container or SLURM grants."""
    megabytes = [_slurm("MEM_PER_NODE"), _slurm("MEM_PER_CPU") * (_slurm_cores() or 1)]
    granted = [amount << 20 for amount in megabytes if amount]
    return min([psutil.virtual_memory().available, *granted, *_cgroup_limits()])


def _slurm_cores() -> int:
    return _slurm("CPUS_PER_TASK") or _slurm("CPUS_ON_NODE")


def _slurm(name: str) -> int:
    """0 outside a job, and where SLURM sets no limit."""
    value = os.environ.get(f"SLURM_{name}", "")
    return int(value) if value.isdecimal() else 0


def _cgroup_limits() -> Iterator[int]:
    """A limit may be set on this process's group or on any group above it."""
    for line in _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.exists() else []:
        _, controllers, path = line.split(":", 2)
        group = Path(path.lstrip("/"))
        for level in (group, *group.parents):
            with suppress(OSError, ValueError):  # no such controller, or "max"
                name = "memory.limit_in_bytes" if controllers else "memory.max"  # versions 1 and 2
                yield int((_CGROUPS / controllers / level / name).read_text())
