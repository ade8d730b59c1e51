"""The lesions' table and explanation, and the ways to correct them."""

import csv
import shutil

import nibabel as nib
import numpy as np
import pytest
from scipy import ndimage

import mriseg

from lesioned import balls, scan_with
from phantom import dice, rigid_motion, voxels

CONTRASTS = ["T1w", "FLAIR"]
MASK_FILE = "image_label-lesion_mask.nii.gz"


@pytest.fixture(scope="module")
def lesions(phantom):
    return balls(phantom)


@pytest.fixture(scope="module")
def scans(phantom, lesions):
    return [scan_with(phantom, lesions, name) for name in CONTRASTS]


@pytest.fixture(scope="module")
def result(scans):
    return mriseg.segment(scans, contrasts=CONTRASTS)


@pytest.fixture(scope="module")
def saved(result, tmp_path_factory):
    return result.save(tmp_path_factory.mktemp("lesions"))


@pytest.fixture
def folder(saved, tmp_path):
    return shutil.copytree(saved, tmp_path / "copy")


def rows_of(folder):
    with next(folder.glob("*_lesions.tsv")).open() as table:
        return list(csv.DictReader(table, delimiter="\t"))


def rewrite(path, where, value):
    image = nib.load(path)
    data = voxels(image).copy()
    data[where] = value
    nib.save(nib.Nifti1Image(data, image.affine), path)


def test_the_table_lists_each_lesion_of_the_mask(saved):
    loaded, rows = mriseg.load(saved), rows_of(saved)
    numbers, count = ndimage.label(voxels(loaded.lesions), np.ones((3, 3, 3)))
    assert len(rows) == count == loaded.summary["measures"]["lesion_count"] >= 6
    assert isinstance(loaded.summary["measures"]["lesion_count"], int)
    for row in rows:
        voxel = tuple(int(row[axis]) for axis in "ijk")
        assert float(row["volume_ml"]) == pytest.approx(np.sum(numbers == numbers[voxel]) * 0.008)
        centre = nib.affines.apply_affine(loaded.lesions.affine, voxel)
        assert [float(row[f"{axis}_mm"]) for axis in "xyz"] == pytest.approx(centre, abs=0.06)
        assert row["side"] == ("left" if centre[0] < 0 else "right")
    assert MASK_FILE in (saved / "image.itksnap").read_text()


def test_each_place_is_named(phantom, t1_file, t1_result):
    structures = voxels(t1_result.structures)
    white = np.isin(structures, (2, 41))
    from_cortex, from_ventricle = (
        ndimage.distance_transform_edt(~np.isin(structures, ids)) for ids in ((3, 42), (4, 43))
    )
    wanted = {
        "periventricular": white & (from_ventricle == 1) & (from_cortex > 3),
        "juxtacortical": white & (from_cortex == 1) & (from_ventricle > 10),
        "deep": ndimage.binary_erosion(white, iterations=3),
        "infratentorial": ndimage.binary_erosion(structures == 16),
    }
    chosen = {place: tuple(np.argwhere(where)[where.sum() // 3].tolist()) for place, where in wanted.items()}
    given = np.zeros(white.shape, np.uint8)
    given[tuple(np.transpose(list(chosen.values())))] = 1
    listed = mriseg.segment(t1_file, lesions=phantom.image(given)).summary["lesions"]["lesions"]
    assert {each["place"]: tuple(each["centre_voxel"]) for each in listed} == chosen


def test_explain_names_the_lesion_and_the_truth_of_its_look(saved):
    loaded, row = mriseg.load(saved), rows_of(saved)[0]
    found = loaded.explain([int(row[axis]) for axis in "ijk"])
    assert found["tissue"] == "WM" and found["reason"].startswith("It is a lesion, which counts as white matter")
    assert "brighter than white matter on FLAIR (typically" in found["reason"]
    assert 0.5 < found["lesion"]["truth"][1] <= 1 and "lesion: brighter" in repr(found)
    assert loaded.explain(np.argwhere(voxels(loaded.labels) == 1)[500])["lesion"] is None


def test_measure_takes_up_an_edited_mask(folder, result):
    labels, before = voxels(result.labels), result.summary["measures"]
    numbers, _ = ndimage.label(voxels(result.lesions), np.ones((3, 3, 3)))
    erased = numbers == np.bincount(numbers[numbers > 0]).argmax()
    added = np.zeros_like(erased)
    added[tuple(np.argwhere((voxels(result.fractions["GM"]) == 1) & (labels == 2))[0])] = True
    rewrite(folder / MASK_FILE, erased, 0)
    rewrite(folder / MASK_FILE, added, 1)
    for edited in (mriseg.load(folder), mriseg.measure(folder), mriseg.measure(folder), mriseg.load(folder)):
        assert edited.summary["edited"]
        assert edited.summary["measures"]["lesion_ml"] == pytest.approx(
            before["lesion_ml"] - (erased.sum() - 1) * 0.008
        )
        assert edited.summary["measures"]["lesion_count"] == before["lesion_count"]
        assert voxels(edited.labels)[added] == 3
        assert edited.volumes_ml["WM"] == pytest.approx(result.volumes_ml["WM"] + 0.008, abs=0.002)
    assert float(rows_of(folder)[-1]["volume_ml"]) == pytest.approx(0.008)


@pytest.mark.parametrize("mask_was_edited", [False, True])
def test_a_lesion_that_is_relabelled_is_one_no_longer(folder, result, mask_was_edited):
    found = np.argwhere(voxels(result.lesions))
    if mask_was_edited:
        rewrite(folder / MASK_FILE, tuple(found[-1]), 0)
        mriseg.measure(folder)
    rewrite(folder / "image_dseg.nii.gz", tuple(found[:10].T), 2)
    edited = mriseg.measure(folder)
    assert voxels(nib.load(folder / MASK_FILE)).sum() == len(found) - 10 - mask_was_edited
    assert edited.summary["measures"]["lesion_ml"] == pytest.approx((len(found) - 10 - mask_was_edited) * 0.008)
    assert (voxels(edited.labels)[tuple(found[:10].T)] == 2).all()


def test_an_edited_mask_outlives_segmenting_again(folder, result):
    rewrite(folder / MASK_FILE, tuple(np.argwhere(voxels(result.lesions))[0]), 0)
    mriseg.measure(folder)
    edit = (folder / MASK_FILE).read_bytes()
    result.save(folder, overwrite=True)
    assert edit in [path.read_bytes() for path in folder.glob("*_kept-*")]


def test_an_experts_mask_follows_the_image_that_it_was_drawn_on(phantom, lesions, scans):
    half = lesions & (np.arange(len(lesions)) < len(lesions) // 2)[:, None, None]
    moved = rigid_motion((0, 0, 6), (4, -3, 2)) @ phantom.affine
    flair, given = (nib.Nifti1Image(data, moved) for data in (voxels(scans[1]), half.astype(np.uint8)))
    result = mriseg.segment([scans[0], flair], contrasts=CONTRASTS, lesions=given)
    assert dice(voxels(result.lesions) > 0, half) > 0.97
    assert result.summary["lesions"]["seen_in"] == []
    assert "drawn" in result.explain(np.argwhere(voxels(result.lesions))[0])["reason"]


def test_an_empty_mask_says_that_there_are_none(phantom, scans, tmp_path):
    empty = phantom.image(np.zeros(phantom.mask.shape, np.uint8))
    result = mriseg.segment(scans[0], lesions=empty)
    assert (result.summary["measures"]["lesion_ml"], result.summary["measures"]["lesion_count"]) == (0, 0)
    assert rows_of(result.save(tmp_path)) == []


def test_a_mask_that_cannot_be_of_lesions_is_refused(phantom, lesions, t1_file):
    with pytest.raises(mriseg.InputError, match="which no lesions do"):
        mriseg.segment(t1_file, lesions=phantom.image(phantom.mask.astype(np.uint8)))
    elsewhere = nib.Nifti1Image(lesions.astype(np.uint8), rigid_motion((0, 0, 0), (0, 0, 90)) @ phantom.affine)
    with pytest.raises(mriseg.InputError, match="mostly outside the brain"):
        mriseg.segment(t1_file, lesions=elsewhere)
    with pytest.raises(mriseg.InputError, match="only with the shipped atlas"):
        mriseg.segment(t1_file, lesions=phantom.image(lesions.astype(np.uint8)), atlas=False)


def test_strokes_on_one_faint_lesion_teach_the_class_the_others(phantom, lesions, tmp_path):
    faint = scan_with(phantom, lesions, "FLAIR", level=1020)
    strokes = np.zeros(lesions.shape, np.uint8)
    strokes[tuple(np.argwhere(ndimage.binary_erosion(lesions))[:20].T)] = 4
    plain = mriseg.segment(faint, contrasts="FLAIR")
    taught = mriseg.segment(faint, contrasts="FLAIR", scribbles=phantom.image(strokes))
    assert list(taught.volumes_ml) == ["CSF", "GM", "WM"]
    assert dice(voxels(plain.lesions) > 0, lesions) < 0.3 and dice(voxels(taught.lesions) > 0, lesions) > 0.75
    again = mriseg.segment(faint, contrasts="FLAIR", model=next(taught.save(tmp_path).glob("*_model.json")))
    assert dice(voxels(again.lesions) > 0, lesions) > 0.75


def test_a_stroke_of_tissue_takes_away_the_lesion_under_it(phantom, scans, result):
    numbers, _ = ndimage.label(voxels(result.lesions), np.ones((3, 3, 3)))
    largest = numbers == np.bincount(numbers[numbers > 0]).argmax()
    strokes = np.zeros(largest.shape, np.uint8)
    strokes[tuple(np.argwhere(ndimage.binary_erosion(largest))[:6].T)] = 2
    strokes[tuple(np.argwhere(phantom.fractions["GM"] == 1)[::500].T)] = 2
    found = voxels(mriseg.segment(scans, contrasts=CONTRASTS, scribbles=phantom.image(strokes)).lesions) > 0
    assert not found[largest].any() and found[(numbers > 0) & ~largest].mean() > 0.95


def test_a_manifest_gives_masks_and_a_cohort_follows_their_edits(phantom, lesions, scans, tmp_path):
    for name in ("a", "b"):
        nib.save(scans[0], tmp_path / f"{name}_T1w.nii")
    nib.save(phantom.image(lesions.astype(np.uint8)), tmp_path / "expert.nii")
    (tmp_path / "study.csv").write_text("subject,T1w,Lesion mask\na,a_T1w.nii,expert.nii\nb,b_T1w.nii,\n")
    table = mriseg.run_cohort(tmp_path / "study.csv", tmp_path / "out", jobs=1, progress=False)
    assert table["lesions_seen_in"].tolist() == ["given", "T1w"]
    assert table["lesion_ml"][0] == pytest.approx(lesions.sum() * 0.008)
    rewrite(next((tmp_path / "out").glob("sub-b*/*lesion_mask.nii.gz")), ..., 0)
    table = mriseg.run_cohort(tmp_path / "study.csv", tmp_path / "out", jobs=1, progress=False)
    assert (table["lesion_count"][1], table["edited"][1]) == (0, True)
