"""Clustering by density, from any (n, n) matrix of dissimilarities."""

import numpy as np

REACH = 0.02  # the share of all pairs that lie within the density kernel's width


def density_peaks(
    dissimilarity: np.ndarray, n_clusters: int, *, reach: float = REACH, weights: np.ndarray | None = None
) -> np.ndarray:
    """(n,) labels. The peaks are dense and far from anything denser; every other point follows its nearest denser one.

    `weights` (n,) say how many rows each point stands for.
    """
    n = len(dissimilarity)
    apart = dissimilarity[dissimilarity > 0]
    width = np.quantile(apart, reach) if len(apart) else 1.0
    density = np.exp(-(np.minimum(dissimilarity / width, 8) ** 2)) @ (np.ones(n) if weights is None else weights)
    order = np.argsort(-density, kind="stable")
    to_denser = np.where(np.tri(n, k=-1, dtype=bool), dissimilarity[np.ix_(order, order)], np.inf)
    leaders = to_denser.argmin(axis=1)
    prominence = np.r_[np.inf, density[order[1:]] * to_denser[1:].min(axis=1)]

    labels = np.full(n, -1)
    labels[np.argsort(-prominence, kind="stable")[:n_clusters]] = np.arange(n_clusters)
    for rank in np.flatnonzero(labels < 0):
        labels[rank] = labels[leaders[rank]]
    return labels[order.argsort()]


def unshared_neighbours(dissimilarity: np.ndarray, count: int) -> np.ndarray:
    """(n, n) the share of their `count` nearest that two points do not both have; 1 unless each lists the other."""
    others = dissimilarity + np.diag(np.full(len(dissimilarity), np.inf))
    listed = np.zeros(others.shape, np.float32)
    np.put_along_axis(listed, others.argpartition(count - 1, axis=1)[:, :count], 1, axis=1)
    unshared = 1 - (listed @ listed.T) * listed * listed.T / count
    np.fill_diagonal(unshared, 0)
    return unshared
