"""Known motion, bias fields and noise are removed."""

import numpy as np
import pytest

from mriseg.atlas.icbm152 import icbm152
from mriseg.preprocess.bias_field import estimate_bias_field
from mriseg.preprocess.brain_mask import find_brain
from mriseg.preprocess.denoising import denoise
from mriseg.preprocess.registration.coregistration import find_motion
from mriseg.preprocess.scan import Scan
from mriseg.preprocess.voxel_sample import draw_sample
from mriseg.resampling import Image, transformed

from phantom import rigid_motion, voxels


@pytest.fixture(scope="module")
def brain(phantom):
    scan = Scan.of("T1w", Image(voxels(phantom.scan(shading=0)), phantom.affine))
    return find_brain(scan, None, "", icbm152(), np.random.default_rng(0))


@pytest.mark.parametrize(("degrees", "millimetres"), [(0, 0), (3, 2), (8, 6), (30, 20)])
def test_a_rigid_motion_between_contrasts_is_recovered(phantom, brain, degrees, millimetres):
    turn, shift = np.random.default_rng(degrees).uniform(-1, 1, (2, 3))
    motion = rigid_motion(degrees * turn, millimetres * shift)
    other = Scan.of("T2w", Image(voxels(phantom.scan("T2w")), motion @ phantom.affine))
    found = find_motion(brain.scan, brain.mask, other, brain.affine_fit)
    points = brain.scan.image.points()[:, brain.mask]
    assert np.linalg.norm(transformed(found, points) - transformed(motion, points), axis=0).max() < 0.4


@pytest.mark.parametrize("strength", [0, 0.1, 0.25])
def test_a_bias_field_is_recovered(brain, strength):
    rng, shape = np.random.default_rng(1), brain.mask.shape
    x, y, z = np.meshgrid(*(np.linspace(-1, 1, size) for size in shape), indexing="ij")
    log_gain = strength * (x - 0.6 * y * z + np.cos(2 * y) / 2)
    shaded = brain.scan.image.data * np.exp(log_gain, dtype=np.float32)
    sample = draw_sample([shaded], brain.scan.image.holding(brain.mask), brain.atlas, brain.warp, rng)
    found = np.log(estimate_bias_field(sample, shape).gain(0, shape))
    assert np.std((found - log_gain)[brain.mask]) < 0.015
    assert abs(found[brain.mask].mean()) < 0.005


def test_denoising_halves_noise_and_keeps_a_sheet_one_voxel_thick():
    truth = np.zeros((40, 30, 30), np.float32)
    truth[16] = 1  # on the seam of two slabs
    noisy = truth + np.random.default_rng(0).normal(0, 0.1, truth.shape).astype(np.float32)
    smooth = denoise(noisy, np.ones(truth.shape, bool), np.ones(3), noise=0.1, step=1)
    assert np.std(smooth - truth) < 0.05
    np.testing.assert_allclose(smooth.mean(axis=(1, 2)), truth.mean(axis=(1, 2)), atol=0.03)


def test_denoising_takes_nothing_from_unknown_voxels():
    known = np.random.default_rng(0).random((20, 20, 20)) < 0.7
    volume = np.where(known, np.float32(1), np.float32(1.1))
    np.testing.assert_allclose(denoise(volume, known, np.ones(3), noise=0.2, step=1)[known], 1, atol=1e-5)
