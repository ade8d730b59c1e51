"""The intervals of truth carry information."""

import numpy as np
from sklearn.metrics import roc_auc_score

import mriseg
from mriseg.model.predicates import evaluate

from phantom import voxels


def test_uncertainty_ranks_wrong_voxels_above_right_ones(phantom, t1_result):
    wrong = (voxels(t1_result.labels) != phantom.labels)[phantom.mask]
    assert roc_auc_score(wrong, voxels(t1_result.uncertainty)[phantom.mask]) > 0.9


def winners_interval_width(result):
    """In logs, as a mean over the most uncertain tenth of the voxels."""
    evidence, positions = result.evidence()
    uncertainty = voxels(result.uncertainty).ravel(order="F")[positions]
    truths = evaluate(result.model, evidence[np.argsort(uncertainty)[-len(positions) // 10 :]]).truths
    return np.take_along_axis(truths.upper - truths.lower, truths.scores.argmax(axis=0)[None], axis=0).mean()


def test_intervals_are_wide_where_the_choice_is_open(phantom):
    noisy = phantom.scan(noise=0.07)  # tissues as broad as a real scan's
    assert winners_interval_width(mriseg.segment(noisy)) > 0.01
    assert winners_interval_width(mriseg.segment(noisy, method="sfpc")) == 0


def test_each_volume_has_a_narrow_range(t1_result):
    for name, (low, high) in t1_result.volume_ranges_ml.items():
        assert low < t1_result.volumes_ml[name] < high < 1.2 * low


def test_each_volumes_range_ends_within_a_hundredth_of_the_truth(phantom, t1_result):
    for name, (low, high) in t1_result.volume_ranges_ml.items():
        assert 0.99 * low < phantom.volumes_ml[name] < 1.01 * high
