"""From scans to feature vectors: one row of corrected intensities and anatomy for each voxel of the brain."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mriseg.parallel import in_parallel, side_by_side
from mriseg.preprocess.anatomy import Anatomy, carry_anatomy
from mriseg.preprocess.bias_field import STRONG_FIELD, BiasField, estimate_bias_field
from mriseg.preprocess.brain_mask import Brain
from mriseg.preprocess.contrast_weights import weigh_contrasts
from mriseg.preprocess.denoising import denoise
from mriseg.preprocess.registration.coregistration import find_motion, resampled
from mriseg.preprocess.registration.deep import register_deep
from mriseg.preprocess.scan import Scan
from mriseg.preprocess.soft_edge import with_filled_edge
from mriseg.preprocess.tissue_levels import median
from mriseg.preprocess.voxel_sample import Sample, draw_sample
from mriseg.resampling import Image


@dataclass(frozen=True)
class Prepared:
    """Arrays over the mask's n voxels and d contrasts."""

    brain: Brain
    values: np.ndarray  # (d, n) float32 in `units`, denoised; NaN where a contrast does not reach
    anatomy: Anatomy | None
    units: np.ndarray  # (d,) mean intensity of grey and white matter in the file; dividing removes the scanner's gain
    zeros: np.ndarray  # (d,) the file's value for no signal
    contrast_weights: np.ndarray  # (d,) from 0 to 1; lower for a contrast that is blurrier than the first
    shown: np.ndarray  # the mask and its margin
    images: np.ndarray  # (d, shown voxels) bias-corrected but not denoised, in the file's units
    sample: Sample
    bias_field: BiasField
    motions: tuple[np.ndarray, ...]  # from the first contrast's millimetres to each one's own

    @property
    def mask(self) -> Image:
        return self.brain.scan.image.holding(self.brain.mask)


def prepare(brain: Brain, others: Sequence[Scan], rng: np.random.Generator) -> Prepared:
    """Coregister the `others` to the first contrast, then correct the bias field of each, denoise and scale it."""
    first, shown = brain.scan, brain.with_margin()
    mask = first.image.holding(brain.mask)

    def coregistered(other: Scan) -> tuple[np.ndarray, np.ndarray]:
        motion = find_motion(first, brain.mask, other, brain.affine_fit)
        return motion, resampled(other, motion, mask.holding(shown))

    motions, volumes = zip((np.eye(4), first.image.data), *in_parallel(coregistered, others), strict=True)
    preload = brain.atlas.preload_anatomy if brain.atlas else lambda: None
    sample, bias_field = side_by_side(lambda: _shading(brain, volumes, rng), preload)[0]
    if brain.atlas and bias_field.strengths[0] > STRONG_FIELD:
        brain = brain.registered_again(bias_field.gain(0, mask.shape))
        sample, bias_field = _shading(brain, volumes, rng)
    levels = bias_field.levels
    units = np.abs(levels.centres[1:]).mean(axis=0)
    zeros = np.array([scan.zero for scan in (first, *others)])

    values = np.empty((len(volumes), np.count_nonzero(brain.mask)), np.float32)
    images = np.empty((len(volumes), np.count_nonzero(shown)), np.float32)
    for contrast, volume in enumerate(volumes):
        corrected = bias_field.gain(contrast, mask.shape)
        np.divide(volume, corrected, out=corrected)
        images[contrast] = np.nan_to_num(corrected[shown], copy=False) + np.float32(zeros[contrast])
        known = brain.mask
        if contrast:  # only a further contrast can leave part of the mask uncovered
            known = known & np.isfinite(corrected)
            corrected = np.where(known, corrected, np.float32(0))
        least_contrast = np.diff(np.sort(levels.centres[:, contrast])).min()
        denoised = denoise(corrected, known, mask.spacing, levels.noise[contrast], least_contrast)
        values[contrast] = denoised[brain.mask] / units[contrast]
        if contrast:
            values[contrast, ~known[brain.mask]] = np.nan
        del corrected, denoised  # a fine scan's are large

    if brain.stripped and brain.atlas:
        # The voxels' own values: on a coarse grid, the levels are blurred.
        fluid, grey = (median(values[0, sample.rows[pure]]) for pure in levels.unmixed[:2])
        values[0] = with_filled_edge(values[0], brain.mask, first.content, fluid, grey)
    longest_sides = np.array([scan.image.spacing.max() for scan in (first, *others)])
    uniform_sample = values[:, sample.rows[~sample.ventricular]]
    contrast_weights = weigh_contrasts(
        uniform_sample, levels.centres / units, longest_sides, levels.noise[0] / units[0]
    )
    anatomy = None
    if brain.atlas and brain.warp:
        warp = register_deep(brain.atlas, brain.warp, mask, values[0], levels.centres[:, 0] / units[0])
        anatomy = carry_anatomy(brain.atlas, warp, mask)
        if pools := bias_field.pools:
            anatomy = anatomy.with_pools(pools.distances(np.argwhere(brain.mask).T, first.image.data[brain.mask]))
    return Prepared(brain, values, anatomy, units, zeros, contrast_weights, shown, images, sample, bias_field, motions)


def _shading(brain: Brain, volumes: Sequence[np.ndarray], rng: np.random.Generator) -> tuple[Sample, BiasField]:
    mask = brain.scan.image.holding(brain.mask)
    sample = draw_sample([*volumes], mask, brain.atlas, brain.warp, rng, has_dark_fluid=brain.scan.has_dark_fluid)
    return sample, estimate_bias_field(sample, mask.shape)
