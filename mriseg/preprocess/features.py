"""From scans to feature vectors: one row of corrected intensities and anatomy for each voxel of the brain."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mriseg.parallel import in_parallel, side_by_side
from mriseg.preprocess.bias_field import BiasField, estimate_bias_field
from mriseg.preprocess.brain_mask import Brain
from mriseg.preprocess.contrast_weights import weigh_contrasts
from mriseg.preprocess.denoising import denoise
from mriseg.preprocess.registration.coregistration import find_motion, resampled
from mriseg.preprocess.scan import Scan
from mriseg.preprocess.voxel_sample import Sample, draw_sample
from mriseg.resampling import Image


@dataclass(frozen=True)
class Prepared:
    """Arrays over the mask's n voxels and d contrasts."""

    brain: Brain
    values: np.ndarray  # (d, n) float32 in `units`, denoised; NaN where a contrast does not reach
    place: np.ndarray | None  # (3, n) uint8, the atlas's maps of how badly the place suits each tissue
    deep_white: np.ndarray | None  # (n,) where the atlas allows no grey matter, and lesions are common
    units: np.ndarray  # (d,) mean intensity of grey and white matter in the file; dividing removes the scanner's gain
    zeros: np.ndarray  # (d,) the file's value for no signal
    contrast_weights: np.ndarray  # (d,) from 0 to 1; lower for a contrast that is blurrier than the first
    shown: np.ndarray  # the mask and its margin
    images: np.ndarray  # (d, shown voxels) bias-corrected but not denoised, in the file's units
    sample: Sample
    bias_field: BiasField

    @property
    def mask(self) -> Image:
        return self.brain.scan.image.holding(self.brain.mask)


def prepare(brain: Brain, others: Sequence[Scan], rng: np.random.Generator) -> Prepared:
    """Coregister the `others` to the first contrast, then correct the bias field of each, denoise and scale it."""
    first, shown = brain.scan, brain.with_margin()
    mask = first.image.holding(brain.mask)

    def coregistered(other: Scan) -> np.ndarray:
        motion = find_motion(first, brain.mask, other, brain.affine_fit)
        return resampled(other, motion, mask.holding(shown))

    def fit_bias_field() -> tuple[Sample, BiasField]:
        sample = draw_sample(volumes, mask, brain.atlas, brain.warp, rng)
        return sample, estimate_bias_field(sample, mask.shape)

    volumes = [first.image.data, *in_parallel(coregistered, others)]
    fitted, anatomy = side_by_side(fit_bias_field, lambda: _anatomy(brain))
    sample, bias_field = fitted
    levels = bias_field.levels
    units = np.abs(levels.centres[1:]).mean(axis=0)
    zeros = np.array([scan.zero for scan in (first, *others)])

    values = np.empty((len(volumes), np.count_nonzero(brain.mask)), np.float32)
    images = np.empty((len(volumes), np.count_nonzero(shown)), np.float32)
    for contrast, volume in enumerate(volumes):
        corrected = volume / bias_field.gain(contrast, mask.shape)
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

    longest_sides = np.array([scan.image.spacing.max() for scan in (first, *others)])
    uniform_sample = values[:, sample.rows[~sample.ventricular]]
    contrast_weights = weigh_contrasts(uniform_sample, levels.centres / units, longest_sides)
    return Prepared(brain, values, *anatomy, units, zeros, contrast_weights, shown, images, sample, bias_field)


def _anatomy(brain: Brain) -> tuple[np.ndarray | None, np.ndarray | None]:
    if not (brain.atlas and brain.warp):
        return None, None
    grid = brain.scan.image
    carried = brain.warp.carry(brain.atlas.priors(), grid.lattice(2))

    def in_mask(coarse: np.ndarray) -> np.ndarray:
        return carried.holding(255 * coarse + 0.5).on_grid_of(grid).astype(np.uint8)[brain.mask]

    *place, deep_white = map(in_mask, carried.data)
    return np.stack(place), deep_white > 128
