"""The three evidential ensembles: from many hard, fuzzy or credal partitions to one. All are quadratic in objects."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from mriseg.cluster.density.closure import Hierarchy, TNorm, transitive_closure
from mriseg.cluster.evidential.credal import CredalPartition, disjoint, focal_sets, same_singleton
from mriseg.cluster.evidential.ecm import EcmCost, evidential_c_means
from mriseg.cluster.evidential.mass_fit import descend, stress
from mriseg.cluster.evidential.pair_evidence import PairEvidence, Rule, combine
from mriseg.cluster.fuzzy.fcm import fuzzy_c_means, nearest_centre, squared_distances

Kind = Literal["hard", "fuzzy", "credal"]

BASE_STEPS = 10  # base partitions need to differ more than they need to converge
BASE_FUZZINESS = 1.5  # at 2, a dozen clusters share every object and no pair looks alike
FIT_STEPS = 300


def base_partitions(
    points: np.ndarray,
    kind: Kind,
    counts: Sequence[int],
    rng: np.random.Generator,
    weights: np.ndarray | None = None,
) -> list[CredalPartition]:
    """For each of `counts`, a partition into so many clusters from a random start: by k-means, FCM or ECM."""
    weights = np.ones(len(points)) if weights is None else weights
    span = float(np.linalg.norm(np.ptp(points, axis=0))) or 1.0

    def partition(count: int) -> CredalPartition:
        centres = points[rng.choice(len(points), count, replace=False, p=weights / weights.sum())]
        if kind == "hard":
            for _ in range(BASE_STEPS):
                pull = nearest_centre(centres, points) * weights + 1e-12
                centres = pull @ points / pull.sum(axis=1, keepdims=True)
            return CredalPartition.from_labels(squared_distances(centres, points).argmin(axis=0))
        # On single clusters, and with "none" out of reach, ECM is fuzzy c-means.
        sets = focal_sets(count, "simple" if kind == "credal" else "singletons")
        cost = EcmCost(2, BASE_FUZZINESS, span if kind == "credal" else np.inf)
        found = evidential_c_means(points, sets, rng, cost, weights=weights, start=centres, max_iterations=BASE_STEPS)
        return found.partition

    return [partition(count) for count in counts]


def hard_consensus(
    evidence: PairEvidence,
    n_clusters: int | None,
    *,
    matrix: Literal["belief", "plausibility"] = "belief",
    t_norm: TNorm | None = None,
    linkage: Literal["single", "average"] = "average",
) -> np.ndarray:
    """(n,) labels from the co-association `matrix`, closed under `t_norm` if that is given.

    Single linkage is the cut of the max-min closure. `n_clusters=None` cuts at the widest gap between levels.
    """
    if matrix not in ("belief", "plausibility") or linkage not in ("single", "average"):
        raise ValueError(f"matrix must be belief or plausibility, and linkage single or average: {matrix}, {linkage}")
    relation = evidence.same if matrix == "belief" else 1 - evidence.different
    if t_norm is not None:
        relation = transitive_closure(relation, t_norm)
    if linkage == "single":
        return Hierarchy.of(relation).cut(n_clusters)
    from scipy.cluster.hierarchy import average

    merges = average(1 - relation[np.triu_indices(len(relation), 1)])
    return Hierarchy(merges[:, :2].astype(int), 1 - merges[:, 2]).cut(n_clusters)


def fuzzy_consensus(
    evidence: PairEvidence,
    n_clusters: int,
    rng: np.random.Generator,
    *,
    ending: Literal["fit", "fcm"] = "fit",
    weights: np.ndarray | None = None,
) -> CredalPartition:
    """A fuzzy partition: by FCM on the rows of the co-association matrix, or fitted to it by the credal Rand index."""
    if ending not in ("fit", "fcm"):
        raise ValueError(f"ending must be fit or fcm, got {ending!r}")
    weights = np.ones(len(evidence.same)) if weights is None else weights
    # Ignorance is shared equally, unless there is only support: then no pair would ever look apart.
    target = (evidence.same + 1 - evidence.different) / 2 if evidence.different.any() else evidence.same
    degrees = _row_clusters(target, n_clusters, rng, weights)
    if ending == "fit":
        degrees, _ = descend(stress([(np.eye(n_clusters), target)], None, weights), degrees, weights, FIT_STEPS)
    return CredalPartition.from_degrees(degrees)


def credal_consensus(
    partitions: Sequence[CredalPartition],
    sets: np.ndarray,
    rng: np.random.Generator,
    *,
    rule: Rule = "average",
    t_norm: TNorm | None = "min",
    weights: np.ndarray | None = None,
) -> CredalPartition:
    """The credal partition on `sets` (f, K) whose pairs are nearest, by Jousselme's distance, to the pooled ones.

    Each object keeps the mean of the masses that `partitions` gave to the empty set.
    """
    evidence = combine(partitions, rule)
    if t_norm is not None:
        evidence = evidence.closed(t_norm)
    weights = np.ones(len(evidence.same)) if weights is None else weights
    terms = [(same_singleton(sets[1:]), evidence.same), (disjoint(sets[1:]), evidence.different)]
    start = np.zeros((len(weights), len(sets) - 1))
    start[:, : sets.shape[1]] = _row_clusters(evidence.same, sets.shape[1], rng, weights)
    masses, _ = descend(stress(terms, None, weights), start, weights, FIT_STEPS)
    empty = np.mean([partition.masses[:, :1] for partition in partitions], axis=0)
    return CredalPartition(np.hstack([empty, masses * (1 - empty)]), sets)


def _row_clusters(relation: np.ndarray, n_clusters: int, rng: np.random.Generator, weights: np.ndarray) -> np.ndarray:
    """(n, K) FCM's degrees for the rows of `relation`, on their leading components: on all n, FCM goes flat."""
    roots = np.sqrt(weights)
    values, vectors = np.linalg.eigh(roots[:, None] * relation * roots)
    rows = vectors[:, -n_clusters:] * values[-n_clusters:] / roots[:, None]
    return fuzzy_c_means(rows, n_clusters, rng, weights=weights).degrees.T
