"""Whole cohorts: the table, the derivatives, reruns, interruptions and Dask."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import nibabel as nib
import psutil
import pytest
from studies import dask_cluster, person, read_volumes, save_bids, save_scan, wait_for

import mriseg
from mriseg.cohort import records
from mriseg.cohort.execution import workers

LABELS = ("007", "2", "3")
SCAN = "bids/sub-{0}/anat/sub-{0}_T1w.nii.gz"


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """A folder with `bids`, whose last scan is cut short, and its results in `out`; and the table."""
    folder = tmp_path_factory.mktemp("study")
    bids = save_bids(folder / "bids", LABELS)
    save_scan(bids / "sub-4/ses-1/anat/sub-4_ses-1_run-1_echo-1_part-mag_T1w.nii.gz")
    save_scan(bids / "sub-4/ses-1/anat/sub-4_ses-1_T2w.nii.gz", contrast="T2w")
    os.truncate(save_scan(folder / SCAN.format(10)), 5000)
    (bids / "participants.tsv").write_text(
        "participant_id\tage\tsite\t=note\tstatus\nsub-007\t-1.5\t01\t=HYPERLINK(A1)\till\nsub-2\tn/a\t2\t-1+A1\twell\n"
        + "".join(f"sub-{label}\tn/a\tn/a\tn/a\tn/a\n" for label in (3, 4, 10))
    )
    return folder, mriseg.run_cohort(bids, folder / "out")


@pytest.fixture
def study(finished, tmp_path, monkeypatch):
    """A copy of the finished cohort, as the working folder."""
    shutil.copytree(finished[0], tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def written(out):
    return {path.name.split("_")[0]: path.stat().st_mtime_ns for path in Path(out).rglob("*_summary.json")}


def redone(cli, *arguments):
    before = written("out")
    assert cli("cohort", "bids", "out", *arguments).status in (0, 1)
    return {name for name, time in written("out").items() if before.get(name) != time}


def launch(*arguments):
    command = [sys.executable, "-m", "mriseg", "cohort", *arguments]
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True)


def test_the_table_has_true_volumes_and_the_reason_for_a_failure(finished):
    folder, table = finished
    assert list(table["subject"]) == ["2", "3", "4", "007", "10"]
    assert list(table["status"]) == ["ok"] * 4 + ["failed"]
    assert list(table["GM_ml"][:4]) == pytest.approx([person(n).volumes_ml["GM"] for n in (1, 2, 0, 0)], rel=0.04)
    assert table["GM_ml"][3] == mriseg.segment(folder / SCAN.format("007")).volumes_ml["GM"]
    assert table["contrasts"][2] == "T1w+T2w"
    assert "cut short" in table["reason"][4]
    assert table.loc[3, ["age", "site", "=note", "input_status"]].tolist() == [-1.5, "01", "=HYPERLINK(A1)", "ill"]


def test_the_file_is_defined_and_runs_no_formula(finished):
    out = finished[0] / "out"
    rows = read_volumes(out)
    assert " ".join(rows[0]).startswith(
        "subject session status CSF_ml GM_ml WM_ml brain_ml icv_ml ventricles_ml atypical_ml stripped edited flags"
    )
    assert list(json.loads((out / "volumes.json").read_text())) == list(rows[0])
    assert (rows[3]["'=note"], rows[0]["'=note"], rows[3]["age"]) == ("'=HYPERLINK(A1)", "'-1+A1", "-1.5")
    assert rows[4]["GM_ml"] == "n/a"
    assert "cut short" in (out / "report.html").read_text(encoding="utf-8")
    assert not [path for path in out.rglob("*") if path.is_file() and bytes(finished[0]) in path.read_bytes()]


def test_the_derivatives_pass_the_validator(study):
    nib.save(person(1).scan(skull=True), SCAN.format(2))
    nib.save(person(1).image(person(1).labels), "regions.nii.gz")
    mriseg.run_cohort("bids", "out", participant_labels="2", space="MNI", regions="regions.nii.gz")
    written = {path.name for path in Path("out").rglob("*")}
    assert {
        "structures.tsv",
        "regions.tsv",
        "sub-2_desc-cortex_dseg.tsv",
        "sub-2_desc-intracranial_mask.nii.gz",
    } <= written
    validator = shutil.which("bids-validator-deno", path=Path(sys.executable).parent)
    check = subprocess.run([validator, "out", "--json"], capture_output=True, text=True, check=False)
    found = json.loads(check.stdout)
    assert [issue for issue in found["issues"]["issues"] if issue["severity"] == "error"] == []
    assert sorted(found["summary"]["subjects"]) == ["007", "2", "3", "4"]


def test_a_moved_cohort_reruns_without_reading_its_images(study, finished, cli, monkeypatch):
    os.utime(SCAN.format(2))
    assert redone(cli) == set()
    monkeypatch.setattr(records, "sha256_of", None)
    outcome = cli("cohort", "bids", "out")
    assert (outcome.status, outcome.out.splitlines()[0]) == (1, "4 ok, 1 failed")
    assert read_volumes(study / "out") == read_volumes(finished[0] / "out")


def test_a_rerun_does_what_is_mended_changed_or_missing(study, cli):
    save_scan(study / SCAN.format(10))
    save_scan(study / SCAN.format(2), seed=1)
    (study / "out/sub-3/anat/sub-3_label-GM_probseg.nii.gz").unlink()
    assert redone(cli) == {"sub-10", "sub-2", "sub-3"}
    assert cli("cohort", "bids", "out", "--threads", 1).status == 0


def test_other_settings_or_another_version_redo_the_chosen_scans(study, cli, monkeypatch):
    assert redone(cli, "--participant-label", 2, "--seed", 1) == {"sub-2"}
    assert "mixes results" in cli("cohort", "bids", "out", "group").err
    monkeypatch.setattr(records, "__version__", "99")
    assert redone(cli, "participant", "--participant_label", "sub-3") == {"sub-3"}
    assert len(read_volumes(study / "out")) == 5


def test_a_scan_that_breaks_later_loses_its_old_volumes(study, cli):
    os.truncate(SCAN.format(2), 100)
    assert cli("cohort", "bids", "out", "--participant-label", 2).status == 1
    assert read_volumes(study / "out")[0]["GM_ml"] == "n/a"


def test_array_jobs_share_one_folder_and_group_only_gathers(study, finished):
    jobs = [launch("bids", "shared", "participant", "--participant-label", label) for label in ("2", "3")]
    assert [(job.communicate(), job.returncode)[1] for job in jobs] == [0, 0]
    assert [float(row["GM_ml"]) for row in read_volumes(study / "shared")] == list(finished[1]["GM_ml"][:2])
    assert list(mriseg.run_cohort("bids", "shared", level="group")["status"]) == ["ok"] * 2 + ["pending"] * 3


@pytest.mark.parametrize("stop", [lambda pid: os.killpg(pid, signal.SIGINT), lambda pid: os.kill(pid, signal.SIGKILL)])
def test_a_stopped_run_leaves_no_worker_and_keeps_what_it_finished(study, finished, stop):
    job = launch("bids", "stopped", "--jobs", "1")
    wait_for(lambda: any(Path("stopped/.mriseg").glob("scans/*.json")))
    children = psutil.Process(job.pid).children()
    stop(job.pid)
    assert job.wait() in (130, -signal.SIGKILL)
    assert "Traceback" not in job.communicate(timeout=60)[1]  # the pipe closes only when every worker has gone
    assert children
    first = written("stopped")["sub-2"]
    table = mriseg.run_cohort("bids", "stopped", participant_labels=["2", "3"])
    assert list(table["GM_ml"][:2]) == list(finished[1]["GM_ml"][:2])
    assert written("stopped")["sub-2"] == first


def test_dask_gives_the_same_table_though_a_worker_is_killed(study, finished):
    with ThreadPoolExecutor(1) as thread, dask_cluster(study, 2) as (address, processes):
        run = thread.submit(mriseg.run_cohort, "bids", "dask", scheduler=address)
        wait_for(lambda: any(Path("dask").rglob("*_summary.json")))
        assert not run.done()
        processes[0].kill()
        run.result(timeout=120)
    assert (study / "dask/volumes.tsv").read_bytes() == (finished[0] / "out/volumes.tsv").read_bytes()


def test_a_silent_scheduler_gets_one_line(study, cli, monkeypatch):
    monkeypatch.setattr(workers, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        outcome = cli("cohort", "bids", "out", "-q", "--scheduler", f"tcp://127.0.0.1:{deaf.getsockname()[1]}")
    assert (outcome.status, outcome.err.count("\n")) == (2, 1)
    assert "no Dask scheduler" in outcome.err


def test_a_pooled_model_is_shared_by_jobs_and_outlasts_a_new_scan(tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    save_bids(tmp_path / "bids", "12")
    assert redone(cli, "--pooled", "--participant-label", 1) == {"sub-1"}
    save_scan(tmp_path / SCAN.format(3), 2)
    assert redone(cli, "--pooled") == {"sub-2", "sub-3"}
    applied = mriseg.segment(SCAN.format(3), model="out/pooled_model.json").volumes_ml["GM"]
    assert float(read_volumes(tmp_path / "out")[2]["GM_ml"]) == applied
    assert applied != mriseg.segment(SCAN.format(3)).volumes_ml["GM"]


def test_a_manifest_gives_a_scan_its_own_mask(tmp_path):
    save_scan(tmp_path / "t1.nii")
    save_scan(tmp_path / "other.nii", seed=1)
    half = person(0).mask
    half[: len(half) // 2] = False
    nib.save(person(0).image(half), tmp_path / "half.nii")
    (tmp_path / "m.csv").write_text("subject,T1w,mask,scribbles\n01,t1.nii,,\n02,other.nii,half.nii,\n03,,,\n")
    table = mriseg.run_cohort(tmp_path / "m.csv", tmp_path, atlas=False)
    assert table.loc[1, ["CSF_ml", "GM_ml", "WM_ml"]].sum() == pytest.approx(half.sum() * 0.064, rel=1e-3)
    assert table["GM_ml"][0] > 1.5 * table["GM_ml"][1]
    assert "names no image" in table["reason"][2]


def test_results_inside_the_input_are_not_found_as_scans(tmp_path):
    save_scan(tmp_path / "a.nii")
    for _ in range(2):
        assert list(mriseg.run_cohort(tmp_path, tmp_path / "out")["subject"]) == ["a"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("absent new", "does not exist"),
        ("bids bids", "is the input"),
        ("out/volumes.tsv out --contrast images", "is the input"),
        ("bids/sub-2 bids", "is not from `mriseg cohort`"),
        ("bids new group", "no cohort's results"),
        ("bids new --classes 99", "number of classes"),
        ("bids new --model absent.json", "does not exist"),
        ("bids new --jobs 0", "number of jobs"),
        ("bids new --participant-label 7", "participant '7'"),
    ],
)
def test_a_bad_request_gets_one_line_before_any_work(study, cli, arguments, words):
    outcome = cli("cohort", *arguments.split(), "-q")
    assert (outcome.status, outcome.err.count("\n")) == (2, 1)
    assert words in outcome.err
    assert not Path("new").exists()
