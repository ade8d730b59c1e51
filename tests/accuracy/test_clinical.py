"""Scans from clinics and other tools, whose brain is all there and must be labelled rightly."""

from dataclasses import replace
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
from scipy import ndimage

import mriseg
from mriseg.atlas.icbm152 import icbm152

from phantom import tissue_levels, voxels

LEVELS = tissue_levels("T1w")


@pytest.fixture(scope="module")
def places(phantom):
    return nib.affines.apply_affine(phantom.affine, np.moveaxis(np.indices(phantom.mask.shape), 0, -1))


@pytest.fixture(scope="module")
def depth(phantom):
    """Millimetres inside the skull; negative outside."""
    return ndimage.distance_transform_edt(phantom.mask, 2) - ndimage.distance_transform_edt(~phantom.mask, 2)


def flooded(phantom, where):
    return replace(
        phantom, fractions={name: np.where(where, name == "CSF", share) for name, share in phantom.fractions.items()}
    )


def assert_right(phantom, result, least_dice=0.93, volume_error=0.04):
    overlap = phantom.dice(result.labels)
    for tissue in ("GM", "WM"):
        assert overlap[tissue] > least_dice
        assert result.volumes_ml[tissue] == pytest.approx(phantom.volumes_ml[tissue], rel=volume_error)


def test_a_cavity_of_cloudy_fluid_is_fluid(phantom, places):
    cavity = (np.linalg.norm((places - (-45, -10, 15)) / (28, 42, 28), axis=-1) < 1) & phantom.mask
    patient = flooded(phantom, cavity)
    cloudy = 0.7 + 0.3 * LEVELS["GM"] / LEVELS["CSF"]
    result = mriseg.segment(patient.image(voxels(patient.scan()) * np.where(cavity, cloudy, 1)))
    assert np.mean(voxels(result.labels)[cavity] == 1) > 0.95
    assert_right(patient, result)


def test_a_head_with_swollen_ventricles(phantom, places, depth):
    ventricles = icbm152().maps("ventricles").at(np.moveaxis(places, -1, 0))[0] > 0.5
    swollen = (ndimage.distance_transform_edt(~ventricles, 2) < 9) & (depth > 22)
    patient = flooded(phantom, swollen)
    assert swollen.sum() * 0.008 > 120
    assert_right(patient, mriseg.segment(patient.scan(skull=True)), 0.9, 0.05)


def test_white_matter_is_kept_where_a_strong_field_is_weakest(phantom, places):
    def bump(centre, mm):
        return np.exp(-np.square((places - centre) / mm).sum(axis=-1))

    gain = (0.7 + 0.6 * bump((0, -20, 15), 50)) * (1 - 0.45 * bump((50, -10, -25), 35))
    result = mriseg.segment(phantom.image(voxels(phantom.scan(noise=0.02, shading=0)) * gain))
    assert np.mean(voxels(result.labels)[(gain < 0.55) & (phantom.labels == 3)] == 3) > 0.85
    assert_right(phantom, result)


def test_a_cavity_in_a_strong_field(phantom, places):
    cavity = (np.linalg.norm((places - (-45, -10, 15)) / (28, 42, 28), axis=-1) < 1) & phantom.mask
    patient = flooded(phantom, cavity)
    gain = 0.6 + 0.7 * np.exp(-np.square((places - (30, -20, 15)) / 60).sum(axis=-1))
    result = mriseg.segment(patient.image(voxels(patient.scan(noise=0.02, shading=0)) * gain))
    assert np.mean(voxels(result.labels)[cavity] == 1) > 0.95
    assert_right(patient, result)


def test_ventricles_as_narrow_as_slits(phantom, places):
    near = icbm152().maps("ventricles").at(np.moveaxis(places, -1, 0))[0] > 0.1
    closed = near & (np.abs(np.abs(places[..., 0]) - 9) > 1.5)
    fractions = {name: np.where(closed, name == "WM", share) for name, share in phantom.fractions.items()}
    child = replace(phantom, fractions=fractions)
    assert_right(child, mriseg.segment(child.scan()))


def test_scalp_that_another_tool_left_is_not_brain(phantom, places, depth):
    kept = depth > np.where(places[..., 2] > 40, -13, -3)
    result = mriseg.segment(phantom.image(voxels(phantom.scan(skull=True)) * kept))
    assert np.count_nonzero((voxels(result.labels) > 1) & (depth < -2)) * 0.008 < 3
    assert_right(phantom, result)


def test_thick_remains_of_the_orbits_do_not_draw_the_atlas_onto_them(phantom, places, depth):
    orbits = np.linalg.norm(np.abs(places - (0, 45, -30)) - (30, 0, 0), axis=-1) < 35
    scan = np.where(orbits & (depth < -2), LEVELS["WM"], voxels(phantom.scan(skull=True)))
    result = mriseg.segment(phantom.image(scan * (depth > np.where(orbits, -13, -3))))
    assert np.count_nonzero((voxels(result.labels) > 1) & (depth < -2)) * 0.008 < 6
    assert_right(phantom, result)


@pytest.fixture(scope="module")
def sample_head():
    """The shipped real head at 2 mm, and its result."""
    image = nib.load(Path(__file__).parents[2] / "sample_data/colin27_T1w.nii.gz").slicer[::2, ::2, ::2]
    return image, mriseg.segment(image)


def assert_like(result, clean, error):
    for tissue in ("GM", "WM"):
        assert result.volumes_ml[tissue] == pytest.approx(clean.volumes_ml[tissue], rel=error)


def test_a_phase_sensitive_scan_whose_bone_and_air_are_as_bright_as_cortex(sample_head):
    image, clean = sample_head
    scan, labels = image.get_fdata(), voxels(clean.labels)
    grey = np.median(scan[labels == 2])
    has_protons = (labels > 0) | (scan > 0.45 * grey)
    signed = np.random.default_rng(0).normal(has_protons * (scan - 0.95 * grey), 0.015 * grey)
    assert_like(mriseg.segment(nib.Nifti1Image(signed, image.affine)), clean, 0.06)


@pytest.mark.parametrize(("noise", "error"), [(12, 0.06), (40, 0.09)])
def test_a_phase_sensitive_scan_with_little_fluid_under_its_skull(phantom, depth, noise, error):
    shares = phantom.fractions | phantom.surroundings
    signed = sum((LEVELS[name] - 0.95 * LEVELS["GM"]) * share for name, share in shares.items() if name != "bone")
    result = mriseg.segment(phantom.image(np.random.default_rng(0).normal(signed, noise).astype(np.float32)))
    assert_right(phantom, result, 0.9, error)


def test_a_scan_masked_to_grey_and_white_matter_keeps_its_white_matter_and_is_flagged(sample_head):
    image, clean = sample_head
    kept = ndimage.gaussian_filter(np.float32(voxels(clean.labels) > 1), 0.75) > 0.45
    result = mriseg.segment(nib.Nifti1Image(image.get_fdata() * kept, image.affine))
    assert any("ventricles have been masked out" in flag for flag in result.flags)
    assert result.volumes_ml["WM"] == pytest.approx(clean.volumes_ml["WM"], rel=0.1)


def test_bright_central_white_matter_is_no_pool(phantom, places):
    gain = 0.5 + np.exp(-np.square((places - (0, -20, 15)) / 45).sum(axis=-1))
    assert_right(phantom, mriseg.segment(phantom.image(voxels(phantom.scan(noise=0.02, shading=0)) * gain)))
