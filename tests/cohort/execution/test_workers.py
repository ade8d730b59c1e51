"""Workers, and how many of them there are."""

import os

import pytest

from mriseg import InputError
from mriseg.cohort.execution import resources
from mriseg.cohort.execution.workers import Failure, run_each


@pytest.fixture(autouse=True)
def outside_slurm(monkeypatch):
    for name in [name for name in os.environ if name.startswith("SLURM_")]:
        monkeypatch.delenv(name)


def test_each_kind_of_failure_costs_only_its_item():
    def work(item):
        if item == "killed":
            os.kill(os.getpid(), 9)
        faults = {"refused": InputError("a.nii: is empty."), "large": MemoryError(), "bug": KeyError("x")}
        if item in faults:
            raise faults[item]
        return os.getpid()

    outcomes = dict(run_each(work, [1, "killed", 2, "refused", "large", "bug", *range(3, 9)], jobs=2))
    reasons = {item: outcome.reason for item, outcome in outcomes.items() if isinstance(outcome, Failure)}
    assert reasons.keys() == {"killed", "refused", "large", "bug"}
    assert reasons["refused"] == "a.nii: is empty."
    assert "killed" in reasons["killed"] and "memory" in reasons["large"] and "KeyError" in reasons["bug"]
    assert len({outcomes[item] for item in range(1, 9)}) <= 3  # two workers, and one replacement


@pytest.mark.parametrize(
    ("n_scans", "jobs", "threads", "gibibytes", "expected"),
    [
        (100, None, None, 64, (8, 1)),
        (2, None, None, 64, (2, 4)),
        (100, None, None, 3, (3, 1)),
        (100, None, 4, 64, (2, 4)),
        (100, 5, None, 0, (5, 1)),
        (100, None, None, 0, (1, 1)),
    ],
)
def test_processes_fit_eight_cores_and_the_memory(monkeypatch, n_scans, jobs, threads, gibibytes, expected):
    monkeypatch.setattr(resources, "cpu_count", lambda: 8)
    monkeypatch.setattr(resources, "allowed_memory", lambda: gibibytes * resources.BYTES_PER_WORKER)
    assert resources.plan(n_scans, jobs, threads) == expected


def test_the_tightest_limit_on_memory_counts(monkeypatch, tmp_path):
    (tmp_path / "job/step").mkdir(parents=True)
    for name, text in {"groups": "0::/job/step", "job/step/memory.max": "max", "job/memory.max": "5000000"}.items():
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(resources, "_CGROUPS", tmp_path)
    monkeypatch.setattr(resources, "_MEMBERSHIP", tmp_path / "groups")
    assert resources.allowed_memory() == 5_000_000
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "2")
    assert resources.allowed_memory() == 2 << 20


@pytest.mark.parametrize(
    ("granted", "megabytes"),
    [({}, 3), ({"CPUS_ON_NODE": "4"}, 12), ({"CPUS_ON_NODE": "4", "CPUS_PER_TASK": "2"}, 6)],
)
def test_slurms_memory_for_each_cpu_counts(monkeypatch, granted, megabytes):
    for name, value in {"MEM_PER_CPU": "3", **granted}.items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    assert resources.allowed_memory() == megabytes << 20


def test_a_slurm_job_uses_its_own_cores_and_not_the_nodes(monkeypatch):
    monkeypatch.setattr(resources, "cpu_count", lambda: 64)
    monkeypatch.setattr(resources, "allowed_memory", lambda: 64 * resources.BYTES_PER_WORKER)
    monkeypatch.setenv("SLURM_CPUS_ON_NODE", "4")
    assert resources.plan(100, None) == (4, 1)
