"""Weighted fuzzy c-means."""

from dataclasses import dataclass

import numpy as np

N_STARTS = 4
MAX_ITERATIONS = 200
TOLERANCE = 1e-3  # the largest move of a centre that counts as still, as a share of the points' spread


@dataclass(frozen=True)
class FuzzyPartition:
    """`centres` (K, d), each point's `degrees` (K, n) of membership, which sum to 1, and the `cost` J they reach."""

    centres: np.ndarray
    degrees: np.ndarray
    cost: float


def fuzzy_c_means(
    points: np.ndarray,
    n_clusters: int,
    rng: np.random.Generator,
    *,
    weights: np.ndarray | None = None,
    fuzziness: float = 2.0,
    start: np.ndarray | None = None,
) -> FuzzyPartition:
    """Minimise J, the sum over points and clusters of weight * degree ** fuzziness * squared distance.

    Parameters
    ----------
    points : (n, d)
    weights : (n,) how many rows each point stands for
    fuzziness : above 1; near 1 this is k-means
    start : (K, d) first centres; without them, the best of several k-means++ seedings is kept
    """
    if fuzziness <= 1:
        raise ValueError(f"fuzziness must be above 1, got {fuzziness}")
    if not 1 <= n_clusters <= len(points):
        raise ValueError(f"cannot make {n_clusters} clusters of {len(points)} points")
    weights = np.ones(len(points)) if weights is None else weights
    origin = np.average(points, axis=0, weights=weights)
    points = points - origin
    still = TOLERANCE**2 * np.average((points**2).sum(axis=1), weights=weights)

    # All starts advance together along a leading axis: on a codebook the time goes on calls, not on arithmetic.
    centres = _seed(points, weights, n_clusters, rng) if start is None else (start - origin)[None]
    for _ in range(MAX_ITERATIONS):
        pull = weights * fuzzy_degrees(squared_distances(centres, points), fuzziness) ** fuzziness
        previous, centres = centres, pull @ points / np.maximum(pull.sum(axis=-1, keepdims=True), 1e-300)
        if ((centres - previous) ** 2).sum(axis=-1).max() <= still:
            break

    distances = squared_distances(centres, points)
    degrees = fuzzy_degrees(distances, fuzziness)
    costs = (degrees**fuzziness * distances).sum(axis=1) @ weights
    best = costs.argmin()
    return FuzzyPartition(centres[best] + origin, degrees[best], float(costs[best]))


def squared_distances(centres: np.ndarray, points: np.ndarray) -> np.ndarray:
    """(..., K, n) from `centres` (..., K, d) to `points` (n, d)."""
    distances = np.zeros((*centres.shape[:-1], len(points)))
    for feature, column in enumerate(np.ascontiguousarray(points.T)):
        offsets = centres[..., feature, None] - column
        distances += np.square(offsets, out=offsets)
    return distances


def nearest_centre(centres: np.ndarray, points: np.ndarray) -> np.ndarray:
    """(K, n) flags that give each point to its nearest centre."""
    return squared_distances(centres, points).argmin(axis=0) == np.arange(len(centres))[:, None]


def fuzzy_degrees(distances: np.ndarray, fuzziness: float) -> np.ndarray:
    """(..., K, n) degrees of membership, from squared `distances` of that shape."""
    distances = np.maximum(distances, 1e-300)  # a point on several centres shares itself among them
    # As ratios to the nearest centre, the powers cannot overflow when fuzziness is near 1.
    closeness = (distances.min(axis=-2, keepdims=True) / distances) ** (1 / (fuzziness - 1))
    return closeness / closeness.sum(axis=-2, keepdims=True)


def _seed(points: np.ndarray, weights: np.ndarray, n_clusters: int, rng: np.random.Generator) -> np.ndarray:
    """(N_STARTS, K, d) by greedy k-means++: each new centre is the best of a few distance-weighted draws."""
    starts, n_draws = np.arange(N_STARTS), 2 + int(np.log(n_clusters))
    chosen = [rng.choice(len(points), N_STARTS, p=weights / weights.sum())]
    nearest = squared_distances(points[chosen[0]], points)
    for _ in range(1, n_clusters):
        cumulative = (nearest * weights).cumsum(axis=1)
        thresholds = rng.random((N_STARTS, n_draws)) * cumulative[:, -1:]
        draws = (cumulative[:, None] < thresholds[..., None]).sum(axis=-1)
        outcomes = np.minimum(nearest[:, None], squared_distances(points[draws], points))
        best = (outcomes @ weights).argmin(axis=1)
        chosen.append(draws[starts, best])
        nearest = outcomes[starts, best]
    return points[np.column_stack(chosen)]


def partition_coefficient(partition: FuzzyPartition, weights: np.ndarray) -> float:
    """From 1 / K, where every point is shared equally, to 1 for a hard partition."""
    return float(np.average((partition.degrees**2).sum(axis=0), weights=weights))


def partition_entropy(partition: FuzzyPartition, weights: np.ndarray) -> float:
    """From 0 for a hard partition to log K."""
    degrees = partition.degrees
    return float(np.average(-(degrees * np.log(degrees.clip(1e-300))).sum(axis=0), weights=weights))


def xie_beni(partition: FuzzyPartition, weights: np.ndarray) -> float:
    """The mean cost over the squared gap between the closest centres. Lower is better; without a gap it is infinite."""
    gaps = squared_distances(partition.centres, partition.centres)[np.triu_indices(len(partition.centres), 1)]
    return float(partition.cost / weights.sum() / gaps.min()) if len(gaps) and gaps.min() > 0 else np.inf
