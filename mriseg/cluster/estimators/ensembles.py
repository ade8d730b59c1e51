"""The evidential ensembles as scikit-learn estimators. Time and memory are quadratic, so they suit a few thousand rows.

Each makes `n_partitions` base partitions. `rule`, `reliability` and `apart_reliability` are those of
`pair_evidence.combine`, and the other options are those of the functions in `ensemble`.
"""

from numbers import Integral
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_scalar

from mriseg.cluster.density.closure import TNorm
from mriseg.cluster.estimators.credal_partitions import CredalClusterer, Seed
from mriseg.cluster.evidential.credal import CredalPartition, Family, focal_sets
from mriseg.cluster.evidential.ensemble import Kind, base_partitions, credal_consensus, fuzzy_consensus, hard_consensus
from mriseg.cluster.evidential.pair_evidence import Rule, combine


class _Ensemble(CredalClusterer):
    n_partitions: int

    def _bases(self, X: ArrayLike, kind: Kind) -> tuple[list[CredalPartition], np.random.Generator]:
        """Hard and credal bases over-split, to about sqrt(n) clusters, for a linkage or a closure to join again."""
        check_scalar(self.n_partitions, "n_partitions", Integral, min_val=1)
        rows, rng = self._begin(X)
        root = round(len(rows) ** 0.5)
        fewest, most = (self.n_clusters, 2 * self.n_clusters) if kind == "fuzzy" else (root // 2, 2 * root)
        counts = rng.integers(fewest, most + 1, self.n_partitions).clip(self.n_clusters, len(rows))
        return base_partitions(rows, kind, counts.tolist(), rng), rng


class HardEnsemble(_Ensemble):
    """The consensus of k-means partitions."""

    def __init__(
        self,
        n_clusters: int = 3,
        *,
        n_partitions: int = 40,
        rule: Rule = "average",
        reliability: float = 0.9,
        apart_reliability: float | None = None,
        matrix: Literal["belief", "plausibility"] = "belief",
        t_norm: TNorm | None = None,
        linkage: Literal["single", "average"] = "average",
        random_state: Seed = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.n_partitions = n_partitions
        self.rule = rule
        self.reliability = reliability
        self.apart_reliability = apart_reliability
        self.matrix = matrix
        self.t_norm = t_norm
        self.linkage = linkage
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        evidence = combine(self._bases(X, "hard")[0], self.rule, self.reliability, self.apart_reliability)
        labels = hard_consensus(evidence, self.n_clusters, matrix=self.matrix, t_norm=self.t_norm, linkage=self.linkage)
        return self._finish(CredalPartition.from_labels(labels))


class FuzzyEnsemble(_Ensemble):
    """The consensus of fuzzy c-means partitions. The degrees of membership are `partition_.belief`."""

    def __init__(
        self,
        n_clusters: int = 3,
        *,
        n_partitions: int = 15,
        rule: Rule = "average",
        reliability: float = 0.9,
        apart_reliability: float | None = None,
        ending: Literal["fit", "fcm"] = "fit",
        random_state: Seed = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.n_partitions = n_partitions
        self.rule = rule
        self.reliability = reliability
        self.apart_reliability = apart_reliability
        self.ending = ending
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        bases, rng = self._bases(X, "fuzzy")
        evidence = combine(bases, self.rule, self.reliability, self.apart_reliability)
        return self._finish(fuzzy_consensus(evidence, self.n_clusters, rng, ending=self.ending))


class CredalEnsemble(_Ensemble):
    """The consensus of ECM partitions. `t_norm=None` leaves out the closure."""

    def __init__(
        self,
        n_clusters: int = 3,
        *,
        n_partitions: int = 15,
        family: Family = "simple",
        rule: Rule = "average",
        t_norm: TNorm | None = "min",
        random_state: Seed = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.n_partitions = n_partitions
        self.family = family
        self.rule = rule
        self.t_norm = t_norm
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        bases, rng = self._bases(X, "credal")
        sets = focal_sets(self.n_clusters, self.family)
        return self._finish(credal_consensus(bases, sets, rng, rule=self.rule, t_norm=self.t_norm))
