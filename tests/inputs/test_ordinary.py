"""However a scan was stored, it gives the clean file's labels, on its own grid."""

import itertools

import nibabel as nib
import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage

import mriseg
from mriseg.io import read_scan
from mriseg.preprocess.scan import Scan, file_positions
from mriseg.resampling import Image

from phantom import dice, make_phantom, voxels

ORDERS = [
    np.column_stack([axes, signs])
    for axes in itertools.permutations(range(3))
    for signs in itertools.product((1, -1), repeat=3)
]


def kept(labels, expected):
    found = voxels(labels).reshape(expected.shape)
    return np.mean((found == expected)[(found > 0) | (expected > 0)])


def specks(mask, share):
    return mask & (np.random.default_rng(0).random(mask.shape) < share)


def test_all_48_axis_orders_reach_the_pipeline_alike_and_map_back(person):
    # Complaint 15: a reorientation that is not undone.
    image, scans = person.scan(), []
    for order in ORDERS:
        volume = read_scan(image.as_reoriented(order))
        scans.append(scan := Scan.of("scan", Image(volume.data, volume.grid.affine)))
        assert np.array_equal(scan.image.data, scans[0].image.data)
        assert np.allclose(scan.image.affine, scans[0].image.affine)
        positions = file_positions(scan.image.holding(scan.content), volume.grid.shape, volume.grid.affine)
        assert np.array_equal(volume.data.ravel("F")[positions], scan.image.data[scan.content])
    assert len(scans) == 48


def test_another_axis_order_gives_the_very_same_labels(person, clean, write, segmented):
    labels, _ = segmented(write(person.scan().as_reoriented(ORDERS[29])))
    assert np.array_equal(voxels(labels), voxels(clean.labels.as_reoriented(ORDERS[29])))


def test_a_sheared_oblique_scan_in_microns_with_a_fourth_axis(person, t1, clean, write, segmented):
    # Complaints 12, 16 and 24: another grid, a non-orthonormal sform, a spare axis.
    linear = 1000 * nib.eulerangles.euler2mat(0.4, 0.1, -0.2) @ [[1, 0.15, 0], [0, 1, 0], [0, 0, 1]]
    scan = nib.Nifti1Image(t1[..., None], nib.affines.from_matvec(linear) @ person.affine)
    scan.header.set_xyzt_units("micron")
    labels, err = segmented(path := write(scan))
    assert kept(labels, voxels(clean.labels)) > 0.98 and "sheared" in err
    assert np.array_equal(labels.affine, nib.load(path).affine)
    assert mriseg.load(labels.get_filename()).volumes_ml == pytest.approx(clean.volumes_ml, rel=0.01)


def test_forms_that_disagree_are_both_kept(person, write, segmented):
    # Complaints 13 and 14.
    scan = person.scan()
    scan.set_qform(np.diag([-3, 3, 3, 1]), "scanner", update_affine=False)
    labels, err = segmented(write(scan), "--no-atlas")
    assert "disagree" in err
    assert np.array_equal(labels.get_qform(), scan.get_qform()) and np.array_equal(labels.get_sform(), scan.get_sform())


@pytest.mark.parametrize(
    "change",
    [
        pytest.param(lambda t1, brain: t1 - 321, id="negative, complaint 11"),
        pytest.param(lambda t1, brain: (t1 - t1[brain].mean()) / t1[brain].std() * brain, id="z-scored"),
        pytest.param(lambda t1, brain: t1.astype(float) * 1e-60, id="tiny"),
        pytest.param(lambda t1, brain: t1 * 1e30, id="huge"),
        pytest.param(lambda t1, brain: np.where(brain, t1, -9999), id="fill value"),
        pytest.param(lambda t1, brain: np.where(specks(brain, 3e-4), np.float32(3e38), t1), id="hot voxels"),
        pytest.param(lambda t1, brain: np.where(brain & ~specks(brain, 0.01), t1, np.nan), id="NaN in and out"),
    ],
)
def test_awkward_values(change, person, t1, clean, write, segmented):
    labels, _ = segmented(write(change(t1, person.mask)))
    assert kept(labels, voxels(clean.labels)) > 0.99


def test_a_hole_of_nan_in_a_head_is_reported_and_not_taken_for_fluid(person, write, segmented):
    head, expected = voxels(person.scan(skull=True)), person.labels
    head[20:28, 30:38, 30:38] = np.nan
    labels, err = segmented(write(head))
    assert "NaN" in err and not voxels(labels)[22:26, 32:36, 32:36].any()
    assert kept(labels, expected) > 0.93


def test_a_mask_on_another_grid_is_resampled(person, write, segmented):
    fine = make_phantom()
    mask = write(fine.image(fine.mask).as_reoriented(ORDERS[13]), "mask.nii")
    labels, _ = segmented(write(person.scan(skull=True)), "--mask", mask)
    assert dice(voxels(labels) > 0, person.mask) > 0.98
    assert kept(labels, person.labels) > 0.93


@pytest.mark.parametrize("part", [np.s_[28:29], np.s_[:, 28:29], np.s_[:, :, 28:29], np.s_[:, :, 28]])
def test_a_single_slice(part, person, t1, write, segmented):
    labels, err = segmented(write(t1[part]))
    assert labels.shape == t1[part].shape and "without the atlas" in err
    assert kept(labels, person.labels[part]) > 0.92


def test_a_slice_with_its_skull_needs_a_mask(person, write, segmented, refusal):
    path = write(voxels(person.scan(skull=True))[:, :, 32])
    assert "--mask" in refusal(path)
    labels, _ = segmented(path, "--mask", write(person.mask[:, :, 32], "mask.nii"))
    assert kept(labels, person.labels[:, :, 32]) > 0.92


@pytest.mark.parametrize("options", [[], ["--no-atlas"]])
def test_a_small_mask_in_a_large_field(options, person, t1, write, segmented):
    # Complaint 8.
    mask = np.zeros_like(person.mask)
    mask[24:32, 30:38, 30:38] = True
    labels, _ = segmented(write(t1), "--mask", write(mask, "mask.nii"), *options)
    assert kept(labels, person.labels * mask) > 0.85


def test_a_skewed_histogram_leaves_no_class_empty(person, t1, write, segmented):
    # Complaint 9: a few bright voxels stretch the range, so classes spread evenly over it would start empty.
    tailed = np.where(specks(person.mask, 0.003), 10 * t1, t1)
    labels, _ = segmented(write(tailed), "--no-atlas")
    assert min(person.dice(labels).values()) > 0.85


def test_a_smoothed_scan_keeps_its_tissues_names(person, t1):
    # Complaints 2 and 3; 21, as it is also found to be stripped.
    result = mriseg.segment(person.image(ndimage.gaussian_filter(t1, 0.5) * person.mask))
    assert min(person.dice(result.labels).values()) > 0.85
    assert result.summary["stripped"] and np.array_equal(voxels(result.mask), person.mask)


def test_a_head_in_salt_and_pepper_air(person, write, segmented):
    # Complaint 19: MP2RAGE's uniform image has noise as bright as tissue wherever there is no signal.
    head = voxels(person.scan(skull=True))
    noise = np.random.default_rng(0).uniform(0, 1100, head.shape)
    assert kept(segmented(write(np.where(head < 110, noise, head)))[0], person.labels) > 0.92


def test_a_wrong_orientation_in_the_header_is_flagged(person, t1):
    # Complaint 17.
    result = mriseg.segment(nib.Nifti1Image(t1, person.affine[[0, 2, 1, 3]]))
    assert any("check left and right" in flag for flag in result.flags)


def test_an_implausible_brain_is_flagged(person, t1):
    # Complaint 4.
    result = mriseg.segment(nib.Nifti1Image(t1, np.diag([0.78, 0.78, 0.78, 1]) @ person.affine))
    assert any("implausible" in flag for flag in result.flags)


@pytest.mark.parametrize("name", ["scan.nrrd", "scan.mha"])
def test_itk_formats(name, t1, write, segmented, tmp_path):
    expected = voxels(segmented(path := write(t1), "--no-atlas")[0])
    sitk.WriteImage(sitk.ReadImage(path), tmp_path / name)
    labels, _ = segmented(tmp_path / name, "--no-atlas", "--contrast", "T1w")
    assert np.array_equal(voxels(labels), expected) and np.allclose(labels.affine, nib.load(path).affine)
