import numpy as np
import pytest
from numpy.testing import assert_allclose

VALUES = np.linspace(-10, 30, 161)


@pytest.fixture
def memberships(on_one_feature):
    return on_one_feature([[0, 10, 20], [1, 11, 19]], [[1, 2, 3], [2, 1, 3]])


def test_the_interval_holds_every_subsets_gaussian(memberships):
    lower, upper = memberships.log_truth(VALUES, 0)
    gaussians = -0.5 * ((VALUES - memberships.centres) / memberships.widths) ** 2
    assert (lower <= gaussians + 1e-9).all()
    assert (gaussians <= upper + 1e-9).all()
    assert (upper <= 0).all()


def test_bounds_between_and_beyond_the_centres(memberships):
    lower, upper = memberships.log_truth(np.array([8, 10.5, 13]), 0)
    assert_allclose(upper[1], [-0.5, 0, -0.5])
    assert_allclose(lower[1], [-4.5, -0.125, -4.5])


def test_one_subset_gives_its_gaussian_and_no_interval(on_one_feature):
    for bound in on_one_feature([[3]], [[2]]).log_truth(VALUES, 0):
        assert_allclose(bound[0], -((VALUES - 3) ** 2) / 8)


def test_shoulders_make_only_the_outer_flanks_true(memberships):
    plain, shouldered = (np.array(each.log_truth(VALUES, 0)) for each in (memberships, memberships.with_shoulders()))
    assert (shouldered[:, 0, VALUES <= 0] == 0).all()
    assert (shouldered[:, 2, VALUES >= 20] == 0).all()
    inner = (VALUES >= 1) & (VALUES <= 19)
    assert_allclose(shouldered[:, :, inner], plain[:, :, inner])
    assert_allclose(shouldered[:, 1], plain[:, 1])


def test_a_lone_cluster_gets_no_shoulder(on_one_feature):
    assert not on_one_feature([[3]], [[2]]).with_shoulders().shoulders.any()


def test_a_missing_value_is_fully_true_and_float32_is_kept(memberships):
    for bound in memberships.with_shoulders().log_truth(np.array([np.nan], np.float32), 0):
        assert bound.dtype == np.float32
        assert (bound == 0).all()


def test_rescaled_functions_follow_the_values(memberships):
    assert_allclose(memberships.rescaled(4, 100).log_truth(4 * VALUES + 100, 0), memberships.log_truth(VALUES, 0))
