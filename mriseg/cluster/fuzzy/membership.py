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
        first, last, shoulders = centres.min(axis=0), centres.max(axis=0), self.shoulders[:, feature]
        return (
            _log_flanks(values, last, first, widths.min(axis=0), shoulders),
            _log_flanks(values, first, last, widths.max(axis=0), shoulders),
        )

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


def _log_flanks(
    values: np.ndarray, rise_to: np.ndarray, fall_from: np.ndarray, widths: np.ndarray, shoulders: np.ndarray
) -> np.ndarray:
    """(K, n) the lesser of a rising and a falling half Gaussian, as a log. A shoulder removes one of the two."""
    logs = np.empty((len(widths), len(values)), values.dtype)
    zeros = np.zeros_like(values)  # fmax is several times quicker against an array than against a number
    # Python floats keep the dtype of the values, and a row at a time stays in the cache.
    clusters = zip(logs, rise_to.tolist(), fall_from.tolist(), widths.tolist(), shoulders.tolist(), strict=True)
    for row, rise, fall, width, shoulder in clusters:
        if shoulder < 0:
            np.subtract(values, fall, out=row)
        else:
            np.subtract(rise, values, out=row)
        if shoulder == 0:
            np.maximum(row, values - fall, out=row)
        np.fmax(row, zeros, out=row)  # this also turns NaN into 0
        np.square(row, out=row)
        row *= -0.5 / width**2
    return logs
