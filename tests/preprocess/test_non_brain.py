"""The classes of the rest of the head, learnt on shells round a ball of brain."""

import numpy as np
import pytest

from mriseg.preprocess.non_brain import OUTER_LIMIT_MM, surely_not_brain

DEPTH = 40 - np.linalg.norm(np.indices((64, 64, 64)) - 31.5, axis=0) * 2
HALF = np.indices(DEPTH.shape)[0] < 32


def head(outer_levels):
    """Grey and white matter, with a gyrus that reaches 9 mm beyond the atlas into two other tissues."""
    gyrus = np.zeros(DEPTH.shape, bool)
    gyrus[29:35, 29:35] = DEPTH[29:35, 29:35] > -9
    levels = np.where((DEPTH > 0) | gyrus, np.where(DEPTH > 15, 100, 70), np.where(HALF, *outer_levels))
    return np.random.default_rng(0).normal(levels, 3).astype(np.float32), gyrus


@pytest.mark.parametrize("outer_levels", [(10, 200), (40, 130), (20, 45)])
def test_whatever_the_rest_of_the_head_looks_like_it_is_told_from_a_gyrus(outer_levels):
    values, gyrus = head(outer_levels)
    outside = surely_not_brain(values, DEPTH, DEPTH > 3, np.random.default_rng(0))
    assert outside[(DEPTH < -5) & ~gyrus].mean() > 0.97
    assert not outside[gyrus | (DEPTH > 0)].any()


def test_what_looks_like_cortex_is_left_to_the_watershed_until_it_lies_too_far_out():
    values, _ = head((70, 200))
    outside = surely_not_brain(values, DEPTH, DEPTH > 3, np.random.default_rng(0))
    assert outside[HALF & (DEPTH > -10) & (DEPTH < 0)].mean() < 0.05
    assert outside[DEPTH < -OUTER_LIMIT_MM].all()
