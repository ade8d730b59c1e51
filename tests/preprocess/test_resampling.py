"""Interpolation and smoothing, against SciPy and against exact answers."""

import numpy as np
import pytest
from scipy import ndimage

from mriseg.resampling import Image, blur, interpolate

from phantom import rigid_motion


@pytest.mark.parametrize("shape", [(7, 9, 5), (2, 2, 2), (1, 8, 6), (6, 5, 1)], ids=str)
def test_interpolation_matches_scipy_inside_and_beyond_the_volume(shape):
    rng = np.random.default_rng(0)
    channels, points = rng.random((2, *shape), np.float32), rng.uniform(-2, 11, (3, 2000))
    expected = [ndimage.map_coordinates(channel, points, order=1, mode="nearest") for channel in channels]
    np.testing.assert_allclose(interpolate(channels, points), expected, atol=3e-3)  # it stops just short of the end


def test_blur_matches_scipy_and_does_not_darken_the_faces():
    volume, sigma = np.random.default_rng(0).random((12, 15, 18)), np.array([0.7, 1.3, 2.1])
    weighted, weights = (ndimage.gaussian_filter(part, sigma, mode="constant") for part in (volume, volume * 0 + 1))
    np.testing.assert_allclose(blur(volume, sigma), weighted / weights, atol=1e-4)


def test_coarsening_and_cropping_keep_each_value_at_its_place():
    grid = Image(np.empty((40, 30, 20)), rigid_motion((20, -10, 35), (5, 0, -8)) @ np.diag([1, 1.3, 2, 1]))
    slope = np.array([1, -2, 0.5])
    ramp = grid.holding(np.tensordot(slope, grid.points(), 1))
    inner = ramp.coarsened(3).cropped((slice(2, 10),) * 3)
    np.testing.assert_allclose(inner.spacing, 3)
    np.testing.assert_allclose(inner.data, np.tensordot(slope, inner.points(), 1), atol=0.02)
