"""Weighted evidential c-means (ECM): a set of clusters has the mean of their prototypes for its centre."""

from dataclasses import dataclass

import numpy as np

from mriseg.cluster.evidential.credal import CredalPartition
from mriseg.cluster.fuzzy.fcm import fuzzy_c_means, squared_distances

MAX_ITERATIONS = 300
TOLERANCE = 1e-6  # the fall in the cost, as a share of it, that counts as still


@dataclass(frozen=True)
class EcmCost:
    """What ECM charges: `alpha` penalises large sets, `beta` is the fuzziness, and "none" lies `delta` from all."""

    alpha: float = 1.0
    beta: float = 2.0
    delta: float = 10.0

    def __post_init__(self) -> None:
        if not (self.alpha >= 0 and self.beta > 1 and self.delta > 0):
            raise ValueError(f"alpha must be at least 0, beta above 1 and delta above 0, got {self}")

    def charges(self, points: np.ndarray, centres: np.ndarray, sets: np.ndarray) -> np.ndarray:
        """(f, n) what it costs to give each of `points` (n, d) to each of `sets` (f, K)."""
        sizes = sets[1:].sum(axis=1, keepdims=True)
        charges = np.full((len(sets), len(points)), min(self.delta, 1e100) ** 2, float)
        charges[1:] = squared_distances(sets[1:] @ centres / sizes, points) * sizes**self.alpha
        return np.maximum(charges, 1e-300, out=charges)

    def masses(self, charges: np.ndarray) -> np.ndarray:
        """(f, n) the masses that cost least."""
        closeness = (charges.min(axis=0) / charges) ** (1 / (self.beta - 1))
        return closeness / closeness.sum(axis=0)


@dataclass(frozen=True)
class EcmFit:
    """The prototypes `centres` (K, d), the `partition` that they give, and the cost J after each iteration."""

    centres: np.ndarray
    partition: CredalPartition
    costs: list[float]


def evidential_c_means(
    points: np.ndarray,
    sets: np.ndarray,
    rng: np.random.Generator,
    cost: EcmCost,
    *,
    weights: np.ndarray | None = None,
    start: np.ndarray | None = None,
    max_iterations: int = MAX_ITERATIONS,
) -> EcmFit:
    """Minimise J, the sum over `points` (n, d) and `sets` (f, K) of weight * mass ** beta * charge.

    `start` (K, d) gives the first prototypes; without it, fuzzy c-means does.
    """
    weights = np.ones(len(points)) if weights is None else weights
    centres = fuzzy_c_means(points, sets.shape[1], rng, weights=weights).centres if start is None else start
    sizes = sets[1:].sum(axis=1, keepdims=True)
    shares = sets[1:] / sizes
    costs: list[float] = []
    while True:
        charges = cost.charges(points, centres, sets)
        masses = cost.masses(charges)
        pull = masses**cost.beta * weights
        costs.append(float(np.vdot(pull, charges)))
        if len(costs) > max_iterations or (len(costs) > 1 and costs[-2] - costs[-1] <= TOLERANCE * costs[-1]):
            return EcmFit(centres, CredalPartition(masses.T, sets), costs)
        pull = pull[1:] * sizes**cost.alpha
        system = shares.T @ (shares * pull.sum(axis=1, keepdims=True))
        # Solving for the move leaves a prototype that attracts nothing where it is.
        centres = centres + np.linalg.lstsq(system, shares.T @ (pull @ points) - system @ centres, rcond=None)[0]
