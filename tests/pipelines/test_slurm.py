"""pipelines/slurm.py. No SLURM runs here: a local Dask cluster takes its place."""

import runpy
import sys
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import dask
import dask_jobqueue
import pytest
from dask_jobqueue.slurm import SLURMJob
from studies import dask_cluster, person, read_volumes, save_bids

RECIPE = Path(__file__).parents[2] / "pipelines/slurm.py"


def test_the_recipe_asks_for_its_jobs_and_segments_on_them(tmp_path, monkeypatch):
    scripts = []

    @contextmanager
    def local_cluster(n_workers, scheduler_options, **job):
        with dask_cluster(tmp_path, n_workers) as (address, _):
            with dask.config.set({"jobqueue.slurm.processes": 4}):  # a site's own default
                scripts.append(SLURMJob(address, **job).job_script())  # what sbatch would be given
            yield SimpleNamespace(scheduler_address=address)

    bids = save_bids(tmp_path / "bids", "1")
    monkeypatch.setattr(dask_jobqueue, "SLURMCluster", local_cluster)
    monkeypatch.setattr(sys, "argv", ["slurm.py", str(bids), str(tmp_path / "out"), "--workers=1", "--queue=short"])
    assert runpy.run_path(RECIPE)["main"]() == 0
    assert "#SBATCH -p short" in scripts[0] and "--nthreads 1" in scripts[0] and "--nworkers" not in scripts[0]
    assert float(read_volumes(tmp_path / "out")[0]["GM_ml"]) == pytest.approx(person(0).volumes_ml["GM"], rel=0.03)
