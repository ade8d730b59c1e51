"""Pools of fluid where the atlas expects tissue, such as an old infarct, a resection or a swollen ventricle.

A smooth field can brighten a large pool until it passes for grey matter. But brain is folded, and a pool is plain.
"""

from dataclasses import dataclass

import numpy as np

from mriseg.atlas.atlas import CSF, GM
from mriseg.preprocess.tissue_levels import Levels
from mriseg.preprocess.voxel_sample import Sample
from mriseg.resampling import blur

BLOCKS = 13  # along each axis of the brain, so that a block is wider than the cortex is thick
FEWEST_IN_BLOCK = 12  # sampled voxels
FEWEST_BLOCKS = 4  # about 7 mL of an adult's brain
SURROUND_BLOCKS = 2.0  # sigma of the neighbourhood that shows the shading
FLATNESS = 0.3  # of the median block's relative variation; a pool has less
WETNESS = 0.35  # of the way from tissue to fluid; a pool lies further, though it may hold protein or blood
DISTINCT = 0.25  # of tissue's intensity; fluid that differs by less, as on PDw, cannot be known by its level
MOST_EXPECTED = 0.25  # the atlas's mean probability of fluid in a block, above which fluid is no surprise


@dataclass(frozen=True, eq=False)
class Pools:
    """Uncorrected intensities (BLOCKS ** 3,): the `levels` of the pool in or beside each block, or NaN, and `greys`."""

    corner: np.ndarray
    extent: np.ndarray
    levels: np.ndarray
    greys: np.ndarray

    def distances(self, voxels: np.ndarray, values: np.ndarray) -> np.ndarray:
        """(n,) of `values` from their pool's level, where grey matter is 1 away; NaN far from any pool."""
        blocks = _blocks(voxels, self.corner, self.extent)
        return np.abs((values - self.levels[blocks]) / (self.greys - self.levels)[blocks])


def find_pools(sample: Sample, levels: Levels) -> Pools | None:
    """Those that the scan seems to have. `levels` are the corrected scan's."""
    if sample.priors is None:
        return None
    grey = float(levels.centres[GM, 0])
    corner, extent = sample.voxels.min(axis=1, keepdims=True), np.ptp(sample.voxels, axis=1, keepdims=True) + 1
    used = sample.inner & ~sample.ventricular
    blocks, values = _blocks(sample.voxels[:, used], corner, extent), sample.means[0, used].astype(float)
    counts = np.bincount(blocks, minlength=BLOCKS**3)
    if not (filled := counts >= FEWEST_IN_BLOCK).any():
        return None
    means, squares, expected = (
        np.bincount(blocks, part, BLOCKS**3) / np.maximum(counts, 1)
        for part in (values, values**2, sample.priors[CSF, used])
    )
    # Dark fluid has as much noise as tissue has.
    variations = np.sqrt(np.maximum(squares - means**2, 0)) / np.maximum(np.abs(means), abs(grey) / 2 + 1e-30)
    flat = filled & (variations < FLATNESS * np.median(variations[filled]))
    # The folded brain round a block shows its gain, which a fitted field would take from the pool itself.
    gains = _mean_nearby(means, filled & np.isnan(_mean_nearby(means, flat, 0.5)), SURROUND_BLOCKS)
    gains /= np.nanmedian(gains[filled])
    pools = flat & is_wet(means / gains, levels) & (expected < MOST_EXPECTED)
    if np.count_nonzero(pools) < FEWEST_BLOCKS:
        return None
    # A pool's edge lies in the blocks round those that it fills.
    return Pools(corner, extent, _mean_nearby(means, pools, 1.0), grey * gains)


def _mean_nearby(values: np.ndarray, chosen: np.ndarray, sigma: float) -> np.ndarray:
    """For each block, of the `chosen` ones; NaN where none is near."""
    near, total = blur(np.array([chosen, chosen * values], np.float32).reshape(2, *(BLOCKS,) * 3), sigma).reshape(2, -1)
    return total / np.where(near > 0.01, near, np.nan)


def is_wet(values: np.ndarray, levels: Levels) -> np.ndarray:
    """Whether `values` of the first contrast lie well beyond both grey and white matter, towards fluid."""
    fluid, solids = levels.centres[CSF, 0], levels.centres[GM:, 0]
    nearer = solids[np.abs(solids - fluid).argmin()]
    is_distinct = abs(fluid - nearer) > max(np.ptp(solids) / 2, DISTINCT * abs(nearer))
    return is_distinct & ((values - nearer) * (fluid - nearer) > WETNESS * (fluid - nearer) ** 2)


def _blocks(voxels: np.ndarray, corner: np.ndarray, extent: np.ndarray) -> np.ndarray:
    return np.ravel_multi_index(tuple((voxels - corner) * BLOCKS // extent), (BLOCKS,) * 3, mode="clip")
