import numpy as np
import pytest

from mriseg.cluster.density.closure import Hierarchy, transitive_closure

T_NORMS = {"min": np.minimum, "product": np.multiply, "lukasiewicz": lambda a, b: np.maximum(a + b - 1, 0)}


def random_relation(seed):
    degrees = np.triu(np.random.default_rng(seed).uniform(-0.5, 1.02, (14, 14)).clip(0, 1), 1)
    return degrees + degrees.T + np.eye(14)


def on_a_line(*places):
    return 1 - np.abs(np.subtract.outer(places, places)) / 100


@pytest.mark.parametrize("t_norm", T_NORMS)
@pytest.mark.parametrize("seed", range(4))
def test_the_closure_is_what_repeated_composition_reaches(t_norm, seed):
    expected = relation = random_relation(seed)
    for _ in range(5):
        expected = T_NORMS[t_norm](expected[:, :, None], expected[None]).max(axis=1)
    closed = transitive_closure(relation, t_norm)
    assert closed == pytest.approx(expected)
    assert transitive_closure(closed, t_norm) == pytest.approx(closed)


def test_cuts_are_the_closures_classes_and_nest():
    tree = Hierarchy.of(random_relation(0))
    closed = tree.closure()
    assert len(np.unique(closed[~np.eye(14, dtype=bool)])) <= 13
    for alpha in tree.levels:
        labels = tree.cut_at(alpha)
        assert ((labels[:, None] == labels) == (closed >= alpha)).all()
    for count in range(2, 15):
        assert len(set(zip(tree.cut(count), tree.cut(count - 1), strict=True))) == count


def test_the_published_matrix_splits_in_two():
    relation = np.array([[1, 0.5, 0.3, 0.3], [0.5, 1, 0.3, 0.3], [0.3, 0.3, 1, 0.6], [0.3, 0.3, 0.6, 1]])
    assert Hierarchy.of(relation).cut_at(0.4).tolist() == [0, 0, 1, 1]


def test_an_outlier_does_not_use_up_a_split():
    tree = Hierarchy.of(on_a_line(0, 1, 2, 20, 21, 22, 90))
    assert tree.cut(2).tolist() == [0, 0, 0, 0, 0, 0, 1]
    assert tree.cut(2, min_size=2).tolist() == [0, 0, 0, 1, 1, 1, -1]
    assert tree.cut(5, min_size=3).tolist() == [0, 0, 0, 1, 1, 1, -1]
    assert tree.cut(2, min_size=2, weights=np.array([1, 1, 1, 1, 1, 1, 5])).tolist() == [0, 0, 0, 0, 0, 0, 1]


def test_without_a_count_the_widest_gap_is_cut():
    assert Hierarchy.of(on_a_line(0, 1, 30, 31, 62, 63)).cut().tolist() == [0, 0, 1, 1, 2, 2]
    assert Hierarchy.of(np.ones((3, 3))).cut().tolist() == [0, 0, 0]
    assert Hierarchy.of(np.ones((1, 1))).cut(2).tolist() == [0]
