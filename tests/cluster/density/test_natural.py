from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial import Delaunay, KDTree

from mriseg.cluster.density.clustering import density_peaks, unshared_neighbours
from mriseg.cluster.density.natural import (
    betweenness,
    choquet_weights,
    interactions,
    local_radii,
    log_density,
    natural_dissimilarity,
)


@pytest.fixture
def offsets(rng):
    drawn = rng.normal(size=(7, 2))
    return drawn[np.linalg.norm(drawn, axis=1).argsort()]


def measure_of(offsets):
    """From its Moebius form."""
    pairs = interactions(betweenness(offsets))
    singles = 1 / len(offsets) - pairs.sum(axis=1) / 2
    return lambda members: singles[list(members)].sum() + sum(pairs[pair] for pair in combinations(members, 2))


def test_the_measure_is_monotone_and_reaches_one(offsets):
    measure = measure_of(offsets)
    assert measure(range(7)) == pytest.approx(1)
    for size in range(1, 8):
        for members in combinations(range(7), size):
            assert all(measure(members) >= measure(fewer) - 1e-12 for fewer in combinations(members, size - 1))


def test_the_weights_are_the_choquet_integral_by_its_definition(offsets):
    measure, closeness = measure_of(offsets), 1 / np.linalg.norm(offsets, axis=1)
    steps = closeness - np.r_[closeness[1:], 0]
    integral = sum(step * measure(range(count + 1)) for count, step in enumerate(steps))
    weights = choquet_weights(offsets)
    assert weights @ closeness == pytest.approx(integral)
    assert weights.min() > -1e-12
    assert weights.sum() == pytest.approx(1)


def test_neighbours_all_round_count_alike_and_those_on_a_ray_hide_each_other():
    assert_allclose(choquet_weights(np.array([[1.0, 0], [0, 2], [-3, 0], [0, -4]])), 0.25)
    for count in (2, 5):
        ranks = np.arange(1, count + 1)
        assert_allclose(choquet_weights(np.outer(ranks, [3, 4])), 2 * (count - ranks) / count / (count - 1), atol=1e-12)


def test_weight_moves_to_the_delaunay_neighbours(rng):
    points = rng.random((300, 2))
    starts, joined = Delaunay(points).vertex_neighbor_vertices
    distances, neighbours = KDTree(points).query(points, range(2, 22))
    natural = np.array([np.isin(own, joined[starts[i] : starts[i + 1]]) for i, own in enumerate(neighbours)])
    assert (choquet_weights(points[neighbours] - points[:, None]) * natural).sum(axis=1).mean() > 1.5 * natural.mean()
    assert (local_radii(points) <= distances.mean(axis=1)).all()


def test_turning_and_scaling_leave_the_dissimilarity(rng):
    points, turn = rng.normal(size=(60, 3)), np.linalg.qr(rng.normal(size=(3, 3)))[0]
    found = natural_dissimilarity(points)
    assert_allclose(natural_dissimilarity(7 * points @ turn + 2), found)
    assert_allclose(found, found.T)
    assert not found.diagonal().any()


def test_duplicates_are_densest_and_an_outlier_least(rng):
    density = log_density(np.vstack([np.zeros((30, 2)), rng.normal(size=(60, 2)), [[9, 9]]]))
    assert np.isfinite(density).all()
    assert density.argmax() < 30
    assert density.argmin() == 90
    assert not natural_dissimilarity(np.ones((4, 2))).any()


def test_a_heavy_point_becomes_a_peak():
    places = np.array([0, 1, 2, 10, 11, 12, 18.0])
    apart = np.abs(places - places[:, None])
    assert len(set(density_peaks(apart, 2)[3:])) == 1
    assert len(set(density_peaks(apart, 2, weights=np.array([1, 1, 1, 30, 30, 30, 50]))[:6])) == 1


def test_only_mutual_neighbours_share():
    places = np.array([0, 1, 2.1, 9])
    unshared = unshared_neighbours(np.abs(places - places[:, None]), 2)
    assert_allclose(unshared[0], [0, 0.5, 0.5, 1])
