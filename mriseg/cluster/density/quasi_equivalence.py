"""Alpha-quasi-equivalence: two points are alike if every point sees them at like distances."""

import numpy as np
from scipy.spatial.distance import cdist, pdist, squareform

from mriseg.cluster.density.closure import Hierarchy


def tolerance(points: np.ndarray) -> np.ndarray:
    """(n, n) how alike each pair of `points` (n, d) is to the point that tells them apart best. The time is cubic."""
    distances = cdist(points, points)
    furthest = distances.max(axis=0)
    # Row x holds how far each point sees x, as a share of the furthest that it sees anything.
    return 1 - squareform(pdist(distances / np.where(furthest > 0, furthest, 1), "chebyshev"))


def quasi_equivalence(points: np.ndarray) -> Hierarchy:
    """The nested classes of the tolerance's max-min closure."""
    return Hierarchy.of(tolerance(points))
