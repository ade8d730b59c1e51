import numpy as np
import pytest
from sklearn.metrics import rand_score

from mriseg.cluster.evidential.credal import CredalPartition, focal_sets
from mriseg.cluster.evidential.credal_rand import consistency, credal_rand_index, pair_masses, pairwise_nonspecificity


def random_partition(seed, n_clusters, count=30):
    sets = focal_sets(n_clusters, "full")
    return CredalPartition(np.random.default_rng(seed).dirichlet(np.ones(len(sets)), count), sets)


@pytest.mark.parametrize(("family", "size"), [("singletons", 5), ("simple", 6), ("pairs", 12), ("full", 16)])
def test_families_start_with_the_empty_set_and_the_singletons(family, size):
    sets = focal_sets(4, family)
    assert len(np.unique(sets, axis=0)) == len(sets) == size
    assert np.array_equal(sets[:5], np.eye(5, 4, -1))


def test_summaries_of_a_worked_example():
    masses = np.array([[0.2, 0.4, 0.1, 0.3], [0.7, 0, 0.3, 0], [0, 0.1, 0, 0.9]])
    partition = CredalPartition(masses, focal_sets(2))
    assert partition.plausibility[0] == pytest.approx([0.7, 0.4])
    assert partition.labels.tolist() == [0, 1, 0]
    assert partition.outliers.tolist() == [False, True, False]
    assert partition.lower_approximation.tolist() == [[1, 0], [0, 0], [0, 0]]
    assert partition.upper_approximation.tolist() == [[1, 0], [0, 0], [1, 1]]
    assert partition.nonspecificity == pytest.approx(0.7)


@pytest.mark.parametrize(("count", "tolerance"), [(60, 1e-12), (3000, 3e-3)])
def test_every_index_is_rands_on_hard_partitions(count, tolerance):
    labels = np.random.default_rng(0).integers([[3], [4]], size=(2, count))
    first, second = map(CredalPartition.from_labels, labels)
    found = consistency(first, second), credal_rand_index(first, second), credal_rand_index(first, second, "belief")
    assert found == pytest.approx([rand_score(*labels)] * 3, abs=tolerance)


def test_linear_time_indices_equal_their_sums_over_pairs():
    first, second = random_partition(0, 3), random_partition(1, 2)
    (e, s, t, h), (e2, s2, t2, _) = (pair_masses(one, *np.triu_indices(30, 1)) for one in (first, second))
    assert consistency(first, second) == pytest.approx(1 - np.mean(e + e2 - e * e2 + s * t2 + t * s2))
    assert pairwise_nonspecificity(first) == pytest.approx(np.mean(e + h))
    assert credal_rand_index(first, first) == credal_rand_index(first, first, "belief") == 1


def test_a_vacuous_partition_is_consistent_but_says_nothing():
    vacuous = CredalPartition(np.tile([0.0, 0, 0, 1], (30, 1)), focal_sets(2))
    assert consistency(vacuous, CredalPartition.from_labels(np.arange(30) % 3)) == pytest.approx(1)
    assert pairwise_nonspecificity(vacuous) == pytest.approx(1)
