"""EVCLUS, k-EVCLUS and k-CEVCLUS: the more two objects differ, the more their masses should conflict."""

from dataclasses import dataclass

import numpy as np

from mriseg.cluster.evidential.credal import CredalPartition, disjoint
from mriseg.cluster.evidential.links import Links
from mriseg.cluster.evidential.mass_fit import MAX_STEPS, Objective, descend, stress
from mriseg.cluster.fuzzy.fcm import squared_distances

CONFLICT_AT_SCALE = 0.95
SCALE_QUANTILE = 0.9
TRIAL_STEPS = 40  # by then a start has chosen its valley
WARM_UP = (0.0, 0.2)  # shares of the links' weight: at full weight they would freeze a random start


@dataclass(frozen=True)
class EvclusFit:
    """The `partition`, and the objective after each step. Without links that is the stress."""

    partition: CredalPartition
    costs: list[float]


def partner_distances(points: np.ndarray, partners: np.ndarray | None) -> np.ndarray:
    """Euclidean distances from each of `points` (n, d) to its `partners` (n, k), or to all if that is None."""
    if partners is None:
        return np.sqrt(squared_distances(points, points))
    return np.sqrt(sum((column[partners] - column[:, None]) ** 2 for column in points.T))


def conflict_targets(dissimilarities: np.ndarray, scale: float) -> np.ndarray:
    """The conflict, from 0 to 1, that two objects so far apart should have."""
    return 1 - (1 - CONFLICT_AT_SCALE) ** ((dissimilarities / scale) ** 2)


def evclus(
    dissimilarities: np.ndarray,
    sets: np.ndarray,
    rng: np.random.Generator,
    *,
    partners: np.ndarray | None = None,
    scale: float | None = None,
    weights: np.ndarray | None = None,
    links: Links | None = None,
    link_weight: float = 0.5,
    start: np.ndarray | None = None,
    n_starts: int = 3,
    max_steps: int = MAX_STEPS,
) -> EvclusFit:
    """Minimise the stress, plus twice `link_weight` times the links' mean violation.

    Parameters
    ----------
    dissimilarities : (n, n), or (n, k) to the `partners` from `draw_partners`, which makes time and memory linear
    sets : (f, K) from `focal_sets`
    scale : the dissimilarity at which the conflict should be 0.95; by default their 0.9 quantile
    weights : (n,) how many rows each object stands for
    start : (n, f) first masses; without them the best of `n_starts` random ones goes on
    """
    count = len(dissimilarities)
    weights = np.ones(count) if weights is None else weights
    if scale is None:
        distinct = dissimilarities if partners is not None else dissimilarities[~np.eye(count, dtype=bool)]
        scale = float(np.quantile(distinct, SCALE_QUANTILE)) or float(distinct.max()) or 1.0
    targets = conflict_targets(dissimilarities, scale)
    unlinked = stress([(disjoint(sets), targets)], partners, weights)
    linked = links is not None and len(links.pairs) > 0 and link_weight > 0

    def objective(share: float) -> Objective:
        def penalised(masses: np.ndarray) -> tuple[float, np.ndarray]:
            value, gradient = unlinked(masses)
            if links is None or not linked or not share:
                return value, gradient
            violation, pull = links.penalty(masses, sets)
            return value + 2 * share * link_weight * violation, gradient + 2 * share * link_weight * pull

        return penalised

    def trial() -> tuple[np.ndarray, list[float]]:
        masses = rng.dirichlet(np.ones(len(sets)), count)
        for share in WARM_UP if linked else ():
            masses, _ = descend(objective(share), masses, weights, TRIAL_STEPS)
        return descend(objective(1), masses, weights, TRIAL_STEPS)

    if start is None:
        start, _ = min((trial() for _ in range(n_starts)), key=lambda tried: tried[1][-1])
    masses, costs = descend(objective(1), start, weights, max_steps)
    return EvclusFit(CredalPartition(masses, sets), costs)
