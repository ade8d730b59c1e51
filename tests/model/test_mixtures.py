"""The shares of known mixtures and of random voxels, and the share of neighbours."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

from mriseg.model.evidence import MISSING, Evidence, Rates, stored_intensities
from mriseg.model.labelling import classify
from mriseg.model.local_functions import locate
from mriseg.model.model import TissueClass
from mriseg.model.neighbours import neighbour_shares
from mriseg.model.partial_volume import FRACTION_STEPS
from mriseg.resampling import Image

from phantom import voxels


def evidence_of(model, values, neighbours):
    values = values.astype(np.float32)
    stored = np.rint(255 * neighbours).astype(np.uint8)
    return Evidence(stored_intensities(values), *locate(model, None, values), neighbours=stored)


def unmixed(model, evidence):
    return classify(model, evidence).fractions / FRACTION_STEPS


@pytest.mark.parametrize("pair", list(itertools.combinations(range(3), 2)), ids=str)
def test_known_mixtures_are_unmixed(three_contrast_result, pair):
    model, share = three_contrast_result.model, np.linspace(0, 1, 9)
    truth = np.zeros((3, len(share)))
    truth[list(pair)] = share, 1 - share
    found = unmixed(model, evidence_of(model, model.centres.T @ truth, truth))
    np.testing.assert_allclose(found, truth, atol=0.125)  # a slight admixture is taken for noise
    np.testing.assert_allclose(found[:, ::2], truth[:, ::2], atol=0.02)


def test_a_missing_contrast_is_left_out_of_the_mixture(three_contrast_result):
    model, truth = three_contrast_result.model, np.array([[0.5, 0], [0.5, 0.5], [0, 0.5]])
    evidence = evidence_of(model, model.centres.T @ truth, truth)
    evidence.intensities[1:] = MISSING
    np.testing.assert_allclose(unmixed(model, evidence), truth, atol=0.04)


def with_random_classes(model, count, rng):
    """The three tissues and further painted classes, all so broad that many voxels have several shares."""
    painted = tuple(TissueClass(f"class{label}", "WM", label) for label in range(4, count + 1))
    shape = (3, count, len(model.contrasts))
    memberships = replace(
        model.memberships,
        centres=rng.normal(1, 0.3, shape[1:]) + rng.normal(0, 0.02, shape),
        widths=rng.uniform(0.05, 0.5, shape),
        shoulders=np.zeros(shape[1:], np.int8),
    )
    return replace(model, classes=model.classes + painted, memberships=memberships)


@pytest.mark.parametrize("count", [3, 4, 7, 12, 20])
@pytest.mark.parametrize("seed", range(2))
def test_any_voxels_shares_sum_exactly_and_its_label_has_the_largest(three_contrast_result, count, seed):
    rng, size = np.random.default_rng(seed), 4000
    model = with_random_classes(three_contrast_result.model, count, rng)
    values = rng.normal(1, rng.choice([0.3, 8], size), (3, size))
    values[1:][rng.random((2, size)) < 0.1] = np.nan
    evidence = evidence_of(model, values, rng.dirichlet(np.ones(count), size).T)
    found = classify(model, replace(evidence, rates=Rates(thin_csf=0.3 * seed)))
    assert np.all(found.fractions.sum(axis=0, dtype=int) == FRACTION_STEPS)
    assert np.array_equal(found.fractions.argmax(axis=0), found.classes)


def test_a_results_label_has_the_largest_fraction_in_every_voxel(phantom, t1_result):
    fractions = np.array([voxels(image)[phantom.mask] for image in t1_result.fractions.values()])
    assert np.array_equal(fractions.argmax(axis=0) + 1, voxels(t1_result.labels)[phantom.mask])


def test_neighbour_shares_count_the_26_voxels_round_each_within_the_mask():
    labels = np.random.default_rng(0).integers(0, 4, (9, 10, 11))
    mask, cube = labels > 0, np.ones((3, 3, 3))
    cube[1, 1, 1] = 0
    counts = np.array([ndimage.convolve(1.0 * (labels == label), cube, mode="constant")[mask] for label in (1, 2, 3)])
    shares = neighbour_shares(labels[mask] - 1, 3, Image(mask, np.eye(4)))
    np.testing.assert_allclose(shares, 255 * counts / counts.sum(axis=0), atol=0.51)
