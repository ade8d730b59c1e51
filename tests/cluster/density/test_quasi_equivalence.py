import numpy as np
from numpy.testing import assert_allclose

from mriseg.cluster.density.quasi_equivalence import quasi_equivalence, tolerance


def test_four_points_on_a_line_give_the_values_worked_by_hand():
    points = np.array([[0.0], [1], [3], [7]])
    assert_allclose(tolerance(points), [[1, 0.75, 0.25, 0], [0.75, 1, 0.5, 0], [0.25, 0.5, 1, 0], [0, 0, 0, 1]])
    assert_allclose(quasi_equivalence(points).closure()[0], [1, 0.75, 0.5, 0])


def test_the_tolerance_is_the_worst_of_the_relative_similarities(rng):
    points = rng.normal(size=(12, 3))
    distances = np.linalg.norm(points - points[:, None], axis=2)
    normal = 1 - distances / distances.max(axis=1, keepdims=True)
    assert_allclose(tolerance(points), (1 - np.abs(normal[:, :, None] - normal[:, None])).min(axis=0), atol=1e-12)


def test_turning_and_scaling_change_nothing(rng):
    points, turn = rng.normal(size=(20, 3)), np.linalg.qr(rng.normal(size=(3, 3)))[0]
    assert_allclose(quasi_equivalence(5 * points @ turn - 3).closure(), quasi_equivalence(points).closure())


def test_duplicates_are_fully_alike():
    assert tolerance(np.array([[1.0, 2], [1, 2], [5, 0]]))[0, 1] == 1
    assert_allclose(quasi_equivalence(np.ones((3, 2))).closure(), 1)
