import numpy as np
import pytest
from numpy.testing import assert_allclose

from mriseg.cluster.fuzzy.lattice import lay_out, topographic_error, topographic_product
from mriseg.cluster.fuzzy.som import fit_codebook


@pytest.mark.parametrize("missing", [0.0, 0.3])
def test_codebook_keeps_the_count_mean_and_variance_of_known_values(blobs, rng, missing):
    rows = np.where(rng.random(blobs[0].shape) < missing, np.nan, blobs[0] + 1e6)
    codebook = fit_codebook(rows)
    counts, means, variances = codebook.moments(np.ones((1, len(codebook.weights))))
    assert_allclose(counts[0], np.isfinite(rows).sum(axis=0))
    assert_allclose(means[0] - 1e6, np.nanmean(rows, axis=0) - 1e6)
    assert_allclose(variances[0], np.nanvar(rows, axis=0))
    assert codebook.weights.sum() == np.isfinite(rows).any(axis=1).sum()
    assert codebook.weights.min() >= 1


@pytest.mark.parametrize(("n_features", "side"), [(1, 64), (2, 8)])
def test_map_covers_sorted_uniform_rows_nearly_as_well_as_a_grid(rng, n_features, side):
    rows = rng.random((5000, n_features))
    codebook = fit_codebook(rows[rows[:, 0].argsort()], max_units=64, search=False)
    assert len(codebook.weights) <= 64
    assert np.average(codebook.variances.mean(axis=1), weights=codebook.weights) < 1.5 / (12 * side**2)


def test_map_grows_with_the_data(rng):
    small, large = (fit_codebook(rng.random((n, 1)), search=False) for n in (100, 400))
    assert len(small.weights) <= 50 < len(large.weights) <= 100


def test_equal_rows_make_one_unit():
    codebook = fit_codebook(np.full((30, 2), 7.0))
    assert codebook.vectors.tolist() == [[7, 7]]
    assert codebook.weights.tolist() == [30]


def test_rows_without_values_are_refused():
    with pytest.raises(ValueError, match="known value"):
        fit_codebook(np.full((5, 2), np.nan))


def test_lattice_is_hexagonal_and_lies_along_the_data():
    gaps, vectors = lay_out(100, np.diag([1.0, 16.0]))
    assert np.isclose(gaps, 1).sum(axis=1).max() == 6
    assert_allclose(np.ptp(vectors, axis=0), [2, 8])


def test_topographic_measures_tell_an_ordered_chain_from_a_tangled_one(rng):
    gaps, ordered = lay_out(20, np.eye(1))
    tangled, rows = rng.permutation(ordered), rng.uniform(-1, 1, (500, 1))
    assert topographic_error(abs(rows - ordered.T), gaps) == 0
    assert topographic_error(abs(rows - tangled.T), gaps) > 0.7
    assert topographic_product(ordered, gaps) == pytest.approx(0, abs=1e-9)
    hairpin = np.column_stack([abs(ordered), 0.1 * np.sign(ordered)])
    assert topographic_product(hairpin, gaps) < -0.02
