import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from mriseg.cluster.fuzzy.bic import bic, knee
from mriseg.cluster.fuzzy.prototypes import find_prototypes, match_clusters
from mriseg.cluster.fuzzy.som import fit_codebook


@pytest.fixture
def codebooks(blobs):
    return [fit_codebook(rows, search=False) for rows in np.split(blobs[0], 3)]


def test_every_subset_finds_the_true_clusters_in_one_order(codebooks, true_centres, true_widths, rng):
    found = find_prototypes(codebooks, None, rng)
    assert found.centres.shape == (3, 3, 2)
    assert abs(found.centres - true_centres).max() < 0.3
    assert abs(found.widths / true_widths[:, None] - 1).max() < 0.15


def test_another_centre_finder_is_used_and_matched(codebooks, true_centres, rng):
    found = find_prototypes(codebooks, 3, rng, find_centres=lambda book, count, rng: rng.permutation(true_centres))
    assert_array_equal(found.centres, [true_centres] * 3)


@pytest.mark.parametrize("n_clusters", [1, 5, 12])
def test_matching_undoes_a_shuffle(rng, n_clusters):
    reference = rng.normal(size=(n_clusters, 3))
    shuffled = rng.permutation(reference) + 2  # shifted, so that taking each one's nearest would fail
    assert_allclose(shuffled[match_clusters(reference, shuffled)] - 2, reference)


def test_bic_of_a_codebook_is_that_of_its_rows(blobs, true_centres):
    rows, labels = blobs
    rows = rows + 5 * true_centres[labels]
    (n, d), k = rows.shape, 3
    variance = sum(rows[labels == label].var(axis=0).sum() * n / k for label in range(k)) / (d * (n - k))
    likelihood = -n * np.log(k) - n * d / 2 * np.log(2 * np.pi * variance) - d * (n - k) / 2
    assert bic(fit_codebook(rows), 6 * true_centres) == pytest.approx(likelihood - k * (d + 1) / 2 * np.log(n))


@pytest.mark.parametrize(
    ("curve", "expected"), [([0, 50, 90, 95, 98, 100], 3), ([0, -5, -9], 1), ([0, 9, -np.inf], 2), ([4], 1)]
)
def test_knee(curve, expected):
    assert knee(np.array(curve, float)) == expected


def test_a_cluster_of_equal_values_has_a_tenth_of_the_overall_width(rng):
    found = find_prototypes([fit_codebook(np.repeat([[0.0], [10.0]], 50, axis=0))], 2, rng)
    assert_allclose(found.widths, 0.5)


def test_more_clusters_than_distinct_rows_are_refused(rng):
    with pytest.raises(ValueError, match="too few distinct rows for 3 clusters"):
        find_prototypes([fit_codebook(np.eye(2).repeat(20, axis=0))], 3, rng)
