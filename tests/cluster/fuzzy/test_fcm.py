import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.cluster import KMeans
from sklearn.datasets import load_iris

from mriseg.cluster.fuzzy import fcm
from mriseg.cluster.fuzzy.fcm import fuzzy_c_means

IRIS = load_iris().data
START = IRIS[[0, 60, 120]]


def test_iris_reaches_its_known_optimum(rng):
    found = fuzzy_c_means(IRIS, 3, rng)
    assert found.cost == pytest.approx(60.5057, abs=1e-3)
    assert_allclose(np.sort(found.centres[:, 0]), [5.004, 5.889, 6.775], atol=0.005)
    assert_allclose(found.degrees.sum(axis=0), 1)


def test_cost_falls_with_every_iteration(rng, monkeypatch):
    costs = []
    for iterations in range(8):
        monkeypatch.setattr(fcm, "MAX_ITERATIONS", iterations)
        costs.append(fuzzy_c_means(IRIS, 3, rng, start=IRIS[:3]).cost)
    assert (np.diff(costs) < 0).all()


def test_a_weight_is_a_repeated_point(rng):
    weights = rng.integers(1, 9, len(IRIS))
    weighted = fuzzy_c_means(IRIS, 3, rng, weights=weights, start=START)
    assert_allclose(weighted.centres, fuzzy_c_means(IRIS.repeat(weights, axis=0), 3, rng, start=START).centres)


def test_shifting_turning_and_scaling_leave_the_degrees(rng):
    turn = 50 * np.linalg.qr(rng.normal(size=(4, 4)))[0]
    moved = fuzzy_c_means(IRIS @ turn + 9, 3, rng, start=START @ turn + 9)
    assert_allclose(moved.degrees, fuzzy_c_means(IRIS, 3, rng, start=START).degrees, atol=1e-9)


def test_fuzziness_runs_from_k_means_to_equal_shares(rng):
    hard = fuzzy_c_means(IRIS, 3, rng, fuzziness=1.001, start=START)
    assert_allclose(hard.centres, KMeans(3, init=START).fit(IRIS).cluster_centers_, atol=0.02)
    assert_allclose(fuzzy_c_means(IRIS, 3, rng, fuzziness=100, start=START + 0.03).degrees.std(), 0, atol=0.06)


def test_a_point_on_two_centres_is_shared_equally(rng):
    assert_allclose(fuzzy_c_means(np.ones((4, 2)), 2, rng).degrees, 0.5)


@pytest.mark.parametrize(("n_clusters", "fuzziness", "message"), [(151, 2, "151 clusters"), (3, 1, "above 1")])
def test_impossible_requests_are_refused(rng, n_clusters, fuzziness, message):
    with pytest.raises(ValueError, match=message):
        fuzzy_c_means(IRIS, n_clusters, rng, fuzziness=fuzziness)
