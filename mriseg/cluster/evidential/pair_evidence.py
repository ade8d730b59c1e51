"""Partitions as evidence about pairs of objects, which does not depend on how their clusters are numbered."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from mriseg.cluster.density.closure import TNorm, transitive_closure
from mriseg.cluster.evidential.credal import CredalPartition, disjoint

Rule = Literal["average", "dempster", "conjunctive"]


@dataclass(frozen=True, eq=False)
class PairEvidence:
    """(n, n) the belief that two objects are in the `same` cluster, and that they are in `different` ones."""

    same: np.ndarray
    different: np.ndarray

    @classmethod
    def of(cls, partition: CredalPartition) -> "PairEvidence":
        """What a hard, fuzzy or credal partition says, given that neither object is an outlier."""
        masses = partition.masses[:, 1:] / np.maximum(partition.masses[:, 1:].sum(axis=1, keepdims=True), 1e-300)
        belief = masses[:, : partition.sets.shape[1]]
        return cls(belief @ belief.T, masses @ disjoint(partition.sets[1:]) @ masses.T)

    def closed(self, t_norm: TNorm) -> "PairEvidence":
        """Made transitive as an intuitionistic fuzzy relation: `same` by max-T, and `different` by its dual."""
        return PairEvidence(transitive_closure(self.same, t_norm), 1 - transitive_closure(1 - self.different, t_norm))


def combine(
    partitions: Sequence[CredalPartition],
    rule: Rule = "average",
    reliability: np.ndarray | float = 1.0,
    apart_reliability: np.ndarray | float | None = None,
) -> PairEvidence:
    """Discount each partition's evidence and pool it.

    Parameters
    ----------
    reliability : from 0 to 1, for all partitions or for each: how far "same" is believed
    apart_reliability : the same for "different", which is weak evidence from partitions that over-split.
        0 keeps only the support; None takes `reliability`.
    """
    if rule not in get_args(Rule):
        raise ValueError(f"rule must be one of {', '.join(get_args(Rule))}, got {rule!r}")
    trusts = [reliability, reliability if apart_reliability is None else apart_reliability]
    together, apart = discounts = np.array([np.broadcast_to(trust, len(partitions)) for trust in trusts])
    if not (discounts.size and discounts.min() >= 0 and discounts.max() <= 1):
        raise ValueError("combining needs at least one partition, and reliabilities from 0 to 1")
    totals = np.zeros((3, len(partitions[0].masses), len(partitions[0].masses)))
    for partition, trust, apart_trust in zip(partitions, together, apart, strict=True):
        evidence = PairEvidence.of(partition)
        same, different = trust * evidence.same, apart_trust * evidence.different
        if rule == "average":
            totals[:2] += same / len(partitions), different / len(partitions)
        else:  # conjunction multiplies the commonalities of "same", "different" and "unknown"
            totals += np.log(np.maximum([1 - different, 1 - same, 1 - same - different], 1e-300))
    if rule != "average":
        totals = np.exp(totals - (totals.max(axis=0) if rule == "dempster" else 0))
        totals[:2] -= totals[2]
        if rule == "dempster":
            totals /= totals.sum(axis=0)
    same, different = totals[:2].clip(0, 1)
    np.fill_diagonal(same, 1)
    np.fill_diagonal(different, 0)
    return PairEvidence(same, different)
