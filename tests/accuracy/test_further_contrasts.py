"""A further contrast does no harm, however poor it is."""

import nibabel as nib
import numpy as np
import pytest
from nibabel.processing import resample_from_to

import mriseg

from phantom import rigid_motion, voxels


def thick(person):
    """Each slice is the mean of three."""
    thin = voxels(person.scan("T2w"))[..., :90]
    affine = person.affine @ nib.affines.from_matvec(np.diag([1, 1, 3]), [0, 0, 1])
    return nib.Nifti1Image(thin.reshape(*thin.shape[:2], -1, 3).mean(axis=-1), affine)


def thick_and_resampled(person):
    """Its header no longer shows how thick the slices were."""
    return resample_from_to(thick(person), (person.mask.shape, person.affine), order=1)


def slab(person):
    return person.scan("T2w").slicer[:, :, 40:62]


def moved(person):
    return person.moved(rigid_motion((6, -3, 4), (3, -4, 2))).scan("T2w")


@pytest.mark.parametrize("further", [thick, thick_and_resampled, slab, moved])
def test_a_poor_t2_does_no_harm(phantom, t1_result, further):
    result = mriseg.segment([phantom.scan("T1w"), further(phantom)])
    alone, together = phantom.dice(t1_result.labels), phantom.dice(result.labels)
    assert all(together[tissue] > alone[tissue] - 0.002 for tissue in alone), (alone, together)
    assert result.volumes_ml == pytest.approx(t1_result.volumes_ml, rel=0.01)
    assert result.model.contrasts == ("T1w", "T2w")
    assert result.flags == []


def test_sharp_contrasts_are_told_from_the_images_and_help(phantom, t1_result, three_contrast_result):
    errors = [np.sum(voxels(result.labels) != phantom.labels) for result in (t1_result, three_contrast_result)]
    assert three_contrast_result.model.contrasts == ("T1w", "T2w", "PDw")
    assert errors[1] < errors[0]


def test_a_blurry_contrast_counts_in_full_for_classes_other_than_the_tissues(phantom):
    scans = [phantom.scan("T1w"), thick_and_resampled(phantom)]
    strokes = np.zeros(phantom.mask.shape, np.uint8)
    strokes[30:33, 50:53, 60] = 7
    assert mriseg.segment(scans).model.contrast_weights[1] < 0.2
    for options in ({"classes": 4}, {"scribbles": phantom.image(strokes)}):
        assert mriseg.segment(scans, **options).model.contrast_weights[1] == 1
