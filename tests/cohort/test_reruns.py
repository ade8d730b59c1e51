"""A rerun loses no output and no edit, whatever its options or level, and wherever an earlier run was killed."""

import json
import re
import shutil
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
from painting import contents, paint, pure_white
from studies import person, read_volumes, save_scan

import mriseg
from mriseg.cohort.execution.job import update_scan
from mriseg.cohort.inputs.scans import find_scans
from mriseg.cohort.options import checked_options
from mriseg.cohort.settings import Settings

from phantom import voxels

RESULT = "out/sub-a_mriseg"
LABELS, MASK, SUMMARY = (f"{RESULT}/sub-a_{end}" for end in ("dseg.nii.gz", "desc-brain_mask.nii.gz", "summary.json"))
PAINTED_VOXELS, PAINTED_ML = 125, 8


def rerun(study, **options):
    return mriseg.run_cohort(study / "scans.csv", study / "out", jobs=1, progress=False, **options).iloc[0]


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    save_scan(folder / "a.nii")
    (folder / "scans.csv").write_text("subject,T1w,alcohol_ml\na,a.nii,40\n")
    return folder, rerun(folder)


@pytest.fixture
def study(finished, tmp_path):
    return shutil.copytree(finished[0], tmp_path / "study")


def paint_grey(study):
    paint(study / LABELS, pure_white(mriseg.load(study / RESULT), PAINTED_VOXELS), 2)


def moments_of(work, study, monkeypatch):
    """Copies of the study as a kill would leave it, before each of the work's renames."""
    rename, moments = Path.replace, []

    def watched(source, target):
        moments.append(shutil.copytree(study, study.with_name(f"moment{len(moments)}")))
        return rename(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", watched)
        work()
    return moments


def test_mni_maps_and_regions_outlive_reruns_that_do_not_ask_for_them(study):
    rerun(study, space="MNI")
    mriseg.measure(study / RESULT, regions=person(0).image(np.ones(person(0).mask.shape, np.uint8)))
    before = contents(study / RESULT)
    rerun(study)
    assert contents(study / RESULT) == before

    row, result = rerun(study, seed=1), mriseg.load(study / RESULT)
    assert contents(study / RESULT).keys() == before.keys() and result.summary["settings"]["seed"] == 1
    assert voxels(result.mni.modulated["GM"]).sum() * 0.008 == pytest.approx(row["GM_ml"], rel=0.02)
    assert result.summary["regions"]["table"][0]["GM_ml"] == pytest.approx(row["GM_ml"], abs=0.01)

    (transform,) = (study / RESULT).glob("*_xfm.nii.gz")
    field = transform.read_bytes()
    assert transform.name in rerun(study, atlas=False)["warnings"] and not transform.exists()
    assert [path.read_bytes() for path in (study / RESULT).glob("*_xfm_kept-1.nii.gz")] == [field]


@pytest.mark.parametrize("overwrite", [False, True])
def test_only_overwrite_removes_what_is_not_replaced(study, overwrite):
    rerun(study, method="ecm", atlas=False, overwrite=True)
    masses = {path.read_bytes() for path in (study / RESULT).glob("*_mass.nii.gz")}
    rerun(study, atlas=False, overwrite=overwrite)
    assert masses and not list((study / RESULT).glob("*_mass.nii.gz"))
    assert {path.read_bytes() for path in (study / RESULT).glob("*_kept-*")} == (set() if overwrite else masses)


def test_the_group_level_measures_edited_labels(study, finished):
    paint_grey(study)
    row = rerun(study, level="group")
    assert row["edited"] and row["GM_ml"] - finished[1]["GM_ml"] == pytest.approx(PAINTED_ML, abs=0.002)
    assert json.loads((study / SUMMARY).read_text())["tissues"]["GM"]["volume_ml"] == row["GM_ml"]


@pytest.mark.parametrize(("file", "value", "words"), [(MASK, 0, "mask was edited"), (LABELS, 7, "label 7")])
def test_the_group_level_gives_no_volume_for_an_edit_that_it_cannot_follow(study, finished, file, value, words):
    original = (study / file).read_bytes()
    paint(study / file, np.s_[:, :, :20], value)
    row = rerun(study, level="group")
    assert row["status"] == "failed" and words in row["reason"] and np.isnan(row["GM_ml"])
    (study / file).write_bytes(original)
    assert rerun(study, level="group")["GM_ml"] == finished[1]["GM_ml"]


def test_an_edited_mask_outlives_a_kill_while_publishing(study, monkeypatch):
    paint(study / MASK, np.s_[:, :, :20], 0)
    drawn = voxels(nib.load(study / MASK)) > 0
    (scan,), settings = find_scans(study / "scans.csv"), Settings.of(checked_options({"atlas": False}))
    moments = moments_of(lambda: update_scan(study / "out", settings, False, scan), study, monkeypatch)
    cut_short = [moment for moment in moments if not (moment / SUMMARY).exists()]
    assert rerun(cut_short[0], level="group")["status"] == "pending"
    for moment in (moments[2], cut_short[0], cut_short[-1], moments[-1]):
        assert rerun(moment, atlas=False)["status"] == "ok"
        assert np.array_equal(voxels(mriseg.load(moment / RESULT).labels) > 0, drawn)
        kept = (path.name for path in (moment / RESULT).glob("*_kept-*"))
        assert all(re.search("_desc-structures|_desc-cortex|lesion", name) for name in kept)  # they need the atlas


def test_edited_labels_outlive_a_kill_while_measuring(study, finished, monkeypatch):
    paint_grey(study)
    moments = moments_of(lambda: mriseg.measure(study / RESULT), study, monkeypatch)
    for moment, level in zip(moments[-2:], ("participant", "group"), strict=True):
        assert rerun(moment, level=level)["GM_ml"] - finished[1]["GM_ml"] == pytest.approx(PAINTED_ML, abs=0.002)
        assert contents(moment / RESULT) == contents(study / RESULT)


@pytest.mark.parametrize("name", ["volumes.tsv", "volumes.json"])
def test_an_edited_table_is_kept_and_announced(study, cli, name):
    path = study / "out" / name
    original = path.read_bytes()
    path.write_bytes(edited := original.replace(b"alcohol", b"wine"))
    kept = path.with_stem("volumes_kept-1")
    for announced in (True, False):
        assert (kept.name in cli("cohort", study / "scans.csv", study / "out", "-q").err) == announced
        assert list(path.parent.glob("*_kept-*")) == [kept]
    assert (kept.read_bytes(), path.read_bytes()) == (edited, original)


def test_flag_codes_reach_the_table(study):
    summary = json.loads((study / SUMMARY).read_text())
    (study / SUMMARY).write_text(json.dumps(summary | {"flags": ["One.", "Two."], "flag_codes": ["mask", "motion"]}))
    rerun(study, level="group")
    assert read_volumes(study / "out")[0]["flag_codes"] == "mask motion"


def test_a_users_column_is_never_a_volume_even_beside_a_class_of_its_name(study):
    summary = json.loads((study / SUMMARY).read_text())
    summary["tissues"]["blood"] = summary["tissues"]["WM"] | {"tissue": None, "volume_ml": 2.5}
    (study / SUMMARY).write_text(json.dumps(summary))
    save_scan(study / "b.nii", 1)
    (study / "scans.csv").write_text("subject,T1w,alcohol_ml,blood_ml\na,a.nii,40,7\nb,b.nii,none,9\n")
    rerun(study, level="group")
    cells = [(row["alcohol_ml"], row["blood_ml"], row["input_blood_ml"]) for row in read_volumes(study / "out")]
    assert cells == [("40", "2.5", "7"), ("none", "n/a", "9")]
    dictionary = json.loads((study / "out/volumes.json").read_text())
    assert ["Units" in dictionary[name] for name in ("alcohol_ml", "input_blood_ml", "blood_ml")] == [
        False,
        False,
        True,
    ]
