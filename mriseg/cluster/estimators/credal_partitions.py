"""ECM and the EVCLUS family as scikit-learn estimators."""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.neighbors import NearestNeighbors
from sklearn.utils import Tags, check_random_state, check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from mriseg.cluster.evidential.credal import CredalPartition, Family, focal_sets
from mriseg.cluster.evidential.ecm import EcmCost, evidential_c_means
from mriseg.cluster.evidential.evclus import evclus, partner_distances
from mriseg.cluster.evidential.links import Links
from mriseg.cluster.evidential.mass_fit import draw_partners

Seed = int | np.random.RandomState | None


class CredalClusterer(ClusterMixin, BaseEstimator):
    """Fitting sets `partition_`, a CredalPartition, and `labels_` (n,), each row's most plausible cluster."""

    n_clusters: int
    random_state: Seed

    def _begin(self, X: ArrayLike) -> tuple[np.ndarray, np.random.Generator]:
        check_scalar(self.n_clusters, "n_clusters", Integral, min_val=1)
        rows = validate_data(self, X, dtype=np.float64, ensure_min_samples=max(self.n_clusters, 2))
        return rows, np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))

    def _finish(self, partition: CredalPartition) -> Self:
        self.partition_, self.labels_ = partition, partition.labels
        return self


class ECM(CredalClusterer):
    """Evidential c-means. It also sets `cluster_centers_` (K, d) and `cost_`.

    Parameters
    ----------
    family : "singletons", "simple", "pairs", "full", or a list of the sets of clusters that may hold mass
    alpha : the penalty on large sets
    beta : the fuzziness, above 1
    delta : the distance, in the data's units, beyond which a row is an outlier
    """

    def __init__(
        self,
        n_clusters: int = 3,
        *,
        family: Family | Sequence[Sequence[int]] = "full",
        alpha: float = 1.0,
        beta: float = 2.0,
        delta: float = 10.0,
        random_state: Seed = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.family = family
        self.alpha = alpha
        self.beta = beta
        self.delta = delta
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        rows, rng = self._begin(X)
        self._cost = EcmCost(self.alpha, self.beta, self.delta)
        found = evidential_c_means(rows, focal_sets(self.n_clusters, self.family), rng, self._cost)
        self.cluster_centers_, self.cost_ = found.centres, found.costs[-1]
        return self._finish(found.partition)

    def predict_partition(self, X: ArrayLike) -> CredalPartition:
        """The masses of new rows."""
        check_is_fitted(self)
        rows, sets = validate_data(self, X, dtype=np.float64, reset=False), self.partition_.sets
        return CredalPartition(self._cost.masses(self._cost.charges(rows, self.cluster_centers_, sets)).T, sets)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """(n,) each row's most plausible cluster."""
        return self.predict_partition(X).labels


class EVCLUS(CredalClusterer):
    """EVCLUS; with `n_partners`, k-EVCLUS; and with links given to `fit`, k-CEVCLUS. It also sets `cost_`.

    Parameters
    ----------
    n_partners : the random others that each row is compared with, which keeps time and memory linear; None is all
    family : as for ECM
    scale : the dissimilarity at which two rows should be in conflict; by default the 0.9 quantile
    metric : "euclidean", or "precomputed" for a square matrix of dissimilarities
    link_weight : the links' say against the dissimilarities
    n_expansions : the links added between the neighbours of each link's ends
    n_init : random starts
    """

    def __init__(
        self,
        n_clusters: int = 3,
        *,
        n_partners: int | None = 100,
        family: Family | Sequence[Sequence[int]] = "simple",
        scale: float | None = None,
        metric: Literal["euclidean", "precomputed"] = "euclidean",
        link_weight: float = 0.5,
        n_expansions: int = 0,
        n_init: int = 3,
        random_state: Seed = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.n_partners = n_partners
        self.family = family
        self.scale = scale
        self.metric = metric
        self.link_weight = link_weight
        self.n_expansions = n_expansions
        self.n_init = n_init
        self.random_state = random_state

    def fit(
        self, X: ArrayLike, y: None = None, must_link: ArrayLike | None = None, cannot_link: ArrayLike | None = None
    ) -> Self:
        """Cluster `X`. The links are lists of pairs of row numbers."""
        self._check_parameters()
        rows, rng = self._begin(X)
        partners = draw_partners(len(rows), self.n_partners, rng)
        if self.metric == "euclidean":
            distances = partner_distances(rows, partners)
        elif rows.shape[0] != rows.shape[1] or rows.min() < 0:
            raise ValueError("precomputed dissimilarities must be a square matrix without negative values")
        else:
            rows = (rows + rows.T) / 2
            distances = rows if partners is None else np.take_along_axis(rows, partners, axis=1)
        links = Links.of(must_link, cannot_link, len(rows))
        if self.n_expansions and len(links.pairs):
            index = NearestNeighbors(n_neighbors=min(self.n_expansions + 1, len(rows)), metric=self.metric).fit(rows)
            links = links.expanded(lambda objects: index.kneighbors(rows[objects]))
        found = evclus(
            distances,
            focal_sets(self.n_clusters, self.family),
            rng,
            partners=partners,
            scale=self.scale,
            links=links,
            link_weight=self.link_weight,
            n_starts=self.n_init,
        )
        self.cost_ = found.costs[-1]
        return self._finish(found.partition)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.metric == "precomputed"
        return tags

    def _check_parameters(self) -> None:
        if self.metric not in ("euclidean", "precomputed"):
            raise ValueError(f"metric must be euclidean or precomputed, got {self.metric!r}")
        if self.n_partners is not None:
            check_scalar(self.n_partners, "n_partners", Integral, min_val=1)
        if self.scale is not None:
            check_scalar(self.scale, "scale", Real, min_val=0, include_boundaries="neither")
        check_scalar(self.link_weight, "link_weight", Real, min_val=0)
        check_scalar(self.n_expansions, "n_expansions", Integral, min_val=0)
        check_scalar(self.n_init, "n_init", Integral, min_val=1)
