"""Approximate natural neighbours: nearest neighbours, re-weighted so that those hidden behind others count less."""

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

N_NEIGHBOURS = 20
CHUNK_ROWS = 1024  # each row holds a table of its neighbours' pairs
LEAST_RADIUS = 1e-3  # of the mean radius, for a point with nothing but duplicates around it


def betweenness(offsets: np.ndarray) -> np.ndarray:
    """(..., k, k) how far two neighbours lie the same way from a point, given their `offsets` (..., k, d) from it.

    It is 1 on one ray, and 0 from a right angle on, on the diagonal, and for a duplicate of the point.
    """
    lengths = np.linalg.norm(offsets, axis=-1, keepdims=True)
    directions = offsets / np.where(lengths > 0, lengths, 1)
    return (directions @ directions.swapaxes(-1, -2)).clip(0, 1) * (1 - np.eye(offsets.shape[-2]))


def interactions(between: np.ndarray) -> np.ndarray:
    """(..., k, k) the interaction indices, none positive, of a two-additive measure with equal Shapley values.

    They are as strong as they can be scaled while the measure stays monotone.
    """
    totals = between.sum(axis=-1).clip(1)
    return -2 / between.shape[-1] * between / np.maximum(totals[..., None], totals[..., None, :])


def choquet_weights(offsets: np.ndarray) -> np.ndarray:
    """(..., k) weights that sum to 1, for neighbours at `offsets` (..., k, d), nearest first.

    For anything that falls with distance, the weighted mean is its Choquet integral under the two-additive measure.
    """
    passed_inward = np.triu(-interactions(betweenness(offsets))) / 2
    return 1 / offsets.shape[-2] + passed_inward.sum(axis=-1) - passed_inward.sum(axis=-2)


def local_radii(points: np.ndarray, n_neighbours: int = N_NEIGHBOURS) -> np.ndarray:
    """(n,) the Choquet mean of the distances from each of `points` (n, d) to its neighbours; always above 0."""
    count = min(n_neighbours, len(points) - 1)
    if not count:
        return np.ones(1)
    distances, neighbours = KDTree(points).query(points, range(2, count + 2))
    radii = np.empty(len(points))
    for start in range(0, len(points), CHUNK_ROWS):
        chunk = slice(start, start + CHUNK_ROWS)
        radii[chunk] = (choquet_weights(points[neighbours[chunk]] - points[chunk, None]) * distances[chunk]).sum(axis=1)
    return np.maximum(radii, LEAST_RADIUS * radii.mean() or 1.0)


def log_density(points: np.ndarray, n_neighbours: int = N_NEIGHBOURS) -> np.ndarray:
    """(n,) the log of the density at each point, up to a constant."""
    return -points.shape[1] * np.log(local_radii(points, n_neighbours))


def natural_dissimilarity(points: np.ndarray, n_neighbours: int = N_NEIGHBOURS) -> np.ndarray:
    """(n, n) distances in units of both ends' local radii, so that sparse and dense clusters look alike."""
    distinct, places = np.unique(points, axis=0, return_inverse=True)  # else a repeated row is far from all others
    roots = np.sqrt(local_radii(distinct, n_neighbours))[places.ravel()]
    return cdist(points, points) / np.outer(roots, roots)
