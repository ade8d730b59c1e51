"""Scans that show the atlas's regions coarsely, in part, or not at all."""

import numpy as np
import pytest

import mriseg

from phantom import make_phantom, voxels

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def agreement(result, truth):
    labels = voxels(result.labels)
    return np.mean(labels[labels > 0] == truth[labels > 0])


@pytest.mark.parametrize(
    "box",
    [np.s_[:, :, 58:], np.s_[:, :, :34], np.s_[:46], np.s_[:, :, 40:52], np.s_[:, :, 44:47], np.s_[:, :, 45:46]],
    ids=["top", "bottom", "half", "slab", "three slices", "one slice"],
)
def test_part_of_a_brain_is_labelled(phantom, box):
    assert agreement(mriseg.segment(phantom.scan().slicer[box]), phantom.labels[box]) > 0.9


@pytest.mark.parametrize("box", [np.s_[38:54, 50:66, 40:56], np.s_[:, :, 45:46]], ids=str)
def test_a_tiny_mask_in_a_whole_brain_is_labelled(phantom, box):
    mask = np.zeros_like(phantom.mask)
    mask[box] = phantom.mask[box]
    assert agreement(mriseg.segment(phantom.scan(), mask=phantom.image(mask)), phantom.labels) > 0.9


def test_slices_thicker_than_the_atlass_cells_are_labelled():
    person = make_phantom(voxel_mm=(2, 2, 8))
    assert agreement(mriseg.segment(person.scan()), person.labels) > 0.9


def test_a_contrast_that_misses_whole_regions_does_no_harm(phantom, t1_result):
    result = mriseg.segment([phantom.scan(), phantom.scan("T2w").slicer[:, :, 40:]], contrasts=["T1w", "T2w"])
    assert agreement(result, phantom.labels) > agreement(t1_result, phantom.labels) - 0.005
