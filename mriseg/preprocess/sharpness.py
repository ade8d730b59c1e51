"""How sharp the first image is, whatever blurred it: thick slices, reslicing or a filter."""

import numpy as np

from mriseg.atlas.atlas import CSF, GM, WM
from mriseg.preprocess.features import Prepared

_BORDER = 0.2  # of the grey-white difference, either side of half-way


def border_slope(prepared: Prepared) -> float | None:
    """The share of the grey-white difference by which intensity changes in a millimetre, at their border."""
    sample, levels, image = prepared.sample, prepared.bias_field.levels, prepared.brain.scan.image
    step = abs(float(levels.centres[WM, 0] - levels.centres[GM, 0]))
    from_half_way = (levels.misses[GM, 0] + levels.misses[WM, 0]) / 2 * levels.spreads[0]
    border = (np.abs(from_half_way) < _BORDER * step) & sample.inner & sample.ordinary & ~sample.ventricular
    if sample.priors is not None:  # in some contrasts, the border with fluid passes through the same intensity
        border &= sample.priors[WM] > sample.priors[CSF]
    if not border.any():
        return None
    voxels, squares = sample.voxels[:, border], np.zeros(np.count_nonzero(border))
    for offset, spacing, size in zip(np.eye(3, dtype=int), image.spacing, image.shape, strict=True):
        if size > 2:
            change = read_beside(image.data, voxels, offset) - read_beside(image.data, voxels, -offset)
            squares += (change**2 - 2 * levels.noise[0] ** 2) / (2 * spacing) ** 2
    return float(np.sqrt(max(np.median(squares), 0))) / step


def read_beside(volume: np.ndarray, voxels: np.ndarray, offset: np.ndarray) -> np.ndarray:
    """(n,) the values at `offset` (3,) from each of `voxels` (3, n)."""
    return volume.take(np.ravel_multi_index(tuple(voxels + offset[:, None]), volume.shape, mode="clip"))
