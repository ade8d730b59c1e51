"""Lesions are found at their size, on each contrast, and what only looks like them is not."""

import nibabel as nib
import numpy as np
import pytest
from scipy import ndimage

import mriseg

from lesioned import balls, scan_with
from phantom import dice, make_phantom, tissue_levels, voxels


@pytest.fixture(scope="module")
def lesions(phantom):
    return balls(phantom)


@pytest.mark.parametrize(
    ("contrasts", "least_dice"),
    [(["T1w", "FLAIR"], 0.95), (["FLAIR"], 0.95), (["T1w", "T2w"], 0.8), (["T1w"], 0.8)],
    ids=str,
)
def test_lesions_are_found_and_count_as_white_matter(phantom, lesions, contrasts, least_dice):
    result = mriseg.segment([scan_with(phantom, lesions, name) for name in contrasts], contrasts=contrasts)
    found = voxels(result.lesions) > 0
    assert dice(found, lesions) > least_dice
    assert (voxels(result.labels)[found] == 3).all() and (voxels(result.fractions["WM"])[found] == 1).all()
    assert not voxels(result.atypical)[found].any()
    assert result.summary["measures"]["lesion_ml"] == pytest.approx(lesions.sum() * 0.008, rel=2 * (1 - least_dice))
    assert result.summary["lesions"]["seen_in"][0] == ("FLAIR" if "FLAIR" in contrasts else "T1w")
    assert result.flags == []


def test_lesions_move_no_prototype(phantom, lesions, t1_result):
    ill = mriseg.segment(scan_with(phantom, lesions, "T1w"))
    np.testing.assert_allclose(ill.model.centres, t1_result.model.centres, atol=0.004)


def test_a_flair_of_thick_slices_is_enough(phantom, lesions):
    fine = voxels(scan_with(phantom, lesions, "FLAIR"))
    slabs = fine[:, :, : fine.shape[2] // 3 * 3].reshape(*fine.shape[:2], -1, 3).mean(axis=3)
    thick = nib.Nifti1Image(slabs, phantom.affine @ nib.affines.from_matvec(np.diag([1, 1, 3]), [0, 0, 1]))
    load = mriseg.segment(thick, contrasts="FLAIR").summary["measures"]["lesion_ml"]
    assert load == pytest.approx(lesions.sum() * 0.008, rel=0.35)


def test_the_look_is_learnt_from_the_scan(phantom, lesions):
    for level in (1350, 2200):
        result = mriseg.segment(scan_with(phantom, lesions, "FLAIR", level), contrasts="FLAIR")
        low, high = map(
            float, result.summary["lesions"]["description"].split("typically ")[1].split(")")[0].split(" to ")
        )
        assert (low + high) / 2 == pytest.approx(level, rel=0.08)
        assert tissue_levels("FLAIR")["GM"] < low


def test_a_healthy_brain_has_next_to_none(t1_result, head_result, three_contrast_result):
    for result in (t1_result, head_result, three_contrast_result):
        assert result.summary["measures"]["lesion_ml"] < 0.7


def test_bright_cortex_and_the_ventricles_lining_are_no_lesions():
    phantom = make_phantom(person=1)
    healthy = mriseg.segment(phantom.scan("T1w"))
    structures = voxels(healthy.structures)
    ventricles = np.isin(structures, (4, 43))
    lining = ndimage.binary_dilation(ventricles) & ~ventricles
    cortex = np.isin(structures, (3, 42)) & (np.arange(len(structures)) < len(structures) // 4)[:, None, None]
    flair = voxels(phantom.scan("FLAIR"))
    flair[lining] = 1400
    flair[cortex] *= 1.3
    result = mriseg.segment([phantom.scan("T1w"), phantom.image(flair)], contrasts=["T1w", "FLAIR"])
    assert lining.sum() * 0.008 > 10 and cortex.sum() * 0.008 > 10
    assert result.summary["measures"]["lesion_ml"] < 1


def test_oedema_on_one_side_is_flagged(phantom):
    oedema = balls(phantom, [(28, -15, 30)], radius_mm=24)
    result = mriseg.segment(scan_with(phantom, oedema, "FLAIR"), contrasts="FLAIR")
    assert any("lie on one side, mostly in the right" in flag for flag in result.flags)
