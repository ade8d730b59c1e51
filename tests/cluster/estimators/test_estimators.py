import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import load_iris, make_moons
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import check_estimator

from mriseg.cluster import SFPC, T2DFPC, T2SFPC, DensityPeaks, FuzzyCMeans, NaturalDBSCAN, NaturalSNN, QuasiEquivalence

IRIS, SPECIES = load_iris(return_X_y=True)
COUNTED = [SFPC(3), SFPC(3, n_subsets=3), T2DFPC(3), FuzzyCMeans(3), DensityPeaks(3), QuasiEquivalence(3, max_rows=300)]


@pytest.mark.parametrize("estimator", [*COUNTED, NaturalDBSCAN(), NaturalSNN()], ids=repr)
def test_scikit_learn_accepts_the_estimator(estimator):
    check_estimator(estimator, on_skip=None)


@pytest.mark.parametrize("estimator", COUNTED, ids=repr)
def test_blobs_are_found_predicted_and_described(estimator, blobs, true_centres):
    rows, truth = blobs
    model = clone(estimator).fit(rows)
    assert adjusted_rand_score(truth, model.labels_) > 0.97
    left, _, right = model.predict(true_centres)
    sentences = model.describe(["x", "y"])
    assert "x is low" in sentences[left]
    assert "x is high" in sentences[right]


@pytest.mark.parametrize("estimator", [NaturalDBSCAN(), NaturalSNN(), QuasiEquivalence()], ids=repr)
def test_moons_are_followed_without_being_counted(estimator):
    rows, truth = make_moons(400, noise=0.04, random_state=0)
    assert adjusted_rand_score(truth, estimator.fit_predict(rows)) > 0.95


def test_one_eps_suits_a_dense_and_a_sparse_cluster_only_in_local_radii(rng):
    squares = [(0, 1), (1.6, 1), (10, 30)]
    rows = np.vstack([corner + side * rng.random((200, 2)) for corner, side in squares])
    truth = np.arange(3).repeat(200)
    plain = (NaturalDBSCAN(eps, n_natural=None).fit_predict(rows) for eps in np.geomspace(0.1, 5, 10))
    assert adjusted_rand_score(truth, NaturalDBSCAN(1.2).fit_predict(rows)) > 0.95
    assert not any(adjusted_rand_score(truth, labels) > 0.9 and (labels >= 0).mean() > 0.9 for labels in plain)


def test_nothing_but_noise_has_no_sentence():
    assert NaturalDBSCAN(1e-6).fit(IRIS).describe() == []


def test_sfpc_is_t2_sfpc_with_one_subset():
    assert_allclose(SFPC(3).fit(IRIS).predict_truth(IRIS), T2SFPC(3, n_subsets=1).fit(IRIS).predict_truth(IRIS))


def test_several_maps_give_one_truth_inside_the_type_2_interval():
    lower, upper = T2SFPC(3).fit(IRIS).predict_truth(IRIS).T
    truth, same = SFPC(3, n_subsets=3).fit(IRIS).predict_truth(IRIS).T
    assert_array_equal(truth, same)
    assert ((lower <= truth + 1e-6) & (truth <= upper + 1e-6)).all()
    assert (upper - truth).max() > 0.05


def test_t2_dfpc_counts_the_species_and_has_intervals():
    model = T2DFPC().fit(IRIS)
    assert model.n_clusters_ == 3
    assert np.mean(model.labels_ == SPECIES) > 0.88
    assert np.ptp(model.predict_truth(IRIS), axis=2).max() > 0.1


def test_fuzzy_c_means_gives_the_known_values_on_iris():
    model = FuzzyCMeans(3).fit(IRIS)
    degrees = model.predict_proba(IRIS)
    assert (model.labels_ == SPECIES).sum() == 134
    assert model.partition_coefficient_ == pytest.approx(0.7834, abs=1e-3)
    assert model.partition_entropy_ == pytest.approx(-(degrees * np.log(degrees)).sum() / 150)
    assert model.xie_beni_ == pytest.approx(60.5057 / 150 / 2.946, abs=1e-3)


def test_the_xie_beni_index_is_least_at_the_true_count(blobs):
    assert min(range(2, 7), key=lambda count: FuzzyCMeans(count).fit(blobs[0]).xie_beni_) == 3


def test_a_sample_follows_the_weights(blobs):
    rows, truth = blobs
    weights = np.where(rows[:, 1] > 10, 9.0, 1.0) * (truth != 1)
    sampled, whole = (FuzzyCMeans(2, max_rows=most).fit(rows, sample_weight=weights) for most in (800, None))
    assert_allclose(sampled.cluster_centers_, whole.cluster_centers_, atol=0.12)
    assert (whole.cluster_centers_[:, 1] > 10.3).all()
