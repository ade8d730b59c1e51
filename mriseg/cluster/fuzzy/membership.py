"""Interval type-2 membership functions, pooled from one Gaussian for each subset."""

from dataclasses import dataclass, replace

import numpy as np

NARROWEST = 0.1  # of a feature's overall deviation, so that a cluster of equal values does not veto all others


@dataclass(frozen=True)
class Memberships:
    """What M subsets say about K clusters on d features.

    Attributes
    ----------
    centres, widths : (M, K, d) the Gaussians' means and standard deviations
    shoulders : (K, d) int8; -1 is fully true below the centre, +1 above it, and 0 falls on both sides
    """

    centres: np.ndarray
    widths: np.ndarray
    shoulders: np.ndarray

    def log_truth(self, values: np.ndarray, feature: int) -> tuple[np.ndarray, np.ndarray]:
        """Logs of the lower and upper truth, each (K, n), that float `values` (n,) suit each cluster.

        The upper bound is the widest Gaussian about the nearest point between the subsets' centres, and the lower is
        the narrowest about the furthest. Both keep the dtype of `values`, and are log 1 where a value is NaN.
        """
        centres, widths = self.centres[:, :, feature], self.widths[:, :, feature]
        first, last = centres.min(axis=0), centres.max(axis=0)
        # Python floats keep the dtype of the values, and a cluster at a time stays in the cache.
        functions = np.column_stack([(first + last) / 2, (last - first) / 2, widths.min(axis=0), widths.max(axis=0)])
        lower, upper = np.empty((2, len(functions), len(values)), values.dtype)
        for cluster, (middle, half_span, narrowest, widest) in enumerate(functions.tolist()):
            lower[cluster], upper[cluster] = interval_gaussian(
                values - middle, half_span, narrowest**-2, widest**-2, self.shoulders[cluster, feature]
            )
        return lower, upper

    def with_shoulders(self) -> "Memberships":
        """A copy in which each feature's lowest and highest clusters stay true beyond their centres."""
        middles = self.centres.mean(axis=0)
        features = np.arange(middles.shape[1])
        shoulders = np.zeros(middles.shape, np.int8)
        shoulders[middles.argmin(axis=0), features] -= 1
        shoulders[middles.argmax(axis=0), features] += 1
        return replace(self, shoulders=shoulders)

    def rescaled(self, scale: np.ndarray | float, offset: np.ndarray | float = 0.0) -> "Memberships":
        """The same functions of `values * scale + offset`, for a positive `scale`. Each is a number or (d,)."""
        return replace(self, centres=self.centres * scale + offset, widths=self.widths * scale)


def floored_widths(variances: np.ndarray, overall: np.ndarray) -> np.ndarray:
    """(K, d) widths for clusters of these `variances`, on features whose variances over all rows are `overall`."""
    overall = np.maximum(overall, 1e-12 * overall.max() or 1.0)  # a constant feature needs a width too
    return np.sqrt(np.maximum(variances, NARROWEST**2 * overall))


def interval_gaussian(
    offsets: np.ndarray,
    half_span: np.ndarray | float,
    highest_precision: np.ndarray | float,
    lowest_precision: np.ndarray | float,
    shoulder: int = 0,
) -> tuple[np.ndarray, np.ndarray]:
    """Logs of the lower and upper truth of values that lie `offsets` (n,) from the middle of several Gaussians.

    Their centres lie within `half_span` of that middle. A precision is one over a squared width. NaN gives log 1.
    """
    distances = np.abs(offsets) if shoulder == 0 else offsets if shoulder < 0 else -offsets
    zeros = np.zeros_like(offsets)  # fmax is several times quicker against an array than against a number
    lower, upper = distances + half_span, distances - half_span
    for bound, precision in ((lower, highest_precision), (upper, lowest_precision)):
        np.square(np.fmax(bound, zeros, out=bound), out=bound)
        bound *= precision
        bound *= -0.5
    return lower, upper
