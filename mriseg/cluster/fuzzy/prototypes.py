"""From disjoint subsets of the rows, through their codebooks, to one matched set of cluster prototypes."""

from collections.abc import Callable, Sequence
from itertools import permutations

import numpy as np

from mriseg.cluster.fuzzy.bic import bic, knee
from mriseg.cluster.fuzzy.fcm import fuzzy_c_means, nearest_centre, squared_distances
from mriseg.cluster.fuzzy.membership import Memberships, floored_widths
from mriseg.cluster.fuzzy.som import Codebook

CentreFinder = Callable[[Codebook, int, np.random.Generator], np.ndarray]

MAX_CLUSTERS = 9
MOST_TO_PERMUTE = 7  # up to here, trying every order is quicker than importing SciPy's solver


def partition(rows: np.ndarray, n_subsets: int, fewest: int) -> list[np.ndarray]:
    """Disjoint subsets of shuffled `rows`. There are fewer than asked for if each would not have `fewest` rows."""
    return np.array_split(rows, np.clip(len(rows) // fewest, 1, n_subsets))


def fcm_centres(codebook: Codebook, n_clusters: int, rng: np.random.Generator) -> np.ndarray:
    """(K, d) centres by fuzzy c-means, each unit counting for the rows that it won."""
    return fuzzy_c_means(codebook.vectors, n_clusters, rng, weights=codebook.weights).centres


def bic_curve(
    codebooks: Sequence[Codebook],
    rng: np.random.Generator,
    *,
    find_centres: CentreFinder = fcm_centres,
    max_clusters: int = MAX_CLUSTERS,
) -> np.ndarray:
    """The BIC of 1, 2, ... clusters, summed over the codebooks so that they all get the same number."""
    most = min(max_clusters, *(len(codebook.vectors) for codebook in codebooks))
    return np.array(
        [sum(bic(book, find_centres(book, count, rng)) for book in codebooks) for count in range(1, most + 1)]
    )


def find_prototypes(
    codebooks: Sequence[Codebook],
    n_clusters: int | None,
    rng: np.random.Generator,
    *,
    find_centres: CentreFinder = fcm_centres,
    allow_one: bool = True,
) -> Memberships:
    """Cluster each codebook, and pool the clusters as membership functions without shoulders.

    Cluster k is the same cluster in every subset, and clusters rise along the first feature.
    `n_clusters=None` takes the knee of the BIC curve, from two clusters up if one is best and not allowed.
    A codebook with fewer units than clusters is a ValueError.
    """
    if n_clusters is None:
        curve = bic_curve(codebooks, rng, find_centres=find_centres)
        n_clusters = knee(curve)
        if n_clusters == 1 and not allow_one:
            n_clusters = 1 + (knee(curve[1:]) if len(curve) > 1 else 1)
    n_units = min(len(codebook.vectors) for codebook in codebooks)
    if n_units < n_clusters:
        raise ValueError(f"too few distinct rows for {n_clusters} clusters: a subset's map has {n_units} units in use")
    found = [find_centres(codebook, n_clusters, rng) for codebook in codebooks]
    centres = np.array([own[match_clusters(found[0], own)] for own in found])
    centres = centres[:, np.argsort(centres[:, :, 0].mean(axis=0), kind="stable")]
    widths = np.array([_widths(codebook, own) for codebook, own in zip(codebooks, centres, strict=True)])
    return Memberships(centres, widths, np.zeros(centres.shape[1:], np.int8))


def match_clusters(reference: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """(K,) the order of `centres` (K, d) that brings them closest to `reference` (K, d)."""
    costs = squared_distances(reference, centres)
    if len(costs) > MOST_TO_PERMUTE:
        from scipy.optimize import linear_sum_assignment

        return linear_sum_assignment(costs)[1]
    orders = np.array(list(permutations(range(len(costs)))))
    return orders[costs[np.arange(len(costs)), orders].sum(axis=1).argmin()]


def _widths(codebook: Codebook, centres: np.ndarray) -> np.ndarray:
    """(K, d) standard deviations of the rows nearest to each centre."""
    _, _, variances = codebook.moments(nearest_centre(centres, codebook.vectors))
    _, _, overall = codebook.moments(np.ones((1, len(codebook.vectors))))
    return floored_widths(variances, overall)
