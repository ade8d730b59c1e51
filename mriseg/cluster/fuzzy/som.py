"""A batch self-organising map that sizes itself and reduces rows to a small weighted codebook."""

from dataclasses import dataclass, replace

import numpy as np

from mriseg.cluster.fuzzy.lattice import lay_out, topographic_error, topographic_product

MAX_UNITS = 128
ROUGH_EPOCHS = 6
FINE_EPOCHS = 12
FINAL_RADIUS = 0.5  # a wider one pulls the edge of a small map in from the outer clusters
ROWS_PER_UNIT = 16  # all that an epoch reads, so training costs the same however many rows there are


@dataclass(frozen=True)
class Codebook:
    """The units that won rows, with enough about those rows to stand in for them.

    Attributes
    ----------
    vectors : (u, d) mean of each unit's rows
    weights : (u,) number of its rows
    variances : (u, d) variance of its rows
    counts : (u, d) number of its rows in which each feature is known
    """

    vectors: np.ndarray
    weights: np.ndarray
    variances: np.ndarray
    counts: np.ndarray

    @classmethod
    def of_rows(cls, rows: np.ndarray) -> "Codebook":
        """Each of the complete `rows` (n, d) as a unit of its own, for methods that use no map."""
        return cls(rows, np.ones(len(rows)), np.zeros_like(rows), np.ones_like(rows))

    def rescaled(self, scale: np.ndarray) -> "Codebook":
        """The codebook of the same rows times `scale` (d,)."""
        return replace(self, vectors=self.vectors * scale, variances=self.variances * scale**2)

    def moments(self, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Counts, means and variances, each (K, d), of the rows in groups that hold `shares` (K, u) of each unit."""
        counts = shares @ self.counts
        portions = shares[:, :, None] * self.counts / counts[:, None].clip(1e-12)
        means = (portions * self.vectors).sum(axis=1)
        variances = (portions * (self.variances + (self.vectors - means[:, None]) ** 2)).sum(axis=1)
        return counts, means, variances


@dataclass(frozen=True)
class _Map:
    vectors: np.ndarray
    gaps: np.ndarray


def fit_codebook(rows: np.ndarray, *, max_units: int = MAX_UNITS, search: bool = True) -> Codebook:
    """Train a map and summarise the rows that each of its units wins.

    Parameters
    ----------
    rows : (n, d) with NaN for a missing value. Distances are Euclidean, so scale the features alike.
    max_units : the most units that a map may have; below that it has about 5 sqrt(n)
    search : also train half and twice that size, and keep the map of best quality
    """
    rows = np.asarray(rows, dtype=float)
    usable = np.flatnonzero((~np.isnan(rows)) @ np.ones(rows.shape[1]))
    if not len(usable):
        raise ValueError("a codebook needs at least one row with a known value")
    # Epochs read runs of rows, which must not be sorted. The order is no choice of the caller's, so the seed is fixed.
    rows = rows.take(np.random.default_rng(0).permutation(usable), axis=0)

    known = ~np.isnan(rows)
    origin = np.nansum(rows, axis=0) / (np.ones(len(rows)) @ known).clip(1)  # products beat sums along a short row
    centred = np.where(known, rows - origin, 0)
    scale = np.abs(centred).max() or 1.0  # centred and scaled, the rows lose nothing that matters in float32
    centred /= scale
    table = np.hstack([centred, known], dtype=np.float32)
    covariance = centred.T @ centred / len(rows)

    usual = min(int(np.ceil(5 * np.sqrt(len(rows)))), max_units)
    sizes = sorted({max(usual // 2, 2), usual, min(2 * usual, max_units)}) if search else [usual]
    maps = [_train(table, *lay_out(size, covariance)) for size in sizes]
    vectors = _best_map(maps, table).vectors

    winners = _remoteness(table, vectors).argmin(axis=1)
    counts = _sum_by_unit(known, winners, len(vectors))
    means = np.divide(_sum_by_unit(centred, winners, len(vectors)), counts, out=vectors.copy(), where=counts > 0)
    squares = known * (centred - means.take(winners, axis=0)) ** 2
    variances = _sum_by_unit(squares, winners, len(vectors)) / counts.clip(1)
    hits = np.bincount(winners, minlength=len(vectors))
    won = hits > 0
    return Codebook(origin + scale * means[won], hits[won].astype(float), scale**2 * variances[won], counts[won])


def _train(table: np.ndarray, gaps: np.ndarray, vectors: np.ndarray) -> _Map:
    """Batch epochs under a shrinking neighbourhood. `table` (n, 2d) holds values, 0 if missing, then known flags."""
    first_radius = max(1.0, gaps.max() / 8)
    middle_radius = max(1.0, first_radius / 4)
    radii = np.concatenate(
        [np.linspace(first_radius, middle_radius, ROUGH_EPOCHS), np.linspace(middle_radius, FINAL_RADIUS, FINE_EPOCHS)]
    )
    batches = np.array_split(table, max(1, len(table) // (ROWS_PER_UNIT * len(vectors))))
    exponents, n_features = -0.5 * gaps**2, vectors.shape[1]
    for epoch, radius in enumerate(radii):
        batch = batches[epoch % len(batches)]
        sums = _sum_by_unit(batch, _remoteness(batch, vectors).argmin(axis=1), len(vectors))
        pooled = np.exp(np.maximum(exponents / radius**2, -60)) @ sums  # exp is slow where it underflows
        totals, counts = pooled[:, :n_features], pooled[:, n_features:]
        np.divide(totals, counts, out=vectors, where=counts > 0)
    return _Map(vectors, gaps)


def _best_map(maps: list[_Map], table: np.ndarray) -> _Map:
    """The least sum of three errors, each rescaled to 0-1 across the maps. The first map wins a tie."""
    if len(maps) == 1:
        return maps[0]
    sample = table[: ROWS_PER_UNIT * len(maps[-1].vectors)]
    errors = np.array([_errors(candidate, sample) for candidate in maps])
    rescaled = (errors - errors.min(axis=0)) / np.ptp(errors, axis=0).clip(1e-12)
    return maps[rescaled.sum(axis=1).argmin()]


def _errors(candidate: _Map, table: np.ndarray) -> tuple[float, float, float]:
    """Quantisation error, topographic error and the size of the topographic product."""
    remoteness = _remoteness(table, candidate.vectors)
    squared = remoteness.min(axis=1) + (table[:, : candidate.vectors.shape[1]] ** 2).sum(axis=1)
    return (
        float(np.sqrt(squared.clip(0)).mean()),
        topographic_error(remoteness, candidate.gaps),
        abs(topographic_product(candidate.vectors, candidate.gaps)),
    )


def _remoteness(table: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """(n, u) squared distances over the known features, less each row's own squared length."""
    return table @ np.vstack([-2 * vectors.T, vectors.T**2], dtype=np.float32)


def _sum_by_unit(values: np.ndarray, winners: np.ndarray, n_units: int) -> np.ndarray:
    return np.column_stack([np.bincount(winners, column, n_units) for column in values.T])
