import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm

from mriseg.cluster.fuzzy.membership import Memberships
from mriseg.cluster.fuzzy.tuning import tune


@pytest.fixture
def overlapping(rng):
    """Rows of N(0, 1) and N(3, 2), in that order."""
    return np.concatenate([rng.normal(0, 1, 2000), rng.normal(3, 2, 2000)])[:, None]


def test_each_step_raises_the_likelihood_towards_the_truth(on_one_feature, overlapping):
    start = on_one_feature([[-1, 5]], [[2, 1]])
    path = [tune(start, [overlapping], [np.ones((2, len(overlapping)))], steps=steps) for steps in (0, 1, 2, 3, 50)]
    likelihoods = [
        np.log(norm.pdf(overlapping, each.centres.ravel(), each.widths.ravel()).sum(1)).sum() for each in path
    ]
    assert (np.diff(likelihoods) > 0).all()
    assert_allclose([path[-1].centres.ravel(), path[-1].widths.ravel()], [[0, 3], [1, 2]], atol=0.12)


def test_a_small_cluster_does_not_creep_into_a_large_one(on_one_feature, rng):
    rows = np.concatenate([rng.normal(0, 1, 300), rng.normal(5, 1, 4000)])[:, None]
    assert_allclose(tune(on_one_feature([[0, 5]], 1), [rows], steps=20).centres.ravel(), [0, 5], atol=0.2)


def test_priors_decide_which_rows_a_cluster_learns_from(on_one_feature, overlapping):
    priors = np.repeat([[0.0, 1.0], [1.0, 0.0]], 2000, axis=1)
    tuned = tune(on_one_feature([[1, 2]], 2), [overlapping], [priors], steps=1)
    assert_allclose(tuned.centres.ravel(), [3, 0], atol=0.12)


def test_subsets_keep_their_disagreement_and_the_shoulders(on_one_feature, overlapping):
    tuned = tune(on_one_feature([[0, 3], [0, 3]], 1).with_shoulders(), [overlapping, overlapping + 0.5], steps=400)
    assert_allclose(tuned.centres[1] - tuned.centres[0], 0.5, atol=0.02)
    assert tuned.shoulders.ravel().tolist() == [-1, 1]


def test_a_cluster_without_rows_stays_where_it_was(on_one_feature, overlapping):
    tuned = tune(on_one_feature([[0, 3, 500]], 2), [overlapping])
    assert_allclose([tuned.centres[0, 2, 0], tuned.widths[0, 2, 0]], [500, 2])


def test_missing_values_are_left_out(blobs, true_centres, rng):
    rows = np.where(rng.random(blobs[0].shape) < 0.2, np.nan, blobs[0])
    start = Memberships(true_centres[None] + 1, np.ones((1, 3, 2)), np.zeros((3, 2), np.int8))
    assert_allclose(tune(start, [rows]).centres[0], true_centres, atol=0.2)
