"""Features brought to one scale, so that distances do not depend on their units."""

from dataclasses import dataclass

import numpy as np

from mriseg.cluster.fuzzy.membership import Memberships

TAIL = 0.01  # the share of rows, at each end of a feature, that may be wild


@dataclass(frozen=True)
class Scaling:
    """Each feature's `middle` and `half_range`, both (d,), and whether it `varies` at all."""

    middle: np.ndarray
    half_range: np.ndarray
    varies: np.ndarray

    @classmethod
    def by(cls, units: np.ndarray) -> "Scaling":
        """A plain division by `units` (d,)."""
        return cls(np.zeros_like(units), units, np.ones(len(units), bool))

    def scaled(self, rows: np.ndarray) -> np.ndarray:
        return (rows - self.middle) / self.half_range

    def restored(self, memberships: Memberships) -> Memberships:
        """Functions of scaled rows, in the features' own units."""
        return memberships.rescaled(self.half_range, self.middle)

    def column(self, rows: np.ndarray, feature: int) -> np.ndarray:
        """(n,) one feature of `rows` (n, d) in float32, with the fitted range at -1 to 1."""
        scaled = (rows[:, feature] - self.middle[feature]) / self.half_range[feature]
        return scaled.clip(-1e9, 1e9).astype(np.float32)  # squares of larger values could overflow


def fit_scaling(rows: np.ndarray) -> tuple[Scaling, np.ndarray]:
    """A scaling for `rows` (n, d), and the rows under it, with wild values made missing.

    One wild value would otherwise squash its feature and take a cluster for itself.
    """
    rows = np.where(np.isnan(rows).all(axis=0), 0, rows).astype(float)
    low, high = (
        np.nanquantile(rows, TAIL, axis=0, method="higher"),
        np.nanquantile(rows, 1 - TAIL, axis=0, method="lower"),
    )
    reach = np.where(high > low, 2 * (high - low), np.inf)
    rows[(rows < low - reach) | (rows > high + reach)] = np.nan

    least, most = np.nanmin(rows, axis=0), np.nanmax(rows, axis=0)
    scaling = Scaling((least + most) / 2, np.where(most > least, (most - least) / 2, 1.0), most > least)
    return scaling, scaling.scaled(rows)
