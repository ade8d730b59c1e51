"""The ways to find the prototypes, by the names that `--method` takes. All that follows the prototypes is shared.

A finder imports its own modules, so that the default method loads no SciPy.
"""

from dataclasses import astuple, dataclass

import numpy as np

from mriseg.cluster.fuzzy.prototypes import CentreFinder, fcm_centres
from mriseg.cluster.fuzzy.som import Codebook

DEFAULT_METHOD = "t2-sfpc"
EVIDENTIAL_METHOD = "ecm"  # its results also map where the intensities are ambiguous

UNIT_REACH = 0.1  # of the pairs: a map has only a dozen or so units for each tissue
BRIDGE_WEIGHT = 0.5  # of the median unit's voxels: a lighter unit lies between clusters, or outside them
SMALLEST_CLASS = 0.2  # of an equal share of the voxels
ENSEMBLE_SIZE = 8


@dataclass(frozen=True)
class Method:
    """One way from sampled voxels to prototypes.

    Attributes
    ----------
    find_centres : gives exactly K centres (K, d) from a weighted codebook, K and a generator
    wording : completes "learnt by ..." in the methods paragraph
    by_quarter : whether each quarter of the brain has prototypes of its own; if not, the intervals have no width
    on_maps : whether the codebook is a self-organising map's, or a sample of the voxels themselves
    chains : whether mixed voxels would bridge its clusters, and so must be left out when classes are discovered
    """

    find_centres: CentreFinder
    wording: str
    by_quarter: bool = True
    on_maps: bool = True
    chains: bool = False


def centres_of_labels(codebook: Codebook, labels: np.ndarray, count: int) -> np.ndarray:
    """(K, d) the weighted mean of the units that have each label from 0 to `count` - 1."""
    shares = (labels == np.arange(count)[:, None]) * codebook.weights
    return shares @ codebook.vectors / shares.sum(axis=1, keepdims=True)


def _without_bridges(codebook: Codebook, count: int) -> Codebook:
    kept = codebook.weights >= min(BRIDGE_WEIGHT * np.median(codebook.weights), np.sort(codebook.weights)[-count])
    return Codebook(*(part[kept] for part in astuple(codebook)))


def _density_peak_centres(codebook: Codebook, count: int, rng: np.random.Generator) -> np.ndarray:
    from mriseg.cluster.density.clustering import density_peaks
    from mriseg.cluster.density.natural import natural_dissimilarity

    codebook = _without_bridges(codebook, count)
    labels = density_peaks(natural_dissimilarity(codebook.vectors), count, reach=UNIT_REACH, weights=codebook.weights)
    return centres_of_labels(codebook, labels, count)


def _quasi_equivalence_centres(codebook: Codebook, count: int, rng: np.random.Generator) -> np.ndarray:
    from mriseg.cluster.density.quasi_equivalence import quasi_equivalence

    smallest = SMALLEST_CLASS * codebook.weights.sum() / count
    codebook = _without_bridges(codebook, count)
    tree = quasi_equivalence(codebook.vectors)
    while (labels := tree.cut(count, min_size=smallest, weights=codebook.weights)).max() < count - 1:
        smallest /= 2  # this ends, because each unit is a class once `smallest` is below 1
    return centres_of_labels(codebook, labels, count)


def _ecm_centres(codebook: Codebook, count: int, rng: np.random.Generator) -> np.ndarray:
    """Only neighbouring clusters make a pair: the middle of CSF and WM would be taken for GM."""
    from mriseg.cluster.evidential.credal import focal_sets
    from mriseg.cluster.evidential.ecm import EcmCost, evidential_c_means
    from mriseg.cluster.evidential.evclus import partner_distances

    start = fcm_centres(codebook, count, rng)
    sets = focal_sets(count, partner_distances(start, None).argsort(axis=1)[:, :2].tolist())
    cost = EcmCost(alpha=2, delta=float(np.linalg.norm(np.ptp(codebook.vectors, axis=0))) or 1.0)
    return evidential_c_means(codebook.vectors, sets, rng, cost, weights=codebook.weights, start=start).centres


def _ensemble_centres(codebook: Codebook, count: int, rng: np.random.Generator) -> np.ndarray:
    """Without the closure, which would chain the tissues through their mixed voxels."""
    from mriseg.cluster.evidential.credal import focal_sets
    from mriseg.cluster.evidential.ensemble import base_partitions, credal_consensus

    vectors, weights = codebook.vectors, codebook.weights
    counts = rng.integers(count, count + 2, ENSEMBLE_SIZE).clip(max=len(vectors)).tolist()
    bases = base_partitions(vectors, "credal", counts, rng, weights)
    pull = credal_consensus(bases, focal_sets(count), rng, t_norm=None, weights=weights).belief.T ** 2 * weights + 1e-9
    return pull @ vectors / pull.sum(axis=1, keepdims=True)


METHODS = {
    DEFAULT_METHOD: Method(fcm_centres, "fuzzy c-means"),
    "sfpc": Method(fcm_centres, "SFPC, that is, fuzzy c-means", by_quarter=False),
    "t2-dfpc": Method(fcm_centres, "T2-DFPC, that is, fuzzy c-means", on_maps=False),
    "fcm": Method(fcm_centres, "fuzzy c-means", by_quarter=False, on_maps=False),
    EVIDENTIAL_METHOD: Method(_ecm_centres, "evidential c-means"),
    "ensemble": Method(_ensemble_centres, "an ensemble of credal partitions"),
    "density-peaks": Method(_density_peak_centres, "density peaks among approximate natural neighbours", chains=True),
    "quasi-equivalence": Method(_quasi_equivalence_centres, "a cut of the quasi-equivalence hierarchy", chains=True),
}
