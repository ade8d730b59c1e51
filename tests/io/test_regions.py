"""Volumes for each label of a parcellation."""

import csv
import shutil

import nibabel as nib
import numpy as np
import pytest
from nibabel.processing import resample_to_output
from painting import contents, paint, pure_white

import mriseg
from mriseg.atlas.icbm152 import icbm152

from phantom import voxels


@pytest.fixture
def folder(t1_folder, tmp_path):
    return shutil.copytree(t1_folder, tmp_path / "result")


@pytest.fixture
def halves(phantom):
    """The lower and upper parts of the brain, as 7 and 70000."""
    return phantom.image((np.where(np.indices(phantom.mask.shape)[2] < 46, 7, 70_000) * phantom.mask).astype(np.int32))


@pytest.fixture(scope="module")
def hemispheres():
    brain = icbm152().maps("depth")
    return nib.Nifti1Image(
        (np.where(brain.points()[0] < 0, 1, 2) * (brain.data[0] > -3)).astype(np.uint8), brain.affine
    )


def column(result, name):
    return [row[name] for row in result.summary["regions"]["table"]]


def test_regions_are_measured_named_printed_and_follow_an_edit(cli, folder, phantom, halves, t1_result, tmp_path):
    nib.save(halves, file := tmp_path / "sub-01_space-T1w_desc-halves_dseg.nii.gz")
    (tmp_path / "desc-halves_dseg.tsv").write_text("index\tname\n7\t=lower\n")
    (tmp_path / "sub-01_dseg.tsv").write_text("index\tname\n7\tof another image\n")
    printed = cli("measure", folder, "--regions", file).out
    assert printed == (folder / "sub-01_regions.tsv").read_text()
    rows = list(csv.DictReader(printed.splitlines(), delimiter="\t"))
    assert [(row["index"], row["name"]) for row in rows] == [("7", "'=lower"), ("70000", "n/a")]
    truth = [phantom.fractions["GM"][voxels(halves) == index].sum() * 0.008 for index in (7, 70_000)]
    grey = [float(row["GM_ml"]) for row in rows]
    assert grey == pytest.approx(truth, rel=0.05) and sum(grey) == pytest.approx(t1_result.volumes_ml["GM"], abs=0.01)

    before = contents(folder)
    assert not mriseg.measure(folder, regions=file).summary["edited"] and contents(folder) == before
    file.unlink()
    paint(folder / "sub-01_dseg.nii.gz", where := pure_white(t1_result), 2)
    painted = [np.count_nonzero(voxels(halves)[where] == index) * 0.008 for index in (7, 70_000)]
    assert column(mriseg.measure(folder), "GM_ml") == pytest.approx(np.add(grey, painted), abs=0.002)
    t1_result.save(folder, overwrite=True)
    assert not list(folder.glob("*regions*"))


def test_a_cropped_and_finer_grid_gives_the_same_volumes(folder, halves):
    exact = column(mriseg.measure(folder, regions=halves), "WM_ml")
    result = mriseg.measure(folder, regions=resample_to_output(halves.slicer[4:-4, 3:, 3:-3], 1.5, order=0))
    assert result.summary["regions"]["space"] == "scan"
    assert column(result, "WM_ml") == pytest.approx(exact, rel=0.01)


@pytest.mark.parametrize("part", [np.s_[:, :, :], np.s_[6:-6, 6:-6, :-6]], ids=["template's grid", "cropped"])
def test_mni_regions_go_through_the_warp(folder, hemispheres, part):
    result = mriseg.measure(folder, regions=hemispheres.slicer[part])
    sides = [result.summary["measures"][f"WM_{side}_ml"] for side in ("left", "right")]
    assert result.summary["regions"]["space"] == "MNI"
    assert column(result, "WM_ml") == pytest.approx(sides, rel=0.01)


def test_a_small_region_that_could_be_in_either_space_needs_a_word(cli, folder, tmp_path):
    cube = nib.Nifti1Image(np.ones((10, 10, 10), np.uint8), nib.affines.from_matvec(2 * np.eye(3), [15, -21, 25]))
    nib.save(cube, file := tmp_path / "cube.nii")
    status, _, message = cli("measure", folder, "--regions", file)
    assert status == 2 and "--regions-space" in message and not list(folder.glob("*regions*"))
    _, row = cli("measure", folder, "--regions", file, "--regions-space", "scan").out.splitlines()
    assert sum(map(float, row.split("\t")[2:])) == pytest.approx(8, abs=0.001)
    assert mriseg.measure(folder, regions=file.rename(tmp_path / "MNI_cube.nii")).summary["regions"]["space"] == "MNI"


def test_unusable_regions_are_refused(folder, phantom, halves, hemispheres, tmp_path):
    far = nib.Nifti1Image(np.ones((4, 4, 4), np.uint8), nib.affines.from_matvec(np.eye(3), [400, 0, 0]))
    nib.save(halves, file := tmp_path / "halves.nii")
    (tmp_path / "halves.tsv").write_text("number,title\n7,lower\n")
    for regions, cause in ((far, "misses the brain"), (phantom.scan(), "not a label map"), (file, "lookup table")):
        with pytest.raises(mriseg.InputError, match=cause):
            mriseg.measure(folder, regions=regions, regions_space="scan")
    plain = mriseg.segment(phantom.scan(), atlas=False).save(tmp_path / "plain")
    with pytest.raises(mriseg.InputError, match="without the atlas"):
        mriseg.measure(plain, regions=hemispheres)


def test_regions_outlive_saving_and_follow_an_edit_into_the_copy(folder, halves, t1_result, tmp_path):
    grey = sum(column(mriseg.measure(folder, regions=halves), "GM_ml"))
    before = contents(folder)
    assert contents(mriseg.load(folder).save(tmp_path / "copy")) == before
    assert contents(mriseg.load(folder).save(folder, overwrite=True)) == before
    paint(folder / "sub-01_dseg.nii.gz", pure_white(t1_result), 2)
    table = (mriseg.load(folder).save(tmp_path / "edited") / "sub-01_regions.tsv").read_text()
    rows = csv.DictReader(table.splitlines(), delimiter="\t")
    assert sum(float(row["GM_ml"]) for row in rows) == pytest.approx(grey + 10, abs=0.01)


def test_a_table_that_cannot_follow_an_edit_is_set_aside(folder, halves, t1_result):
    mriseg.measure(folder, regions=halves)
    table = (folder / "sub-01_regions.tsv").read_bytes()
    (folder / "sub-01_regions.nii.gz").unlink()
    paint(folder / "sub-01_dseg.nii.gz", pure_white(t1_result), 2)
    assert mriseg.measure(folder).summary["regions"] is None
    assert {path.name: path.read_bytes() for path in folder.glob("*regions*")} == {"sub-01_regions_kept-1.tsv": table}
