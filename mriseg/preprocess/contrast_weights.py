"""The weight of each further contrast. One that is blurrier than the first is wrong at tissue borders, so gets less."""

import numpy as np

from mriseg.preprocess.tissue_levels import robust_deviation

MIN_WEIGHT = 1e-3
POOR_CONTRAST = 4.0  # between two tissues, over the noise; a first contrast with less needs the others in full
_RESIDUAL_CAP = 0.95  # quantile; larger residuals are lesions rather than blur


def weigh_contrasts(values: np.ndarray, centres: np.ndarray, longest_sides: np.ndarray, noise: float) -> np.ndarray:
    """(d,) from 0 to 1, for sampled `values` (d, n), the tissues' `centres` (3, d) and each scan's longest voxel side.

    `noise` is the first contrast's. Thick slices show in the header. If they were resampled earlier, they show as
    residuals from the intensity that the first contrast predicts, which the noise of the two does not explain.
    """
    first = values[0]
    centres = centres[np.argsort(centres[:, 0])]
    tissue = np.abs(first - centres[:, :1]).argmin(axis=0)
    first_noise = robust_deviation(first - centres[tissue, 0])
    first_gaps = np.diff(centres[:, 0])
    segment = (first > centres[1, 0]).astype(int)  # which pair of tissues each voxel lies between

    weights = np.minimum(longest_sides[0] / longest_sides, 1) ** 4
    floor = (POOR_CONTRAST * noise / max(first_gaps.min(), 1e-6)) ** 4
    for contrast in range(1, len(values)):
        own_centres = centres[:, contrast]
        offsets = values[contrast] - own_centres[tissue]
        own_variance = min(robust_deviation(offsets[tissue == index]) for index in range(3)) ** 2

        residuals = values[contrast] - np.interp(first, centres[:, 0], own_centres)
        known = np.isfinite(residuals)
        squares = residuals[known] ** 2
        squares = np.minimum(squares, np.quantile(squares, _RESIDUAL_CAP))
        # The first contrast's noise passes into the prediction, and is no fault of this contrast.
        slopes = np.diff(own_centres) / np.maximum(first_gaps, 1e-6)
        propagated = (slopes[segment] * first_noise) ** 2
        residual_variance = max(squares.mean() - propagated[known].mean(), 1e-12)
        weights[contrast] = min(weights[contrast], max((own_variance / residual_variance) ** 2, floor))
    return np.clip(weights, MIN_WEIGHT, 1)
