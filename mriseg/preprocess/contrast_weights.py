"""How much say a further contrast gets. One that is blurrier than the first errs at the very borders that matter."""

import numpy as np

from mriseg.preprocess.tissue_levels import robust_deviation

LEAST_WEIGHT = 1e-3
POOR_SEPARATION = 2.5  # deviations between two tissues at which the first contrast is no yardstick for another


def weigh_contrasts(values: np.ndarray, centres: np.ndarray, longest_sides: np.ndarray) -> np.ndarray:
    """(d,) from 0 to 1, for sampled `values` (d, n), the tissues' `centres` (3, d) and each scan's longest voxel side.

    Thick slices show in the header. If they were resampled earlier, they show as values that stray from what the first
    contrast predicts, by more than the noise of the two explains.
    """
    order = np.argsort(centres[:, 0])
    knots, first = centres[order], values[0]
    nearest = np.abs(first - knots[:, :1]).argmin(axis=0)
    first_noise = robust_deviation(first - knots[nearest, 0])
    contrast_weights = np.minimum(longest_sides[0] / longest_sides, 1) ** 4
    need = (POOR_SEPARATION * first_noise / max(np.diff(knots[:, 0]).min(), 1e-6)) ** 3
    for index in range(1, len(values)):
        strays = values[index] - np.interp(first, knots[:, 0], knots[:, index])
        known = np.isfinite(strays)
        slopes = np.diff(knots[:, index]) / np.maximum(np.diff(knots[:, 0]), 1e-6)
        inherited = (slopes[(first > knots[1, 0]).astype(int)] * first_noise) ** 2
        own = min(robust_deviation((values[index] - knots[nearest, index])[nearest == k]) for k in range(3)) ** 2
        # Lesions are rare and are no blur, so the largest strays are capped.
        squares = np.minimum(strays[known] ** 2, np.quantile(strays[known] ** 2, 0.95))
        excess = max(squares.mean() - inherited[known].mean(), 1e-12)
        contrast_weights[index] = min(contrast_weights[index], max(own / excess, need) ** 2)
    return np.clip(contrast_weights, LEAST_WEIGHT, 1)
