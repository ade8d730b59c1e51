"""`mriseg export`, against the phantom's truth and the other tools' conventions."""

import json
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
from scipy import ndimage

import mriseg
from mriseg.io.exports.masks import within_mm
from mriseg.io.results.maps import Map
from mriseg.resampling import Image

from phantom import CENTRE_MM, dice, make_phantom, voxels

RELEASED = Path(__file__).parents[1] / "released/data/mni_and_regions"


def read(paths):
    return {path.name.removeprefix("sub-01_").split(".")[0]: nib.load(path).get_fdata() for path in paths}


def grid(shape, voxel_mm, degrees=(0, 0, 0), centre=CENTRE_MM, kind=nib.Nifti1Image, dtype=np.float32):
    matrix = nib.eulerangles.euler2mat(*np.radians(degrees)) * voxel_mm
    return kind(
        np.zeros(shape, dtype), nib.affines.from_matvec(matrix, centre - matrix @ (np.array(shape[:3]) - 1) / 2)
    )


def test_fast_has_its_names_and_numbers_and_no_face(head_result, phantom, tmp_path):
    files = read(replace(head_result, stem="sub-01").export("fast", tmp_path))
    assert set(files) == {"pve_0", "pve_1", "pve_2", "seg", "pveseg", "bias", "restore"}
    for index, tissue in enumerate(("CSF", "GM", "WM")):
        assert np.array_equal(files[f"pve_{index}"], voxels(head_result.fractions[tissue]))
    assert dice(files["seg"] == 3, phantom.labels == 3) > 0.9 and np.array_equal(files["seg"], files["pveseg"])
    brain = files["seg"] > 0
    assert not files["restore"][~brain].any()
    assert np.allclose((files["restore"] * files["bias"])[brain], voxels(phantom.scan(skull=True))[brain], atol=1)


def test_the_original_is_restored_whole_in_any_voxel_order(tmp_path):
    head = make_phantom(0, 3.0)
    scan = head.scan(skull=True, shading=0.4).as_reoriented([[2, -1], [0, 1], [1, -1]])
    result = mriseg.load(mriseg.segment(scan).save(tmp_path / "result"))
    files = read(result.export("fast", tmp_path, original=nib.as_closest_canonical(scan), name="sub-01"))
    assert np.allclose(files["restore"] * files["bias"], voxels(scan), rtol=1e-4)
    shaded, flat = (voxels(head.scan(skull=True, noise=0, shading=shading)) for shading in (0.4, 0))
    found = voxels(nib.as_closest_canonical(nib.Nifti1Image(files["bias"], scan.affine)))
    for part, least in ((head.mask, 0.97), (head.surroundings["fat"] > 0.5, 0.7)):
        assert np.corrcoef(found[part], shaded[part] / flat[part])[0, 1] > least
    with pytest.raises(mriseg.InputError, match="not the image that was segmented"):
        result.export("fast", tmp_path / "other", original=head.scan("T2w", skull=True))


def test_spm_numbers_grey_first_and_has_modulated_maps_if_the_result_does(t1_result, tmp_path):
    assert [path.name for path in t1_result.export("spm", tmp_path)] == [f"c{number}sub-01.nii" for number in "123"]
    result = mriseg.load(RELEASED)
    files = read(result.export("spm", tmp_path, name="T1"))
    for number, tissue in enumerate(("GM", "WM", "CSF"), 1):
        assert np.array_equal(files[f"c{number}T1"], voxels(result.fractions[tissue]))
    for number, tissue in enumerate(("GM", "WM"), 1):
        assert files[f"mwc{number}T1"].sum() * 0.008 == pytest.approx(result.volumes_ml[tissue], rel=0.02)


@pytest.mark.parametrize("like", [None, grid((80, 90, 80, 2), 2.5, (10, 5, 20))], ids=["own grid", "oblique"])
def test_the_five_tissues_sum_to_one_and_pass_5ttcheck(t1_result, tmp_path, like):
    (path,) = t1_result.export("5tt", tmp_path, like=like)
    image = nib.load(path)
    totals = image.get_fdata().sum(axis=3)
    assert image.shape[3] == 5 and image.get_data_dtype() == np.float32
    assert np.allclose(totals[totals > 0], 1, atol=1e-5)
    if not shutil.which("5ttcheck"):
        pytest.skip("MRtrix is not installed; .ci/run installs it")
    check = subprocess.run(["5ttcheck", path], capture_output=True, text=True, check=True)
    assert "checked OK" in check.stderr and "WARNING" not in check.stderr


def test_each_structure_is_in_its_volume_and_lesions_are_pathological(t1_result, tmp_path):
    structures = voxels(t1_result.structures)
    lesion = ndimage.binary_erosion(structures == 41, iterations=3)
    result = replace(t1_result, maps={**t1_result.maps, "label-lesion_mask": Map(lambda: lesion.astype(np.uint8))})
    five = read(result.export("5tt", tmp_path))["5tt"]
    for label, volume in {3: 0, 8: 0, 17: 0, 10: 1, 51: 1, 2: 2, 16: 2, 4: 3}.items():
        assert five[structures == label].mean(axis=0).argmax() == volume
    assert five[lesion, 4].mean() > 0.95 and not five[~lesion, 4].any()
    assert not read(result.export("masks", tmp_path))["label-WM_desc-eroded_mask"][lesion].any()


def test_the_masks_hold_no_grey_matter_even_in_pale_nuclei(tmp_path):
    head = make_phantom(0, regional=True)
    result = replace(mriseg.segment(head.scan()), stem="sub-01")
    white, fluid = (mask > 0 for mask in read(result.export("masks", tmp_path)).values())
    assert white.sum() > 10_000 and head.fractions["WM"][white].mean() > 0.99
    assert fluid.sum() > 100 and head.fractions["CSF"][fluid].mean() > 0.99
    assert not (white | fluid)[np.any(list(head.nuclei.values()), axis=0)].any()
    coarse = read(result.export("masks", tmp_path / "bold", like=(bold := grid((60, 70, 60), 3, (5, 10, 15)))))
    assert voxels(result.fractions_like(bold)["WM"])[coarse["label-WM_desc-eroded_mask"] > 0].min() >= 0.9


def test_a_margin_is_in_millimetres_on_any_voxels():
    mask, spacing = np.random.default_rng(0).random((20, 20, 12)) < 0.004, (0.7, 1.0, 2.3)
    distances, near = ndimage.distance_transform_edt(~mask, spacing), within_mm(Image(mask, np.diag([*spacing, 1])), 4)
    assert near[distances <= 4].all() and not near[distances > 4.15].any()


@pytest.mark.parametrize(
    "like",
    [
        grid((70, 80, 70), 3.1),
        grid((50, 90, 80), (5, -2.5, 2.5), (90, 0, 90)),
        grid((70, 80, 50, 3), (3, 3, 5), (20, 10, 5)),
        grid((120, 140, 120), 1.7, (0.3, 0, 0)),
    ],
    ids=["parallel", "turned", "oblique", "finer"],
)
def test_another_grid_keeps_each_volume_in_its_place(t1_result, like):
    def centre(image):
        return nib.affines.apply_affine(image.affine, ndimage.center_of_mass(voxels(image)))

    fractions = t1_result.fractions_like(like)
    for name, image in fractions.items():
        assert image.shape == like.shape[:3] and np.allclose(image.affine, like.affine, atol=1e-4)
        volume_ml = image.get_fdata().sum() * abs(np.linalg.det(like.affine)) / 1000
        assert volume_ml == pytest.approx(t1_result.volumes_ml[name], rel=1e-3)
        assert centre(image) == pytest.approx(centre(t1_result.fractions[name]), abs=0.05)
    assert sum(map(voxels, fractions.values())).max() == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("degrees", [(0, 0, 0), (30, 15, 40)])
def test_a_spectroscopy_voxel_gives_its_three_fractions(t1_folder, phantom, tmp_path, cli, degrees):
    voxel = grid((1, 1, 1, 64), (20, 30, 15), degrees, (25, -10, 35), nib.Nifti2Image, np.complex64)
    nib.save(voxel, tmp_path / "svs.nii.gz")
    found = json.loads(cli("export", t1_folder, "--like", tmp_path / "svs.nii.gz", "--json").out)["fractions"]
    points = np.random.default_rng(0).uniform(-0.5, 0.5, (100_000, 3))
    indices = np.rint(nib.affines.apply_affine(np.linalg.inv(phantom.affine) @ voxel.affine, points)).astype(int)
    fractions = mriseg.load(t1_folder).fractions
    assert found == pytest.approx({name: voxels(own)[*indices.T].mean() for name, own in fractions.items()}, abs=0.005)


def test_an_edit_that_was_not_measured_is_exported(t1_folder, tmp_path, cli):
    path = shutil.copytree(t1_folder, tmp_path / "result") / "sub-01_dseg.nii.gz"
    labels = nib.load(t1_folder / path.name)
    edited = voxels(labels).copy()
    edited[40:50, 50:60, 50:60] = 1
    nib.save(nib.Nifti1Image(edited, labels.affine), path)
    files = read(map(Path, cli("export", path, "--as", "fast", "-o", tmp_path).out.splitlines()))
    assert np.array_equal(files["seg"], edited) and (files["pve_0"][edited != voxels(labels)] == 1).all()


def test_a_released_result_gives_what_it_can(tmp_path, cli):
    outcome = cli("export", RELEASED, "--as", "fast", "-o", tmp_path)
    assert outcome.status == 0 and "sub-01_restore" in outcome.out and "no _bias is written" in outcome.err
    assert "segment the scan again" in cli("export", RELEASED, "--as", "5tt", "-o", tmp_path).err


def test_nothing_is_written_or_replaced_on_a_refusal(t1_folder, tmp_path, cli):
    (mine := tmp_path / "sub-01_seg.nii.gz").write_text("mine")
    nib.save(grid((5, 5, 5), 2, centre=(400, 0, 0)), far := tmp_path / "far.nii")
    nib.save(nib.Nifti1Image(np.zeros((1, 1, 1), np.float32), None), nowhere := tmp_path / "nowhere.nii")
    for options, complaint in (
        (["--as", "fast"], "add --overwrite"),
        (["--as", "fsl"], "not a kind of export"),
        ([], "nothing was asked for"),
        (["--like", far], "does not overlap"),
        (["--like", nowhere], "does not say where it lies"),
        (["--like", mine], "header is damaged"),
        (["--as", "spm", "--original", far], "only for the _restore"),
        (["--as", "spm", "--name", "../up"], "cannot start a file's name"),
    ):
        outcome = cli("export", t1_folder, "-o", tmp_path, *options)
        assert outcome.status == 2 and complaint in outcome.err
    assert set(tmp_path.iterdir()) == {mine, far, nowhere} and mine.read_text() == "mine"
