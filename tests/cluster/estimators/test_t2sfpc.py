import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_iris, make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import check_estimator

from mriseg.cluster import T2SFPC

IRIS, SPECIES = load_iris(return_X_y=True)


def test_scikit_learn_accepts_the_estimator():
    check_estimator(T2SFPC(max_clusters=4), on_skip=None)


def test_iris_species_are_found_without_being_counted():
    model = T2SFPC().fit(IRIS)
    assert model.n_clusters_ == 3
    assert len(model.bic_) == model.max_clusters
    assert np.mean(model.labels_ == SPECIES) > 0.88


def test_one_gaussian_is_one_cluster(rng):
    assert T2SFPC().fit(rng.normal(size=(900, 2))).n_clusters_ == 1


def test_many_clusters_are_counted_and_matched():
    rows, labels = make_blobs(1500, centers=10.0 * np.array(list(np.ndindex(3, 4))), random_state=0)
    assert adjusted_rand_score(labels, T2SFPC(max_clusters=16).fit_predict(rows)) > 0.99


def test_sorted_rows_beyond_the_sample_are_labelled(true_centres):
    rows, labels = make_blobs(50_000, centers=true_centres, shuffle=False, random_state=0)
    assert np.mean(T2SFPC(3).fit_predict(rows) == labels) > 0.999


def test_missing_and_wild_values_are_tolerated(blobs, rng):
    rows, labels = blobs
    rows[rng.random(len(rows)) < 0.3, 1] = np.nan
    rows[:5, 0] = [1e4, -1e5, 1e6, 1e30, 500]
    assert np.mean(T2SFPC(3).fit_predict(rows) == labels) > 0.99


def test_constant_and_empty_features_are_left_out(blobs):
    rows, labels = blobs
    padded = np.column_stack([rows, np.full(len(rows), 0.1), np.full(len(rows), np.nan)])
    model = T2SFPC(3, logic="min", tuning_steps=2).fit(padded)
    assert_array_equal(model.predict(np.column_stack([rows, rows + 99])), labels)
    assert "x2" not in model.describe()[0]


def test_units_do_not_matter():
    assert_array_equal(T2SFPC(3).fit_predict(IRIS * [1e-3, 5, 1e4, 1] + 1e6), T2SFPC(3).fit_predict(IRIS))


def test_labels_are_the_intervals_of_highest_measure():
    model = T2SFPC(3).fit(IRIS)
    lower, upper = model.predict_truth(IRIS).T
    assert ((lower >= 0) & (lower <= upper) & (upper <= 1)).all()
    assert (upper - lower).max(axis=0).mean() > 0.1
    assert_array_equal((upper * (lower + upper)).argmax(axis=0), model.labels_)


def test_one_subset_is_type_1_where_product_and_geometric_mean_agree():
    product, geometric = (T2SFPC(3, n_subsets=1, logic=logic).fit(IRIS) for logic in ("product", "geometric"))
    assert_array_equal(*geometric.predict_truth(IRIS).T)
    assert_array_equal(product.labels_, geometric.labels_)


def test_a_row_whose_truths_underflow_still_takes_the_truest(blobs):
    model = T2SFPC(3).fit(blobs[0])
    assert not model.predict_truth([[900, 10]]).any()
    assert model.predict([[900, 10]]) == 2


def test_tuning_corrects_the_widths_of_overlapping_clusters(rng):
    rows = np.concatenate([rng.normal(0, 1, 1500), rng.normal(4, 2, 1500)])[:, None]
    errors = [
        abs(T2SFPC(2, tuning_steps=steps).fit(rows).memberships_.widths.mean(axis=0).ravel() - [1, 2]).max()
        for steps in (0, 20)
    ]
    assert errors[1] < 0.12 < errors[0]


def test_sentences_give_words_and_ranges_in_the_features_units(blobs, true_centres):
    model = T2SFPC(3).fit(blobs[0])
    assert_allclose(model.memberships_.centres.mean(axis=0), true_centres, atol=0.15)
    sentence = model.describe(["length", "mass"])[1]
    assert sentence.startswith("A row is in cluster 1 if length is medium (typically 6.")
    assert "and mass is low (typically -1." in sentence
    with pytest.raises(ValueError, match="2 names"):
        model.describe(["length"])


@pytest.mark.parametrize("bad", [{"n_clusters": 0}, {"n_subsets": 0}, {"tuning_steps": -1}, {"logic": "max"}])
def test_a_bad_parameter_is_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        T2SFPC(**{"n_clusters": 2} | bad).fit(IRIS)


def test_the_core_runs_without_scipy_or_scikit_learn():
    script = """
import sys, numpy as np
from mriseg.cluster.fuzzy import logic, prototypes, som, tuning, wording
rng = np.random.default_rng(0)
prototypes.find_prototypes([som.fit_codebook(rng.random((200, 2))) for _ in range(2)], 7, rng)
assert not {"scipy", "sklearn"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
