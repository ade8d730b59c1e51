"""Files that mriseg 0.1.0 wrote keep working. scripts/write_released_fixtures.py made them.

Only public names are used, so these tests hold whatever becomes of the classifier or the formats.
"""

import csv
import json
import shutil
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest

import mriseg

from phantom import make_phantom, voxels

DATA = Path(__file__).parent / "data"
SCAN = DATA / "cohort/scans/sub-01_T1w.nii.gz"
RESULTS = ["mni_and_regions", "painted", "discovered", "cohort/out/sub-01_mriseg"]
VOXEL_ML = 0.064
ROUNDING_ML = 0.005  # volumes are stored to six figures


@pytest.fixture
def copy_of(tmp_path):
    return lambda name: shutil.copytree(DATA / name, tmp_path / Path(name).name)


@pytest.fixture(params=RESULTS)
def folder(request, copy_of):
    return copy_of(request.param)


def only(folder, ending):
    (path,) = (path for path in folder.glob(f"*{ending}") if "_space-" not in path.name)
    return path


def stored_summary(folder):
    return json.loads(only(folder, "_summary.json").read_text())


def stored_image(folder, ending):
    return nib.load(only(folder, f"_{ending}.nii.gz")).get_fdata()


def stored_volumes(folder):
    return {name: entry["volume_ml"] for name, entry in stored_summary(folder)["tissues"].items()}


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def relabel_pure_voxels(folder, count):
    """Gives voxels that are wholly of the third class to the second. Returns both names and the voxels."""
    (gaining, to), (losing, source) = list(stored_summary(folder)["tissues"].items())[1:3]
    image = nib.load(path := only(folder, "_dseg.nii.gz"))
    labels = voxels(image).copy()
    pure = (stored_image(folder, f"label-{losing}_probseg") > 0.999) & (labels == source["label"])
    where = tuple(np.argwhere(pure)[-count:].T)
    assert len(where[0]) == count
    labels[where] = to["label"]
    nib.save(nib.Nifti1Image(labels, image.affine), path)
    return gaining, losing, where


def test_a_result_opens_with_its_own_numbers_and_images(folder):
    before, stored, result = contents(folder), stored_summary(folder), mriseg.load(folder)
    assert stored["format_version"] == 1
    assert result.volumes_ml == stored_volumes(folder)
    assert result.descriptions == {name: entry["description"] for name, entry in stored["tissues"].items()}
    for key in ("measures", "settings", "versions"):
        assert result.summary[key].items() >= stored[key].items()
    for key in ("flags", "edited", "edited_ml", "regions"):
        assert result.summary[key] == stored[key]
    assert len(result.summary["flag_codes"]) == len(stored["flags"])
    assert np.array_equal(voxels(result.labels), stored_image(folder, "dseg"))
    for name, image in result.fractions.items():
        assert np.allclose(voxels(image), stored_image(folder, f"label-{name}_probseg"), atol=1e-6)
    assert contents(folder) == before


def test_explanations_give_the_stored_labels(folder):
    result, labels = mriseg.load(folder), stored_image(folder, "dseg")
    rng = np.random.default_rng(0)
    for name, entry in result.summary["tissues"].items():
        for voxel in rng.choice(np.argwhere(labels == entry["label"]), 150).tolist():
            found = result.explain(voxel)
            assert (found["edited_label"] or found["label"]) == entry["label"]
            if not result.summary["edited"]:
                assert (found["tissue"], found["edited_label"]) == (name, None)


def test_the_explanations_of_an_edited_result_point_out_just_the_edit():
    result = mriseg.load(DATA / "cohort/out/sub-01_mriseg")
    edited = np.argwhere(voxels(result.labels) != stored_image(DATA / "mni_and_regions", "dseg"))
    assert len(edited) * VOXEL_ML == pytest.approx(result.summary["edited_ml"]) == 8
    explanations = map(result.explain, edited.tolist())
    assert {(found["label"], found["edited_label"]) for found in explanations} == {(3, 2)}


def test_measuring_an_untouched_result_changes_no_file(folder):
    before = contents(folder)
    assert mriseg.measure(folder).volumes_ml == stored_volumes(folder)
    assert contents(folder) == before


def test_an_edit_changes_the_volumes_by_what_was_edited_and_nothing_else(folder):
    expected, earlier_ml = stored_volumes(folder), stored_summary(folder)["edited_ml"]
    fractions = {name: stored_image(folder, f"label-{name}_probseg") for name in expected}
    gaining, losing, where = relabel_pure_voxels(folder, 50)
    expected[gaining] += 50 * VOXEL_ML
    expected[losing] -= 50 * VOXEL_ML
    fractions[gaining][where], fractions[losing][where] = 1, 0
    for result in (mriseg.load(folder), mriseg.measure(folder), mriseg.load(folder)):
        assert result.volumes_ml == pytest.approx(expected, abs=ROUNDING_ML)
        assert result.summary["edited_ml"] == pytest.approx(earlier_ml + 50 * VOXEL_ML)
        for name, image in result.fractions.items():
            assert np.allclose(voxels(image), fractions[name], atol=1e-6)
    assert stored_volumes(folder) == pytest.approx(expected, abs=ROUNDING_ML)


def test_a_saved_copy_has_the_same_images_and_can_be_explained(folder, tmp_path):
    copy = mriseg.load(folder).save(tmp_path / "again")
    assert {path.name for path in copy.iterdir()} >= {path.name for path in folder.iterdir()}
    for path in folder.glob("*.nii.gz"):
        assert np.allclose(nib.load(copy / path.name).get_fdata(), nib.load(path).get_fdata(), atol=2e-3), path.name
    original, result = mriseg.load(folder), mriseg.load(copy)
    assert result.volumes_ml == stored_volumes(folder)
    for voxel in np.argwhere(voxels(result.labels))[::500].tolist():
        assert result.explain(voxel)["label"] == original.explain(voxel)["label"]


def test_regions_and_mni_maps_follow_an_edit(copy_of):
    folder = copy_of("mni_and_regions")
    table, regions = stored_summary(folder)["regions"]["table"], stored_image(folder, "regions")
    (modulated,) = folder.glob("*_label-GM_desc-modulated_probseg.nii.gz")
    mni_before_ml = nib.load(modulated).get_fdata().sum() * 0.008
    where = relabel_pure_voxels(folder, 200)[2]
    for old, new in zip(table, mriseg.measure(folder).summary["regions"]["table"], strict=True):
        moved = np.count_nonzero(regions[where] == old["index"]) * VOXEL_ML
        expected = old | {"GM_ml": old["GM_ml"] + moved, "WM_ml": old["WM_ml"] - moved}
        assert new == pytest.approx(expected, abs=ROUNDING_ML)
    assert nib.load(modulated).get_fdata().sum() * 0.008 - mni_before_ml == pytest.approx(200 * VOXEL_ML, rel=0.1)


@pytest.mark.parametrize("name", ["model.json", "pooled_model.json"])
def test_a_model_segments_a_new_person(name):
    person = make_phantom(2, 4.0)
    dice = person.dice(mriseg.segment(person.scan(), model=DATA / name).labels)
    assert min(dice["GM"], dice["WM"]) > 0.85


def test_a_model_of_discovered_classes_finds_them_again():
    result = mriseg.segment(SCAN, model=DATA / "discovered/sub-01_model.json")
    stored = stored_image(DATA / "discovered", "dseg")
    assert list(result.volumes_ml) == list(stored_volumes(DATA / "discovered"))
    assert np.mean((voxels(result.labels) == stored)[stored > 0]) > 0.9


def test_a_model_with_a_painted_class_finds_it_again():
    images = [only(DATA / "painted", f"_desc-preproc_{name}.nii.gz") for name in ("T1w", "FLAIR")]
    mask = only(DATA / "painted", "_mask.nii.gz")
    result = mriseg.segment(images, mask=mask, model=DATA / "painted/image_model.json")
    found, stored = voxels(result.labels) == 7, stored_image(DATA / "painted", "dseg") == 7
    assert 2 * (found & stored).sum() / (found.sum() + stored.sum()) > 0.7


def test_models_merge_into_one_that_can_be_saved_and_applied(tmp_path):
    merged = mriseg.merge(DATA / "pooled_model.json", DATA / "model.json").save(tmp_path / "merged.json")
    person = make_phantom(2, 4.0)
    dice = person.dice(mriseg.segment(person.scan(), model=merged).labels)
    assert min(dice["GM"], dice["WM"]) > 0.85


def test_a_fusion_is_replaced_only_on_request_and_is_known_as_mrisegs_own(copy_of):
    folder = copy_of("fusion")
    fusion = mriseg.fuse([DATA / "fusion/fused_dseg.nii.gz"] * 2)
    with pytest.raises(mriseg.OutputError, match="--overwrite"):
        fusion.save(folder)
    fusion.save(folder, overwrite=True)
    assert not list(folder.glob("*_kept-*"))
    assert stored_summary(folder)["volumes_ml"] == stored_summary(DATA / "fusion")["volumes_ml"]


@pytest.mark.parametrize("level", ["group", "participant"])
def test_a_rerun_of_a_cohort_keeps_its_hand_edit(copy_of, level):
    study = copy_of("cohort")
    with (study / "out/volumes.tsv").open(newline="") as file:
        before = list(csv.DictReader(file, delimiter="\t"))
    edited = (labels := study / "out/sub-01_mriseg/sub-01_dseg.nii.gz").read_bytes()
    table = mriseg.run_cohort(study / "scans", study / "out", level=level, jobs=1, progress=False)
    assert list(table["status"]) == ["ok", "ok"] and list(table["edited"]) == [True, False]
    assert labels.read_bytes() == edited
    for column in ("CSF_ml", "GM_ml", "WM_ml"):
        assert table[column][0] == float(before[0][column])
    # A new version segments the unedited scan again, but only at the participant level.
    assert table["GM_ml"][1] == pytest.approx(float(before[1]["GM_ml"]), rel=0.1 if level == "participant" else 0)


def test_a_rerun_of_a_cohort_measures_a_further_edit(copy_of):
    study = copy_of("cohort")
    before = stored_volumes(result := study / "out/sub-01_mriseg")
    relabel_pure_voxels(result, 50)
    row = mriseg.run_cohort(study / "scans", study / "out", jobs=1, progress=False).iloc[0]
    changes = [row[f"{name}_ml"] - volume for name, volume in before.items()]
    assert changes == pytest.approx([0, 50 * VOXEL_ML, -50 * VOXEL_ML], abs=ROUNDING_ML)
