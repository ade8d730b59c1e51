import tracemalloc

import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score, pairwise_distances
from sklearn.neighbors import NearestNeighbors
from sklearn.utils.estimator_checks import check_estimator

from mriseg.cluster import ECM, EVCLUS, CredalEnsemble, FuzzyEnsemble, HardEnsemble
from mriseg.cluster.evidential.credal import focal_sets
from mriseg.cluster.evidential.ecm import EcmCost, evidential_c_means
from mriseg.cluster.evidential.evclus import evclus, partner_distances
from mriseg.cluster.evidential.links import Links
from mriseg.cluster.evidential.mass_fit import draw_partners
from mriseg.cluster.fuzzy.fcm import fuzzy_c_means

POINTS, TRUTH = make_blobs(150, centers=[[0, 0], [6, 0], [3, 6]], cluster_std=0.7, random_state=0)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("estimator", [ECM, EVCLUS, HardEnsemble, FuzzyEnsemble, CredalEnsemble])
def test_estimators_follow_scikit_learn_and_find_blobs(estimator):
    check_estimator(estimator(), on_skip=None)
    assert adjusted_rand_score(TRUTH, estimator(3).fit_predict(POINTS)) > 0.97


def test_ecm_never_raises_its_cost(rng):
    costs = evidential_c_means(POINTS, focal_sets(3, "full"), rng, EcmCost(), start=POINTS[:3] + 1).costs
    assert len(costs) > 3
    assert (np.diff(costs) <= 1e-9).all()


def test_ecm_on_singletons_without_outliers_is_fcm(rng):
    found = evidential_c_means(POINTS, focal_sets(3, "singletons"), rng, EcmCost(delta=np.inf), start=POINTS[:3] + 1)
    assert found.centres == pytest.approx(fuzzy_c_means(POINTS, 3, rng, start=POINTS[:3] + 1).centres, abs=0.01)


def test_ecm_weights_are_repeated_rows(rng):
    weights, sets = rng.integers(1, 5, len(POINTS)), focal_sets(3, "full")
    weighted = evidential_c_means(POINTS, sets, rng, EcmCost(), weights=weights, start=POINTS[:3])
    repeated = evidential_c_means(POINTS.repeat(weights, axis=0), sets, rng, EcmCost(), start=POINTS[:3])
    assert weighted.centres == pytest.approx(repeated.centres)


def test_ecm_tells_ambiguous_rows_from_outliers():
    model = ECM(3).fit(POINTS)
    partition = model.predict_partition([[3, 0], [40, 40]])
    assert set(np.flatnonzero(partition.upper_approximation[0])) == set(model.predict([[0, 0], [6, 0]]))
    assert partition.outliers.tolist() == [False, True]


def test_partners_are_distinct_and_mutual(rng):
    linked = np.zeros((50, 50), int)
    np.add.at(linked, (np.arange(50)[:, None], draw_partners(50, 10, rng)), 1)
    assert np.array_equal(linked, linked.T)
    assert (linked.max(), linked.trace(), linked.sum()) == (1, 0, 500)


@pytest.mark.parametrize("n_partners", [None, 20])
def test_evclus_never_raises_its_stress(n_partners, rng):
    partners, start = draw_partners(len(POINTS), n_partners, rng), rng.dirichlet(np.ones(5), len(POINTS))
    found = evclus(partner_distances(POINTS, partners), focal_sets(3), rng, partners=partners, start=start)
    assert (np.diff(found.costs) <= 0).all()
    assert found.costs[-1] < 0.1 * found.costs[0]
    assert found.partition.masses.min() >= 0
    assert found.partition.masses.sum(axis=1) == pytest.approx(1)


def test_evclus_takes_dissimilarities():
    model = EVCLUS(3, metric="precomputed").fit(pairwise_distances(POINTS))
    assert model.cost_ == pytest.approx(EVCLUS(3).fit(POINTS).cost_, rel=1e-3)


def test_links_of_no_weight_change_nothing():
    linked = EVCLUS(3, link_weight=0).fit(POINTS, must_link=[(0, 1)], cannot_link=[(2, 3)])
    assert np.array_equal(linked.partition_.masses, EVCLUS(3).fit(POINTS).partition_.masses)


@pytest.mark.parametrize(("must", "cannot", "violation"), [(1, None, 0), (2, None, 2), (None, 1, 2), (None, 2, 0)])
def test_violation_between_certain_objects(must, cannot, violation):
    links = Links.of(must and [(0, must)], cannot and [(0, cannot)], 3)
    assert links.penalty(np.eye(4)[[1, 1, 2]], focal_sets(2))[0] == pytest.approx(violation)


@pytest.mark.parametrize(("must", "cannot"), [([(0, 3)], []), ([(0, 1)], [(1, 0)]), ([], [(1, 1)]), ([0, 1], [])])
def test_impossible_links_are_refused(must, cannot):
    with pytest.raises(ValueError, match="link"):
        Links.of(must, cannot, 3)


def test_expansion_keeps_the_originals_and_adds_true_links(rng):
    links, index = Links.among(np.arange(20), TRUTH[:20], 1, rng), NearestNeighbors(n_neighbors=6).fit(POINTS)
    expanded = links.expanded(lambda objects: index.kneighbors(POINTS[objects]))
    assert np.array_equal(expanded.pairs[:20], links.pairs)
    assert 80 < len(expanded.pairs) <= 120
    assert np.array_equal(expanded.together, np.equal(*TRUTH[expanded.pairs.T]))


def test_links_choose_between_two_splits(rng):
    points, corner = make_blobs(200, centers=[[0, 0], [0, 4], [5, 0], [5, 4]], cluster_std=0.5, random_state=0)
    wanted = corner % 2
    links = Links.among(np.arange(60), wanted[:60], 3, rng)
    must, cannot = links.pairs[links.together], links.pairs[~links.together]
    assert adjusted_rand_score(wanted, EVCLUS(2).fit_predict(points)) < 0.1
    linked = EVCLUS(2, n_expansions=5).fit_predict(points, must_link=must, cannot_link=cannot)
    assert adjusted_rand_score(wanted, linked) > 0.9


def test_memory_is_linear_in_the_objects():
    def peak(count):
        points = make_blobs(count, centers=[[0, 0], [6, 0]], random_state=0)[0]
        tracemalloc.start()
        EVCLUS(2, n_partners=10, n_expansions=3, n_init=1).fit(points, must_link=[(0, 1)])
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used

    assert peak(2000) < 5 * peak(500)
