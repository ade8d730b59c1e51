"""Fractions of known mixtures, and the share of neighbours."""

import itertools

import numpy as np
import pytest
from scipy import ndimage

from mriseg.model.evidence import Evidence
from mriseg.model.neighbours import neighbour_shares
from mriseg.model.partial_volume import unmix
from mriseg.resampling import Image


def evidence_of(model, fractions):
    """Voxels of these fractions (3, n), among neighbours that are like them."""
    values = (model.centres.T @ fractions).astype(np.float32)
    return Evidence(Evidence.of(values, None).intensities, neighbours=np.rint(255 * fractions).astype(np.uint8))


@pytest.mark.parametrize("pair", list(itertools.combinations(range(3), 2)), ids=str)
def test_known_mixtures_are_unmixed(three_contrast_result, pair):
    model, share = three_contrast_result.model, np.linspace(0, 1, 9)
    truth = np.zeros((3, len(share)))
    truth[list(pair)] = share, 1 - share
    found = unmix(model, evidence_of(model, truth), thin_csf_odds=0)
    np.testing.assert_allclose(found, truth, atol=0.125)  # a slight admixture is taken for noise
    np.testing.assert_allclose(found[:, ::2], truth[:, ::2], atol=0.02)


def test_a_missing_contrast_is_left_out_of_the_mixture(three_contrast_result):
    model, truth = three_contrast_result.model, np.array([[0.5, 0], [0.5, 0.5], [0, 0.5]])
    evidence = evidence_of(model, truth)
    evidence.intensities[1:] = Evidence.of(np.full((2, 2), np.nan, np.float32), None).intensities
    np.testing.assert_allclose(unmix(model, evidence, thin_csf_odds=0), truth, atol=0.04)


def test_any_intensities_give_fractions_that_sum_to_one(three_contrast_result):
    values = np.random.default_rng(0).normal(1, 8, (3, 5000)).astype(np.float32)
    fractions = unmix(three_contrast_result.model, Evidence.of(values, None), thin_csf_odds=0.3)
    assert fractions.min() >= 0
    np.testing.assert_allclose(fractions.sum(axis=0), 1, atol=1e-5)


def test_neighbour_shares_count_the_26_voxels_round_each_within_the_mask():
    labels = np.random.default_rng(0).integers(0, 4, (9, 10, 11))
    mask, cube = labels > 0, np.ones((3, 3, 3))
    cube[1, 1, 1] = 0
    counts = np.array([ndimage.convolve(1.0 * (labels == label), cube, mode="constant")[mask] for label in (1, 2, 3)])
    shares = neighbour_shares(labels[mask] - 1, 3, Image(mask, np.eye(4)))
    np.testing.assert_allclose(shares, 255 * counts / counts.sum(axis=0), atol=0.51)
