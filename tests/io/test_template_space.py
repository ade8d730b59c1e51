"""`space="MNI"`: the transform, and the plain and modulated maps."""

import json
import shutil

import nibabel as nib
import numpy as np
import pytest
import SimpleITK as sitk

import mriseg
from mriseg.atlas.icbm152 import icbm152

from phantom import dice, make_phantom, rigid_motion, voxels

SPACE = "MNI152NLin2009cAsym"
TRANSFORM = f"sub-01_from-orig_to-{SPACE}_mode-image_xfm.nii.gz"
PLAIN = f"sub-01_space-{SPACE}_label-{{}}_probseg.nii.gz"
MODULATED = f"sub-01_space-{SPACE}_label-{{}}_desc-modulated_probseg.nii.gz"
MAPS = {name.format(tissue) for name in (PLAIN, MODULATED) for tissue in ("GM", "WM")}
SIDECARS = {MODULATED.format(tissue).replace(".nii.gz", ".json") for tissue in ("GM", "WM")}


@pytest.fixture(scope="module")
def result(t1_file):
    return mriseg.segment(t1_file, space="MNI")


@pytest.fixture(scope="module")
def folder(result, tmp_path_factory):
    return result.save(tmp_path_factory.mktemp("mni"))


@pytest.fixture(scope="module")
def oblique(tmp_path_factory):
    """Another person's whole head, with thick slices, a mirrored axis order and a tilted header, run by the command."""
    from mriseg.cli import main

    scan = make_phantom(1, (2.0, 2.0, 3.0)).scan(skull=True).as_reoriented([[2, -1], [0, 1], [1, 1]])
    place = tmp_path_factory.mktemp("oblique")
    nib.save(
        nib.Nifti1Image(voxels(scan), rigid_motion([15, -8, 10], (30, -20, 9)) @ scan.affine), place / "sub-01.nii"
    )
    assert main(["segment", str(place / "sub-01.nii"), "-o", str(place / "out"), "--space", "MNI", "-q"]) == 0
    return place / "out"


def millilitres(path):
    image = nib.load(path)
    return image.get_fdata().sum() * abs(np.linalg.det(image.affine)) / 1000


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_the_option_adds_its_files_and_changes_no_native_image(folder, t1_folder, t1_result):
    without, present = contents(t1_folder), contents(folder)
    assert present.keys() - without.keys() == MAPS | SIDECARS | {TRANSFORM}
    assert all(present[name] == without[name] for name in without if name.endswith(".gz"))
    assert t1_result.mni is None


@pytest.mark.parametrize("tissue", ["GM", "WM"])
def test_a_modulated_map_holds_the_native_volume(folder, oblique, tissue):
    for place in (folder, oblique):
        native = mriseg.load(place).volumes_ml[tissue]
        assert millilitres(place / MODULATED.format(tissue)) == pytest.approx(native, rel=0.005)
        assert millilitres(place / PLAIN.format(tissue)) > 1.05 * native  # the template is larger


def test_only_maps_that_pass_1_have_a_sidecar_which_says_so(folder):
    for name in MAPS:
        sidecar = folder / name.replace(".nii.gz", ".json")
        assert sidecar.exists() == (nib.load(folder / name).get_fdata().max() > 1)
    assert all("values exceed 1" in json.loads((folder / name).read_text())["Description"] for name in SIDECARS)


def test_the_methods_name_the_space(folder, t1_folder):
    said = [f"warped to {SPACE}" in (place / "sub-01_report.html").read_text("utf-8") for place in (folder, t1_folder)]
    assert said == [True, False]


def test_itk_reproduces_the_maps_from_the_transform(oblique):
    field = sitk.ReadImage(oblique / TRANSFORM, sitk.sitkVectorFloat64)
    eighths = sitk.Expand(sitk.ReadImage(oblique / PLAIN.format("GM"), sitk.sitkFloat32), [2, 2, 2])
    native = sitk.ReadImage(oblique / "sub-01_label-GM_probseg.nii.gz", sitk.sitkFloat32)
    moved = sitk.BinShrink(sitk.Resample(native, eighths, sitk.DisplacementFieldTransform(field)), [2, 2, 2])
    ours = nib.load(oblique / PLAIN.format("GM")).get_fdata()
    assert ours.max() > 0.99
    assert np.abs(sitk.GetArrayFromImage(moved).T - ours).max() < 0.005


def test_the_saved_transform_never_folds(folder, oblique):
    for place in (folder, oblique):
        steps = nib.load(place / TRANSFORM).get_fdata(dtype=np.float32)[:, :, :, 0] * [-1, -1, 1]
        slopes = np.stack(np.gradient(steps, 2, axis=(0, 1, 2)), axis=-1)
        assert np.linalg.det(slopes + np.eye(3)).min() > 0


def test_it_fits_the_template_better_than_the_default_warp(result, phantom, oblique):
    template = icbm152().maps("WM")
    white, ours = template.data[0] > 0.5, voxels(result.mni.fractions["WM"]) > 0.5
    native_points = nib.affines.apply_affine(phantom.affine, np.argwhere(phantom.mask)).T
    default = dice(template.at(result.warp.to_atlas(native_points))[0] > 0.5, phantom.labels[phantom.mask] == 3)
    assert dice(ours, white) > default + 0.02
    assert dice(ours, voxels(mriseg.load(oblique).mni.fractions["WM"]) > 0.5) > 0.85


def test_a_loaded_result_is_saved_whole_with_any_threads(result, folder, tmp_path):
    loaded = mriseg.load(folder)
    assert contents(loaded.save(tmp_path, threads=1)) == contents(folder)
    assert np.array_equal(voxels(loaded.mni.modulated["GM"]), nib.load(folder / MODULATED.format("GM")).get_fdata())
    assert np.array_equal(voxels(loaded.mni.transform), voxels(result.mni.transform))


def test_overwriting_without_the_option_leaves_no_map_behind(folder, t1_result, t1_folder, tmp_path):
    t1_result.save(shutil.copytree(folder, tmp_path / "copy"), overwrite=True)
    assert contents(tmp_path / "copy").keys() == contents(t1_folder).keys()


def test_the_maps_follow_a_hand_edit(result, folder, tmp_path, cli):
    copy = shutil.copytree(folder, tmp_path / "copy")
    labels = voxels(result.labels).copy()
    labels[tuple(np.argwhere(voxels(result.fractions["WM"]) == 1)[:1250].T)] = 2  # 10 mL
    nib.save(nib.Nifti1Image(labels, result.labels.affine), copy / "sub-01_dseg.nii.gz")
    assert cli("measure", copy).status == 0
    for tissue, gain in (("GM", 10), ("WM", -10)):
        before, after = (millilitres(place / MODULATED.format(tissue)) for place in (folder, copy))
        assert after - before == pytest.approx(gain, abs=0.2)
    resaved = contents(mriseg.load(copy).save(tmp_path / "again"))
    assert all(resaved[name] == (copy / name).read_bytes() for name in MAPS)


def test_tissue_that_the_template_cannot_hold_is_flagged(result):
    assert result.flags == []
    (flag,) = result.mni.flags(result.volumes_ml | {"WM": 1.02 * result.volumes_ml["WM"]})
    assert flag.code == "template" and "modulated WM" in flag.sentence


@pytest.mark.parametrize("spoil", [lambda whole: whole[:-9], lambda whole: b"", lambda whole: whole[::-1]])
def test_a_damaged_transform_is_refused(folder, tmp_path, spoil):
    copy = shutil.copytree(folder, tmp_path / "copy")
    (copy / TRANSFORM).write_bytes(spoil((folder / TRANSFORM).read_bytes()))
    with pytest.raises(mriseg.InputError, match=TRANSFORM):
        mriseg.load(copy).save(tmp_path / "again")


@pytest.mark.parametrize(
    ("options", "complaint"), [(["--space", "MNI", "--no-atlas"], "needs the atlas"), (["--space", "TAL"], "give MNI")]
)
def test_bad_options_are_refused_before_the_image_is_read(cli, tmp_path, options, complaint):
    outcome = cli("segment", tmp_path / "absent.nii", *options)
    assert (outcome.status, complaint in outcome.err) == (2, True)


def test_a_slice_is_refused(phantom):
    with pytest.raises(mriseg.InputError, match="leave out --space"):
        mriseg.segment(phantom.scan().slicer[:, :, 50:51], space="MNI")


def test_the_summary_names_the_space(folder):
    assert json.loads((folder / "sub-01_summary.json").read_text())["settings"]["space"] == SPACE
