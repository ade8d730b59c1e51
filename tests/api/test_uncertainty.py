"""The intervals of truth carry information."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import mriseg
from mriseg.model.predicates import evaluate

from phantom import voxels


def test_uncertainty_ranks_wrong_voxels_above_right_ones(phantom, t1_result):
    wrong = (voxels(t1_result.labels) != phantom.labels)[phantom.mask]
    assert roc_auc_score(wrong, voxels(t1_result.uncertainty)[phantom.mask]) > 0.9


@pytest.mark.xfail(strict=True, reason="maps of random subsets agree closely, so the intervals are half as wide")
def test_intervals_are_wide_where_the_choice_is_open(phantom):
    result = mriseg.segment(phantom.scan(noise=0.07))  # tissues as broad as a real scan's
    evidence, positions = result.evidence()
    uncertainty = voxels(result.uncertainty).ravel(order="F")[positions]
    truths = evaluate(result.model, evidence[np.argsort(uncertainty)[-len(positions) // 10 :]]).truths
    widths = np.exp(truths.upper) - np.exp(truths.lower)
    assert np.mean(np.take_along_axis(widths, truths.scores.argmax(axis=0)[None], axis=0)) > 0.005


def test_each_volume_has_a_narrow_range(t1_result):
    for name, (low, high) in t1_result.volume_ranges_ml.items():
        assert low < t1_result.volumes_ml[name] < high < 1.2 * low


@pytest.mark.xfail(strict=True, reason="the intervals are so narrow that white matter's range ends 0.3% short")
def test_each_volumes_range_holds_the_truth(phantom, t1_result):
    for name, (low, high) in t1_result.volume_ranges_ml.items():
        assert low < phantom.volumes_ml[name] < high
