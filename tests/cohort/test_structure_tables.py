"""A cohort's structures.tsv and regions.tsv."""

import csv
import json
import shutil

import nibabel as nib
import numpy as np
import pytest
from painting import paint
from studies import person, read_volumes, save_scan

import mriseg

from phantom import voxels

STRUCTURES = "out/sub-a_mriseg/sub-a_desc-structures_dseg.nii.gz"


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    save_scan(folder / "scans/sub-a_T1w.nii.gz")
    (folder / "scans/sub-b_T1w.nii.gz").write_bytes(b"not a scan")
    rerun(folder)
    return folder


@pytest.fixture
def study(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "study")


def rerun(study, **options):
    return mriseg.run_cohort(study / "scans", study / "out", jobs=1, progress=False, **options)


def rows_in(study, name="structures.tsv"):
    with (study / "out" / name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def test_each_scan_has_a_row_with_every_structure_lobe_and_parcel(study):
    (good, failed), result = rows_in(study), mriseg.load(study / STRUCTURES)
    assert [good["subject"], failed["subject"]] == [row["subject"] for row in read_volumes(study / "out")]
    for name, ml in (result.structure_volumes_ml | result.lobe_volumes_ml | result.parcel_volumes_ml).items():
        assert (float(good[f"{name}_ml"]), failed[f"{name}_ml"]) == (ml, "n/a")
    assert float(good["etiv_ml"]) == float(read_volumes(study / "out")[0]["etiv_ml"]) > 1000
    assert list(json.loads((study / "out/structures.json").read_text())) == list(good)
    assert not (study / "out/regions.tsv").exists()


def test_an_edited_table_is_kept(study):
    (study / "out/structures.tsv").write_text("mine")
    rerun(study, level="group")
    assert (study / "out/structures_kept-1.tsv").read_text() == "mine" and len(rows_in(study)) == 2


@pytest.mark.parametrize("options", [{"level": "group"}, {"seed": 1}])
def test_a_corrected_structure_reaches_the_table_and_is_not_segmented_over(study, options):
    before = rows_in(study)[0]
    paint(study / STRUCTURES, voxels(nib.load(study / STRUCTURES)) == 18, 17)
    edited = (study / STRUCTURES).read_bytes()
    rerun(study, **options)
    after = rows_in(study)[0]
    assert float(after["Left-Hippocampus_ml"]) > float(before["Left-Hippocampus_ml"]) + 0.5
    assert after["edited"] == "true" and (study / STRUCTURES).read_bytes() == edited


def test_a_parcellation_is_measured_in_everyone_and_only_once(study, cli):
    halves = np.ones(person(0).mask.shape, np.uint8)
    halves[23:] = 2
    nib.save(person(0).image(halves), regions := study / "halves_dseg.nii.gz")
    (study / "halves_dseg.tsv").write_text("index\tname\n1\tleft\n2\t=right\n")
    cli("cohort", study / "scans", study / "out", "-j", 1, "--regions", regions, "--regions-space", "scan")
    left, right, failed = rows_in(study, "regions.tsv")
    assert (left["name"], right["name"], failed["GM_ml"]) == ("left", "'=right", "n/a")
    total = float(read_volumes(study / "out")[0]["GM_ml"])
    assert float(left["GM_ml"]) + float(right["GM_ml"]) == pytest.approx(total, abs=0.01)
    assert "Measuring 0 scans" in cli("cohort", study / "scans", study / "out", "group", "--regions", regions).err
    (study / "halves_dseg.tsv").write_text("index\tname\n1\tport\n")
    rerun(study, level="group", regions=regions, regions_space="scan")
    assert [row["name"] for row in rows_in(study, "regions.tsv")] == ["port", "n/a", "n/a"]


def test_a_bad_parcellation_is_refused_before_any_work(study):
    with pytest.raises(mriseg.InputError, match="absent"):
        mriseg.run_cohort(study / "scans", study / "other", regions=study / "absent.nii.gz")
    assert not (study / "other").exists()
