"""`cohort --longitudinal`."""

import csv
import os
import shutil
from dataclasses import replace

import nibabel as nib
import pytest
from studies import dask_cluster, person

import mriseg
from mriseg.cohort.inputs.entry import CohortScan
from mriseg.cohort.inputs.people import people_of
from mriseg.cohort.inputs.scans import find_scans

from phantom import voxels

SCAN = "sub-{0}/ses-{1}/anat/sub-{0}_ses-{1}_T1w.nii.gz"


def add_visit(bids, subject, session, who, seed=0):
    (path := bids / SCAN.format(subject, session)).parent.mkdir(parents=True)
    nib.save(who.scan(noise=0.01, seed=seed), path)


def rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def by_visit(out):
    return {(row["subject"], row["session"]): row for row in rows(out / "change.tsv")}


@pytest.fixture(scope="module")
def finished(tmp_path_factory, ageing):
    """Person 1 loses tissue, and 2 has one visit so far."""
    bids = tmp_path_factory.mktemp("study") / "bids"
    add_visit(bids, 1, "b", ageing[0])
    add_visit(bids, 1, "a", ageing[2], seed=1)
    add_visit(bids, 2, "a", person(1))
    (bids / "sub-1/sub-1_sessions.tsv").write_text("session_id\tacq_time\nses-a\t2022-01-01\nses-b\t2020-01-01\n")
    (bids / "participants.tsv").write_text("participant_id\tage\tgroup\nsub-1\t70\tpatient\nsub-2\t60\tcontrol\n")
    mriseg.run_cohort(bids, bids.with_name("out"), longitudinal=True, jobs=1, progress=False)
    return bids.parent


@pytest.fixture
def study(finished, tmp_path, monkeypatch):
    monkeypatch.chdir(copy := shutil.copytree(finished, tmp_path / "study"))
    return copy


def test_visits_are_ordered_by_date_and_get_rates(finished, ageing):
    table, [rate] = by_visit(finished / "out"), rows(finished / "out/rates.tsv")
    assert [(*visit, row["status"]) for visit, row in table.items()] == [
        ("1", "b", "ok"),
        ("1", "a", "ok"),
        ("2", "a", "single"),
    ]
    later = table["1", "a"]
    assert later["baseline"] == "b" and later["group"] == rate["group"] == "patient"
    assert float(later["brain_percent"]) < -1 and float(table["1", "b"]["brain_percent"]) == 0
    assert float(rate["brain_percent_per_year"]) == pytest.approx(float(later["brain_percent"]) / 2, rel=0.01)
    assert (finished / "out" / later["page"]).is_file()


def test_a_new_visit_redoes_only_that_person_and_a_stranger_fails_alone(study, cli):
    page = study / "out/change/sub-1/change_report.html"
    os.utime(page, ns=(1, 1))
    add_visit(study / "bids", 2, "b", person(2))
    done = cli("cohort", "bids", "out", "--longitudinal", "-j", "1")
    table = by_visit(study / "out")
    assert done.status == 1 and "visits of 1 of 2 people" in done.err and page.stat().st_mtime_ns == 1
    assert table["1", "a"]["status"] == "ok"
    assert table["2", "b"]["status"] == "failed" and "does not show the same person" in table["2", "b"]["reason"]


def test_a_hand_edit_is_pending_until_the_visits_are_compared_again_on_dask(study, cli):
    path = study / "out/sub-1/ses-a/anat/sub-1_ses-a_dseg.nii.gz"
    image, summary = nib.load(path), study / "out/change/sub-1/change_summary.json"
    labels = voxels(image).copy()
    erased_ml = (labels[:, :12] > 1).sum() * 0.064
    labels[:, :12] = 0
    nib.save(nib.Nifti1Image(labels, image.affine, image.header), path)

    def brain_ml():
        return mriseg.io.read_json(summary, "summary")["visits"][0]["volumes_ml"]["brain"]

    before = brain_ml()
    cli("cohort", "bids", "out", "group")
    assert by_visit(study / "out")["1", "a"]["status"] == "pending"
    with dask_cluster(study, 1) as (address, _):
        assert cli("cohort", "bids", "out", "group", "--longitudinal", "--scheduler", address).status == 0
    assert by_visit(study / "out")["1", "a"]["status"] == "ok"
    assert before - brain_ml() == pytest.approx(erased_ml, rel=0.15)


@pytest.mark.parametrize(
    ("title", "cells", "sessions", "years"),
    [
        ("Scan date", ["14.01.2021", "14.01.2020"], ["post", "pre"], 1.002),
        ("Age (months)", ["18", "12"], ["post", "pre"], 0.5),
        ("age", ["70,5", "72"], ["pre", "post"], 1.5),
        ("age", ["70", "70"], ["post", "pre"], None),
        ("days", ["n/a", "0"], ["post", "pre"], None),
    ],
)
def test_times_come_from_any_column_that_tells_the_visits_apart(title, cells, sessions, years):
    blank = CohortScan("1", "", "", ())
    scans = [replace(blank, session=name, extra=((title, cell),)) for name, cell in zip(sessions, cells, strict=True)]
    [found] = people_of(scans)
    assert [scan.session for scan in found.scans] == ["pre", "post"]
    assert (found.years and round(found.years[1] - found.years[0], 3)) == years


def test_times_come_from_the_scans_files_of_bids(study):
    (study / "bids/sub-1/sub-1_sessions.tsv").unlink()
    for session, day in (("a", "1900-01-01"), ("b", "1903-01-01")):
        text = f"filename\tacq_time\nanat/sub-1_ses-{session}_T1w.nii.gz\t{day}T10:00:00\n"
        (study / f"bids/sub-1/ses-{session}/sub-1_ses-{session}_scans.tsv").write_text(text)
    first, last = people_of(find_scans("bids"))[0].years
    assert last - first == pytest.approx(3, abs=0.01)
