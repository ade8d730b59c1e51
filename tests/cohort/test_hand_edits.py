"""A rerun takes up hand edits, and never segments over them."""

import shutil

import nibabel as nib
import numpy as np
import pytest
from painting import contents, paint, pure_white

import mriseg

from phantom import voxels

RESULT, LABELS, MASK = "out/sub-01_mriseg", "sub-01_dseg.nii.gz", "sub-01_desc-brain_mask.nii.gz"


@pytest.fixture(scope="module")
def finished(t1_file, tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    (folder / "scans").mkdir()
    shutil.copy(t1_file, folder / "scans")
    return folder, rerun(folder)


@pytest.fixture
def study(finished, tmp_path):
    return shutil.copytree(finished[0], tmp_path / "study")


def rerun(study, **options):
    return mriseg.run_cohort(study / "scans", study / "out", jobs=1, progress=False, **options).iloc[0]


def test_ten_painted_ml_reach_the_table_and_outlive_new_settings(study, finished, t1_result):
    paint(labels := study / RESULT / LABELS, pure_white(t1_result), 2)
    edited, before = labels.read_bytes(), finished[1]
    for options in ({}, {}, {"seed": 1}):
        row = rerun(study, **options)
        assert (row["GM_ml"] - before["GM_ml"], row["WM_ml"] - before["WM_ml"]) == pytest.approx((10, -10), abs=0.002)
        assert row["edited"] and labels.read_bytes() == edited
    assert "earlier settings" in row["warnings"]
    assert rerun(study, overwrite=True)["GM_ml"] == before["GM_ml"]
    assert [path.read_bytes() for path in labels.parent.glob("*_kept-*")] == [edited]


def test_a_bad_edit_fails_its_row_until_it_is_mended(study, t1_result):
    paint(labels := study / RESULT / LABELS, where := pure_white(t1_result), 7)
    assert "label 7" in rerun(study)["reason"]
    paint(labels, where, 2)
    assert rerun(study)["edited"]
    paint(labels, where, 3)
    assert not rerun(study)["edited"] and not list(labels.parent.glob("*_kept-*"))


def test_an_edited_mask_is_used_from_then_on(study):
    paint(mask := study / RESULT / MASK, np.s_[:, :, :20], 0)
    drawn = voxels(nib.load(mask)) > 0
    for options in ({}, {"seed": 1}):
        assert rerun(study, **options)["status"] == "ok"
        assert np.array_equal(voxels(mriseg.load(mask).labels) > 0, drawn)
    written = (summary := mask.with_name("sub-01_summary.json")).stat().st_mtime_ns
    rerun(study, seed=1)
    assert summary.stat().st_mtime_ns == written


def test_edits_of_both_mask_and_labels_wait_for_a_choice(study, t1_result):
    paint(labels := study / RESULT / LABELS, pure_white(t1_result), 2)
    rerun(study)
    paint(study / RESULT / MASK, np.s_[:, :, :20], 0)
    before = contents(study / RESULT)
    assert "corrected by hand" in rerun(study)["reason"] and contents(study / RESULT) == before
    labels.unlink()
    assert rerun(study)["status"] == "ok" and not voxels(nib.load(labels))[:, :, :20].any()
