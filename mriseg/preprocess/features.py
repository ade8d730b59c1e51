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
    units: np.ndarray  # (d,) the level of solid tissue in the file's units, which takes away the scanner's gain
    zeros: np.ndarray  # (d,)
    contrast_weights: np.ndarray  # (d,) how far each contrast can be trusted at the borders between tissues
    shown: np.ndarray  # the mask and its margin
    images: np.ndarray  # (d, shown voxels) free of shading but not denoised, in the file's units
    sample: Sample
    bias_field: BiasField

    @property
    def mask(self) -> Image:
        return self.brain.scan.image.holding(self.brain.mask)


def prepare(brain: Brain, others: Sequence[Scan], rng: np.random.Generator) -> Prepared:
    first, shown = brain.scan, brain.with_margin()
    mask = first.image.holding(brain.mask)

    def aligned(other: Scan) -> np.ndarray:
        return resampled(other, find_motion(first, brain.mask, other, brain.affine_fit), mask.holding(shown))

    def sampled() -> tuple[Sample, BiasField]:
        sample = draw_sample(volumes, mask, brain.atlas, brain.warp, rng)
        return sample, estimate_bias_field(sample, mask.shape)

    volumes = [first.image.data, *in_parallel(aligned, others)]
    intensities, anatomy = side_by_side(sampled, lambda: _anatomy(brain))
    sample, bias_field = intensities
    units = np.abs(bias_field.levels.centres[1:]).mean(axis=0)
    zeros = np.array([scan.zero for scan in (first, *others)])
    longest = np.array([scan.image.spacing.max() for scan in (first, *others)])
    values = np.empty((len(volumes), np.count_nonzero(brain.mask)), np.float32)
    images = np.empty((len(volumes), np.count_nonzero(shown)), np.float32)
    for contrast, volume in enumerate(volumes):
        unit, step = units[contrast], np.diff(np.sort(bias_field.levels.centres[:, contrast])).min()
        corrected = volume / bias_field.gain(contrast, mask.shape)
        images[contrast] = np.nan_to_num(corrected[shown], copy=False) + np.float32(zeros[contrast])
        known = brain.mask & np.isfinite(corrected) if contrast else brain.mask
        corrected = np.where(known, corrected, np.float32(0)) if contrast else corrected
        values[contrast] = (
            denoise(corrected, known, mask.spacing, bias_field.levels.noise[contrast], step)[brain.mask] / unit
        )
        if contrast:
            values[contrast, ~known[brain.mask]] = np.nan
    contrast_weights = weigh_contrasts(
        values[:, sample.rows[~sample.ventricular]], bias_field.levels.centres / units, longest
    )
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
