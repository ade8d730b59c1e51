"""The guard against folds, and the Jacobian, on fields whose truth is known."""

import itertools

import numpy as np
import pytest

from mriseg.preprocess.registration.normalisation import MIN_JACOBIAN, carried, jacobian, unfolded
from mriseg.resampling import Image, blur, transformed

GRID = Image(np.empty((0, 24, 26, 22)), np.diag([2.0, 2, 2, 1]))


def corner_jacobians(shift):
    """At every corner of every cell, worked out apart from the code under test."""
    places = np.moveaxis(shift.points() + shift.data, 0, -1) / 2
    corners = list(itertools.product((0, 1), repeat=3))
    x, y, z = (size - 1 for size in shift.shape)
    at = {(i, j, k): places[i : i + x, j : j + y, k : k + z] for i, j, k in corners}
    edges = [[at[1, j, k] - at[0, j, k], at[i, 1, k] - at[i, 0, k], at[i, j, 1] - at[i, j, 0]] for i, j, k in corners]
    return np.linalg.det(np.moveaxis(np.array(edges), 1, -1))


@pytest.mark.parametrize(("millimetres", "sigma"), [(3, 0), (30, 1.5), (2000, 4)])
def test_any_field_is_unfolded(millimetres, sigma):
    noise = np.random.default_rng(0).normal(0, millimetres, (3, *GRID.shape))
    shift = GRID.holding(blur(noise, sigma))
    assert corner_jacobians(shift).min() < 0
    assert corner_jacobians(unfolded(shift)).min() > MIN_JACOBIAN - 1e-3


def test_a_mirrored_field_which_no_smoothing_mends_is_unfolded():
    shift = GRID.holding(GRID.points() * np.float32([-2, 0, 0]).reshape(3, 1, 1, 1))
    assert corner_jacobians(unfolded(shift)).min() > MIN_JACOBIAN - 1e-3


def test_a_fold_is_mended_where_it_is():
    shift = GRID.holding(np.sin(GRID.points() / 9))
    shift.data[0, 6, 6, 6] += 5
    mended = unfolded(shift)
    assert corner_jacobians(shift).min() < 0 < corner_jacobians(mended).min()
    assert np.array_equal(mended.data[:, 13:], shift.data[:, 13:])


def test_the_jacobian_of_an_affine_map_is_its_determinant():
    affine = np.array([[1.2, 0.3, 0, 5], [0, 0.7, 0.2, -3], [0.1, 0, 0.9, 0], [0, 0, 0, 1]])
    assert jacobian(GRID.holding(transformed(affine, GRID.points()))) == pytest.approx(np.linalg.det(affine), rel=1e-4)


def test_fine_stripes_are_averaged_and_nothing_lies_beyond_the_scan():
    stripes = Image(np.indices((30, 60, 60), np.float32)[:1] % 2, np.eye(4))
    values = carried(stripes, GRID.holding(GRID.points()))[0]
    assert values[1:14, 1:, 1:] == pytest.approx(0.5, abs=1e-3)
    assert values[16:].max() < 2e-3
