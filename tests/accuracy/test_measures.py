"""Intracranial, ventricular and one-sided volumes against the phantom's truth."""

import numpy as np
import pytest
from scipy import ndimage

import mriseg
from mriseg.atlas.icbm152 import icbm152

from phantom import BEND_MM, Phantom, _bent_places


@pytest.fixture(scope="module")
def places(phantom):
    """Where each of the phantom's voxels truly lies in the atlas."""
    bent = _bent_places(np.array(phantom.mask.shape), phantom.affine, BEND_MM, np.random.default_rng(0))
    return np.moveaxis(bent, -1, 0)


def test_intracranial_and_brain_volumes_are_true(phantom, head_result):
    measures, truth = head_result.summary["measures"], phantom.volumes_ml
    assert measures["icv_ml"] == pytest.approx(sum(truth.values()), rel=0.02)
    assert measures["brain_ml"] == pytest.approx(truth["GM"] + truth["WM"], rel=0.02)


@pytest.mark.parametrize("side", ["left", "right"])
def test_each_side_has_its_true_tissue_and_ventricle(phantom, places, head_result, side):
    measures, half = head_result.summary["measures"], (places[0] < 0) == (side == "left")
    for tissue in ("GM", "WM"):
        assert measures[f"{tissue}_{side}_ml"] == pytest.approx(phantom.fractions[tissue][half].sum() * 0.008, rel=0.02)
    ventricle = half & ndimage.binary_dilation(icbm152().maps("ventricles").at(places)[0] > 0.5)
    fluid = measures[f"ventricles_{side}_ml"] - head_result.structure_volumes_ml[f"{side.title()}-choroid-plexus"]
    assert fluid == pytest.approx(phantom.fractions["CSF"][ventricle].sum() * 0.008, abs=1)


def test_a_stripped_or_cut_off_head_has_no_intracranial_volume(phantom, t1_result):
    cut_off = mriseg.segment(phantom.scan(skull=True).slicer[:, :, 30:])
    assert t1_result.summary["measures"]["icv_ml"] is None and cut_off.summary["measures"]["icv_ml"] is None


def test_a_flair_has_no_intracranial_volume(phantom):
    # The phantom's own FLAIR nulls fluid too poorly: it stays brighter than bone, as it does not in a real one.
    nulled = Phantom(phantom.affine, phantom.fractions | {"CSF": phantom.fractions["CSF"] * 0.1}, phantom.surroundings)
    assert mriseg.segment(nulled.scan("FLAIR", skull=True)).summary["measures"]["icv_ml"] is None
