"""Without an atlas, no proportions are assumed, and names are given only where they are plausible."""

import numpy as np
import pytest
from scipy import ndimage

import mriseg

from own_atlas import scaled, unmyelinated
from phantom import Phantom, voxels


def assert_numbered(result):
    assert list(result.volumes_ml) == ["class1", "class2", "class3"]
    assert result.summary["flag_codes"] == ["implausible"]


def test_a_brain_that_is_nearly_all_grey_keeps_its_names(phantom):
    deep = ndimage.distance_transform_edt(phantom.mask) > 12
    fluid, _, white = (share * deep for share in phantom.fractions.values())
    rodent = Phantom(phantom.affine, {"CSF": fluid, "GM": phantom.mask - fluid - white, "WM": white}, {})
    result = mriseg.segment(scaled(rodent.scan("T2w"), 0.07), atlas=False, contrasts="T2w")
    assert list(result.volumes_ml) == ["CSF", "GM", "WM"]
    assert min(rodent.dice(result.labels).values()) > 0.85


def test_a_slice_keeps_its_names_though_its_white_matter_is_not_central(phantom):
    middle = np.s_[:, :, 48:49]
    ring = ndimage.distance_transform_edt(phantom.mask[middle]) < 7
    labels = np.select([~phantom.mask[middle], phantom.labels[middle] == 1, ring], [0, 1, 3], 2)
    values = np.array([0, 300, 700, 1000])[labels] + np.random.default_rng(0).normal(0, 20, labels.shape)
    scan = phantom.image((values * (labels > 0)).astype(np.float32))
    result = mriseg.segment(scan, mask=phantom.image(labels > 0), atlas=False, contrasts="T1w")
    assert np.mean(voxels(result.labels) == labels) > 0.98


def test_a_known_contrast_says_which_end_of_the_histogram_is_fluid(phantom):
    values = voxels(phantom.scan()).copy()
    values[40:48, 50:62, 40:60] = 2500  # a bright tail, longer than fluid's dark one
    result = mriseg.segment(phantom.image(values), atlas=False, contrasts="T1w")
    assert min(phantom.dice(result.labels).values()) > 0.9


def test_a_newborns_reversed_contrast_gets_no_names(phantom):
    assert_numbered(mriseg.segment(unmyelinated(phantom).scan("T2w"), atlas=False, contrasts="T2w"))


@pytest.mark.parametrize("levels", [(1000, 930, 800), (500, 1000, 300)])
def test_a_bright_class_that_is_too_faint_or_too_large_is_not_called_fluid(phantom, levels):
    labels = np.where(phantom.labels == 1, 2, phantom.labels) if levels[1] > levels[0] else phantom.labels
    labels[(phantom.labels == 1) & (np.indices(labels.shape)[2] > 50)] = 1
    noise = np.random.default_rng(0).normal(0, 10, labels.shape)
    scan = phantom.image(((np.array([0, *levels])[labels] + noise) * phantom.mask).astype(np.float32))
    result = mriseg.segment(scan, atlas=False, contrasts="T2w")
    assert_numbered(result)
    assert voxels(result.labels).max() == 3
