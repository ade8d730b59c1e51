"""Self-organising maps whose lattice lies in space, so that they learn how one cluster looks in each place.

A unit has a fixed position and learns a value for each feature. There is a map for each of M disjoint subsets.
"""

import itertools
from dataclasses import dataclass

import numpy as np

from mriseg.resampling import Image, blur, transformed

FEATURE_WEIGHT = 0.1  # in the search for a winner, of a width's difference in value against a step on the lattice
INERTIA = 0.2  # the weight of rows that a unit's earlier value counts as, so that a unit without rows keeps it


@dataclass(frozen=True, eq=False)
class RegionalMaps:
    """`units` (M, d, x, y, z) are the centres of Gaussian sub-functions, whose `widths` are (M, d)."""

    units: Image
    widths: np.ndarray

    @classmethod
    def uniform(cls, lattice: Image, centre: np.ndarray, widths: np.ndarray) -> "RegionalMaps":
        """Maps on `lattice` whose units all have the values `centre` (d,)."""
        units = np.empty((*widths.shape, *lattice.shape), np.float32)
        units[:] = centre[:, None, None, None]
        return cls(lattice.holding(units), widths)

    def centres_at(self, points: np.ndarray) -> np.ndarray:
        """(M, d, n) between the units that surround `points` (3, n)."""
        return self.units.at(points)


@dataclass(frozen=True, eq=False)
class Rows:
    """`points` (3, n), `values` (d, n) with NaN where missing, each row's `subsets` (n,), and its `weights` (n,)."""

    points: np.ndarray
    values: np.ndarray
    subsets: np.ndarray
    weights: np.ndarray


def trained(maps: RegionalMaps, rows: Rows, radius: float) -> RegionalMaps:
    """The maps after one batch epoch, under a Gaussian neighbourhood of `radius` in the points' unit."""
    n_maps, n_features = maps.widths.shape
    units = np.ascontiguousarray(maps.units.data.swapaxes(0, 1)).reshape(n_features, -1)
    winners = _winners(maps, units, rows)
    known = ~np.isnan(rows.values)
    weights, values = rows.weights * known, np.where(known, rows.values, 0)
    sums = np.array(
        [np.bincount(winners, line, units.shape[1]) for line in (*weights, *(weights * values))], np.float32
    )
    steps = radius / maps.units.spacing
    # Scaled so that a row counts in full for its winner.
    pooled = blur(sums.reshape(2, n_features, n_maps, *maps.units.shape), steps) * np.prod(np.sqrt(2 * np.pi) * steps)
    counts, totals = pooled.reshape(2, n_features, -1).astype(np.float32)
    units = (totals + INERTIA * units) / (counts + INERTIA)

    squares = weights * (values - units.take(winners, axis=1)) ** 2
    in_subset = (rows.subsets == np.arange(n_maps)[:, None]).astype(np.float32)
    variances = (in_subset @ squares.T + INERTIA * maps.widths**2) / (in_subset @ weights.T + INERTIA)
    shaped = units.reshape(n_features, n_maps, *maps.units.shape).swapaxes(0, 1)
    return RegionalMaps(maps.units.holding(np.ascontiguousarray(shaped)), np.sqrt(variances))


def _winners(maps: RegionalMaps, units: np.ndarray, rows: Rows) -> np.ndarray:
    """(n,) each row's nearest unit in its own map, by position and value together, among the eight round it."""
    shape = np.array(maps.units.shape)
    position = transformed(np.linalg.inv(maps.units.affine), rows.points).clip(0, np.float32(shape[:, None] - 1.001))
    corner = position.astype(np.intp)
    position -= corner
    strides = np.array([shape[1] * shape[2], shape[2], 1])
    first = rows.subsets * shape.prod() + corner[0] * strides[0] + corner[1] * strides[1] + corner[2]
    along = position**2, (1 - position) ** 2
    scales = (FEATURE_WEIGHT / maps.widths.mean(axis=0) ** 2).astype(np.float32)
    winners, least = first, np.full(len(first), np.inf, np.float32)
    for x, y, z in itertools.product((0, 1), repeat=3):
        candidates = first + strides @ (x, y, z)
        differences = np.fmax((rows.values - units.take(candidates, axis=1)) ** 2, 0)
        distances = along[x][0] + along[y][1] + along[z][2] + np.einsum("d,dn->n", scales, differences)
        winners = winners + (distances < least) * (candidates - winners)
        np.minimum(least, distances, out=least)
    return winners
