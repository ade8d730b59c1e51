"""What atrophy does to a structure's volume, and to the estimate of the head's size."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial import ConvexHull

import mriseg
from mriseg.atlas.icbm152 import icbm152
from mriseg.measures.head_size import hull_ml

from phantom import BEND_MM, _bent_places, make_phantom, voxels


def wasted(phantom, where):
    """The same person with fluid in place of the tissue there."""
    fractions = {name: np.where(where, name == "CSF", share) for name, share in phantom.fractions.items()}
    return replace(phantom, fractions=fractions)


def reported_losses(phantom, before, eats_into_grey):
    """Of the left hippocampus, which truly lost a fifth from its surface, and of the right."""
    places = np.moveaxis(
        _bent_places(np.array(phantom.mask.shape), phantom.affine, BEND_MM, np.random.default_rng(0)), -1, 0
    )
    grey = phantom.fractions["GM"]
    hippocampus = (icbm152().maps("region-hippocampus").at(places)[0] > 0.5) & (places[0] < 0) & (grey > 0)
    depth = ndimage.gaussian_filter(np.float32(hippocampus) if eats_into_grey else grey, 1)[hippocampus]
    order = np.argsort(depth, kind="stable")
    lost = np.cumsum(grey[hippocampus][order]) <= 0.2 * grey[hippocampus].sum()
    where = np.zeros_like(hippocampus)
    where[tuple(np.argwhere(hippocampus)[order[lost]].T)] = True
    after = mriseg.segment(wasted(phantom, where).scan()).structure_volumes_ml
    return [1 - after[name] / before[name] for name in ("Left-Hippocampus", "Right-Hippocampus")]


def test_a_hippocampus_that_shrinks_by_a_fifth_is_reported_at_least_15_percent_smaller():
    phantom = make_phantom(0, 1.0)
    # As in life, fluid takes its free surface, and it stays joined to the cortex and the amygdala.
    left, right = reported_losses(phantom, mriseg.segment(phantom.scan()).structure_volumes_ml, eats_into_grey=False)
    assert 0.15 <= left < 0.28 and abs(right) < 0.03


def test_half_of_a_loss_shows_even_where_the_border_with_the_cortex_is_invisible(phantom, t1_result):
    left, right = reported_losses(phantom, t1_result.structure_volumes_ml, eats_into_grey=True)
    assert 0.1 < left < 0.28 and abs(right) < 0.03


def test_the_estimate_of_head_size_needs_no_skull(head_result, t1_result):
    head, stripped = head_result.summary["measures"], t1_result.summary["measures"]
    assert stripped["etiv_ml"] == pytest.approx(head["icv_ml"], rel=0.06)
    assert stripped["etiv_ml"] == pytest.approx(head["etiv_ml"], rel=0.02)


def test_wider_sulci_shrink_the_brain_but_hardly_the_estimate(phantom, t1_result):
    tissue = phantom.labels > 1
    deep = ndimage.distance_transform_edt(phantom.mask) > 4
    walls = deep & ~ndimage.binary_erosion(tissue, iterations=2)
    after = mriseg.segment(wasted(phantom, walls).scan()).summary["measures"]
    before = t1_result.summary["measures"]
    assert after["brain_ml"] < 0.95 * before["brain_ml"]
    assert after["etiv_ml"] == pytest.approx(before["etiv_ml"], rel=0.02)


def test_a_brain_that_is_cut_off_keeps_its_size(phantom, t1_result):
    cut_off = mriseg.segment(phantom.scan().slicer[:, :, 30:]).summary["measures"]
    assert cut_off["etiv_ml"] == pytest.approx(t1_result.summary["measures"]["etiv_ml"], rel=0.06)


def test_the_hull_is_near_the_exact_one():
    points = np.random.default_rng(0).normal(size=(3, 5000))
    points *= [[70], [85], [60]] / np.linalg.norm(points, axis=0)
    assert hull_ml(points + 40) == pytest.approx(ConvexHull(points.T).volume / 1000, rel=0.025)


def test_the_intracranial_mask_is_what_was_measured(head_result, t1_result, phantom, tmp_path):
    inside = voxels(mriseg.load(head_result.save(tmp_path)).intracranial_mask) > 0
    assert inside.sum() * 0.008 == pytest.approx(head_result.summary["measures"]["icv_ml"], rel=1e-5)
    assert (inside != phantom.mask).sum() < 0.04 * inside.sum()
    assert t1_result.intracranial_mask is None
