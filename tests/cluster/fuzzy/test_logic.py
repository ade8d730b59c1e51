import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from mriseg.cluster.fuzzy.logic import fuzzy_and, fuzzy_or, log_measure, truest

TEXTBOOK_AND = {
    "product": lambda truths: truths.prod(axis=0),
    "geometric": lambda truths: truths.prod(axis=0) ** (1 / len(truths)),
    "min": lambda truths: truths.min(axis=0),
}


@pytest.mark.parametrize("logic", TEXTBOOK_AND)
def test_and_and_its_de_morgan_dual(rng, logic):
    truths = rng.random((3, 4, 50))
    assert_allclose(np.exp(fuzzy_and(np.log(truths), logic)), TEXTBOOK_AND[logic](truths))
    assert_allclose(np.exp(fuzzy_or(np.log(truths), logic)), 1 - TEXTBOOK_AND[logic](1 - truths))


@pytest.mark.parametrize("logic", TEXTBOOK_AND)
def test_operators_are_boolean_at_the_ends(logic):
    false, true = -np.inf, 0.0
    clauses = np.array([[false, false, true], [false, true, true]])
    assert fuzzy_and(clauses, logic).tolist() == [false, false, true]
    assert fuzzy_or(clauses, logic).tolist() == [false, true, true]


def test_or_keeps_truths_that_would_underflow():
    clauses = np.full((2, 1), -2000, np.float32)
    assert_allclose(fuzzy_or(clauses), -2000 + np.log(2), atol=1e-3)


def test_geometric_mean_does_not_count_a_clause_that_is_left_out():
    clauses = np.log([[[0.25, 0.25, 1]], [[1, 0.25, 1]]])
    assert_allclose(np.exp(fuzzy_and(clauses, "geometric", np.array([1, 2, 0]))), [[0.25, 0.25, 1]])


@pytest.mark.parametrize(
    ("interval", "expected"), [((0, 0), 0), ((1, 1), 1), ((0.5, 0.5), 0.25), ((0.4, 0.6), 0.3), ((0, 1), 0.5)]
)
def test_measure_of_an_interval(interval, expected):
    with np.errstate(divide="ignore"):
        lower, upper = np.log(np.array(interval, np.float32))[:, None]
    measure = log_measure(lower, upper)
    assert measure.dtype == np.float32
    assert_allclose(np.exp(measure), expected, rtol=1e-6)


@pytest.mark.parametrize("n_clusters", [1, 3, 300])
def test_truest_is_the_first_highest(rng, n_clusters):
    scores = rng.integers(0, n_clusters + 1, (n_clusters, 500)).astype(np.float32)
    assert_array_equal(truest(scores), scores.argmax(axis=0))
