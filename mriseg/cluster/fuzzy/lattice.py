"""A map's hexagonal lattice, and how well a trained map keeps its order."""

import numpy as np

ROW_HEIGHT = np.sqrt(0.75)  # of a hexagonal lattice whose neighbours are 1 apart
NEIGHBOUR_GAP = 1.01  # allows for rounding


def lay_out(n_units: int, covariance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Shape a lattice of at most `n_units` like the data, and spread it over their two principal axes.

    Returns
    -------
    gaps : (u, u) distances between units on the lattice
    vectors : (u, d) starting vectors, about a mean of zero
    """
    variances, directions = np.linalg.eigh(covariance)
    deviations = np.sqrt(variances[::-1][:2].clip(0))
    axes = directions.T[::-1][:2] * deviations[:, None]
    # An eigenvector's sign is arbitrary; fixing it gives the same map with any LAPACK.
    axes *= np.where(axes.sum(axis=1, keepdims=True) < 0, -1, 1)

    flatness = deviations[1] / deviations[0] if len(deviations) == 2 and deviations[0] > 0 else 0.0
    short_side = max(1, round(np.sqrt(n_units * ROW_HEIGHT * flatness)))
    row, column = np.divmod(np.arange(n_units // short_side * short_side), short_side)
    if short_side == 1:
        positions = row[:, None].astype(float)
    else:
        positions = np.column_stack([row * ROW_HEIGHT, column + 0.5 * (row % 2)])

    spread = (positions - positions.mean(axis=0)) * 2 / np.ptp(positions, axis=0).clip(1)
    return _gaps_between(positions), spread @ axes[: positions.shape[1]]


def topographic_error(remoteness: np.ndarray, gaps: np.ndarray) -> float:
    """The share of rows whose two nearest units are not neighbours. `remoteness` (n, u) ranks units for each row."""
    rows, best = np.arange(len(remoteness)), remoteness.argmin(axis=1)
    others = remoteness.copy()
    others[rows, best] = np.inf
    return float(np.mean(gaps[best, others.argmin(axis=1)] > NEIGHBOUR_GAP))


def topographic_product(vectors: np.ndarray, gaps: np.ndarray) -> float:
    """Zero when each unit ranks the others alike on the lattice and among the data; negative when the map folds."""
    distances = _gaps_between(vectors).clip(1e-12)
    np.fill_diagonal(distances, 0)
    by_lattice = np.argsort(gaps, axis=1, kind="stable")[:, 1:]
    by_data = np.argsort(distances, axis=1)[:, 1:]
    both = distances * gaps
    log_ratios = np.log(np.take_along_axis(both, by_lattice, axis=1) / np.take_along_axis(both, by_data, axis=1))
    return float(np.mean(log_ratios.cumsum(axis=1) / (2 * np.arange(1, len(vectors)))))


def _gaps_between(points: np.ndarray) -> np.ndarray:
    return np.sqrt(sum((column[:, None] - column) ** 2 for column in points.T))
