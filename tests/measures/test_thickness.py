"""Thickness, on the exact fractions of folded sheets and on scans of them."""

import numpy as np
import pytest

import mriseg
from mriseg.measures.thickness.means import Columns
from mriseg.measures.thickness.projection import thickness_of
from mriseg.measures.thickness.ribbon import DEEP, GREY, WHITE, Ribbon
from mriseg.resampling import Image

from phantom import voxels
from sheets import knobs, make_ball, make_sheet, ribbon_of, sulci, waves

TOLERANCE_MM = 0.15
OBLIQUE = (20, 33, 10)
SHAPES = {"waves": waves, "knobs": knobs, "touching banks": sulci(0), "a film of fluid": sulci(0.5)}
GRIDS = [(1.0, (0, 0, 0)), (0.8, OBLIQUE), ((1, 1, 2), OBLIQUE)]


@pytest.mark.parametrize("thickness_mm", [1.5, 4])
@pytest.mark.parametrize(("voxel_mm", "degrees"), GRIDS, ids=str)
@pytest.mark.parametrize("shape", SHAPES)
def test_a_sheet_has_its_thickness_on_any_grid(shape, voxel_mm, degrees, thickness_mm):
    ribbon = ribbon_of(make_sheet(SHAPES[shape], thickness_mm, voxel_mm, degrees, size_mm=28))
    columns = Columns.of(ribbon, thickness_of(ribbon))
    assert columns.mean() == pytest.approx(thickness_mm, abs=TOLERANCE_MM)
    measured = columns.thickness[columns.thickness > 0]
    assert len(measured) > 0.6 * len(columns.thickness)  # the others' columns leave this small cube
    assert np.median(np.abs(measured - thickness_mm)) < TOLERANCE_MM


def flat_ribbon(depths):
    """White matter, with as many voxels of grey on it as `depths` (x, y) say."""
    heights = np.arange(16) - 4
    grey = (heights >= 0) & (heights < depths[..., None])
    return Ribbon.of_all_grey(Image(np.array([grey, np.broadcast_to(heights < 0, grey.shape)]), np.eye(4)), grey)


def test_thick_and_thin_cortex_count_by_their_areas():
    ribbon = flat_ribbon(np.repeat([2, 4], 20)[:, None] + np.zeros(10, int))
    thickness = thickness_of(ribbon)
    assert (thickness[5, 5, 4], thickness[35, 5, 4]) == pytest.approx((2, 4), abs=0.02)
    assert Columns.of(ribbon, thickness).mean() == pytest.approx(3, abs=0.03)


def test_a_speck_of_white_does_not_split_the_cortex():
    ribbon = flat_ribbon(np.full((20, 20), 5))
    ribbon.fractions.data[[GREY, WHITE], 10, 10, 7] = 0, 1
    assert thickness_of(ribbon)[12, 10, 5] == pytest.approx(5, abs=0.1)


def test_the_rim_of_a_nucleus_and_grey_without_white_are_not_measured():
    rim, alone = flat_ribbon(np.ones((10, 10), int)), flat_ribbon(np.full((10, 10), 3))
    assert thickness_of(rim).any()
    rim.fractions.data[DEEP, :, :, 5:] = 1
    alone.fractions.data[WHITE] = 0
    for ribbon in (rim, alone):
        assert Columns.of(ribbon, thickness_of(ribbon)).mean() is None


@pytest.mark.parametrize(("thickness_mm", "contrast"), [(1.5, "T1w"), (2.5, "T2w"), (4, "T1w")])
def test_a_noisy_shaded_scan_of_a_folded_ball_has_its_thickness(thickness_mm, contrast):
    ball = make_ball(thickness_mm, 1.0, OBLIQUE)
    result = mriseg.segment(ball.scan(contrast), contrasts=contrast, atlas=False, thickness=True)
    assert result.summary["measures"]["thickness_mm"] == pytest.approx(thickness_mm, abs=TOLERANCE_MM)
    assert any("thickness is that of all" in flag for flag in result.flags)
    assert np.median(voxels(result.thickness)[ball.labels == 2]) == pytest.approx(thickness_mm, abs=TOLERANCE_MM)
