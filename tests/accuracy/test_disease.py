"""Atrophy is found at its size."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

import mriseg


def test_thinned_cortex_is_found_at_about_its_size(phantom, t1_result):
    fluid, grey, white = phantom.fractions.values()
    lost = np.minimum(grey, 0.8 * ndimage.uniform_filter(fluid, 3)) * (white == 0)  # from the outer surface
    thinned = replace(phantom, fractions={"CSF": fluid + lost, "GM": grey - lost, "WM": white})
    result = mriseg.segment(thinned.scan(seed=1))
    true_loss = phantom.volumes_ml["GM"] - thinned.volumes_ml["GM"]
    assert t1_result.volumes_ml["GM"] - result.volumes_ml["GM"] == pytest.approx(true_loss, rel=0.15)
    assert result.volumes_ml["WM"] == pytest.approx(t1_result.volumes_ml["WM"], rel=0.015)
