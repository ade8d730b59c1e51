"""What the scikit-learn estimators share: seeding, sentences, and labelling rows that they were not fitted on."""

from abc import abstractmethod
from collections.abc import Sequence
from numbers import Integral
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import KDTree
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import check_random_state, check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from mriseg.cluster.fuzzy.membership import Memberships, floored_widths
from mriseg.cluster.fuzzy.som import Codebook
from mriseg.cluster.fuzzy.wording import DEFAULT_VOCABULARY, Vocabulary, describe_clusters

Seed = int | np.random.RandomState | None


def generator_of(random_state: Seed) -> np.random.Generator:
    return np.random.default_rng(check_random_state(random_state).randint(2**31 - 1))


def memberships_of(codebook: Codebook, shares: np.ndarray) -> Memberships:
    """A Gaussian for each cluster and feature, where the clusters hold `shares` (K, u) of each unit."""
    _, means, variances = codebook.moments(shares)
    _, _, overall = codebook.moments(shares.sum(axis=0, keepdims=True))
    return Memberships(means[None], floored_widths(variances, overall)[None], np.zeros(means.shape, np.int8))


class DescribedClustering(ClusterMixin, BaseEstimator):
    """An estimator whose `fit` leaves `memberships_`, and which can therefore put its clusters into words."""

    memberships_: Memberships

    def describe(
        self, feature_names: Sequence[str] | None = None, vocabulary: Vocabulary = DEFAULT_VOCABULARY
    ) -> list[str]:
        """A sentence for each cluster. The names default to the fitted data frame's columns, or to x0, x1, ..."""
        check_is_fitted(self)
        if feature_names is None:
            feature_names = getattr(self, "feature_names_in_", [f"x{index}" for index in range(self.n_features_in_)])
        if len(feature_names) != self.n_features_in_:
            raise ValueError(f"feature_names must have {self.n_features_in_} names, got {len(feature_names)}")
        if not self.memberships_.centres.size:  # every row is noise
            return []
        return describe_clusters(self.memberships_, feature_names, vocabulary)


class PairwiseClustering(DescribedClustering):
    """Clusters at most `max_rows` rows by comparing every pair. Any other row takes its nearest one's label."""

    max_rows: int
    random_state: Seed

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Cluster `X` (n, d). A row that belongs to no cluster is labelled -1."""
        rows = validate_data(self, X, dtype=np.float64, ensure_min_samples=2)
        check_scalar(self.max_rows, "max_rows", Integral, min_val=2)
        chosen = np.sort(generator_of(self.random_state).permutation(len(rows))[: self.max_rows])
        self._rows = rows[chosen]
        self._labels = self._cluster(self._rows).astype(np.int64)
        self.n_clusters_ = int(self._labels.max()) + 1
        shares = self._labels == np.arange(self.n_clusters_)[:, None]
        self.memberships_ = memberships_of(Codebook.of_rows(self._rows), shares)
        self.labels_ = self._nearest_labels(rows)
        self.labels_[chosen] = self._labels
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """(n,) the label of the nearest row that was clustered."""
        check_is_fitted(self)
        return self._nearest_labels(validate_data(self, X, dtype=np.float64, reset=False))

    def _nearest_labels(self, rows: np.ndarray) -> np.ndarray:
        return self._labels[KDTree(self._rows).query(rows)[1]]

    @abstractmethod
    def _cluster(self, rows: np.ndarray) -> np.ndarray:
        """(n,) labels from 0, or -1."""
