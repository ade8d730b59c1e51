"""Fuzzy c-means as a scikit-learn estimator."""

from collections.abc import Iterator
from numbers import Integral
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_array, check_consistent_length, check_scalar, gen_batches
from sklearn.utils.validation import check_is_fitted, validate_data

from mriseg.cluster.estimators.base import DescribedClustering, Seed, generator_of, memberships_of
from mriseg.cluster.estimators.t2sfpc import CHUNK_ROWS
from mriseg.cluster.fuzzy.fcm import (
    fuzzy_c_means,
    fuzzy_degrees,
    nearest_centre,
    partition_coefficient,
    partition_entropy,
    squared_distances,
    xie_beni,
)
from mriseg.cluster.fuzzy.logic import truest
from mriseg.cluster.fuzzy.som import Codebook

SEEDING_ROWS = 4000  # enough to choose among the starts, so that only the best runs on the whole sample


class FuzzyCMeans(DescribedClustering):
    """Fuzzy c-means from the best of four k-means++ starts. Distances are Euclidean, so scale the features alike.

    Parameters
    ----------
    n_clusters : the number of clusters
    fuzziness : above 1; near 1 this is k-means
    max_rows : more rows than this are sampled, in proportion to their weights; None uses them all
    random_state : the seed

    Attributes
    ----------
    labels_ : (n,) the nearest centre of each fitted row
    cluster_centers_ : (K, d) rising along the first feature
    partition_coefficient_, partition_entropy_, xie_beni_ : validity indices, on the sample
    """

    def __init__(
        self, n_clusters: int = 3, *, fuzziness: float = 2.0, max_rows: int | None = 50_000, random_state: Seed = 0
    ) -> None:
        self.n_clusters = n_clusters
        self.fuzziness = fuzziness
        self.max_rows = max_rows
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Find the centres of `X` (n, d), where a row of weight 2 counts as two rows, then label all of `X`."""
        check_scalar(self.n_clusters, "n_clusters", Integral, min_val=1)
        if self.max_rows is not None:
            check_scalar(self.max_rows, "max_rows", Integral, min_val=self.n_clusters)
        rows = validate_data(self, X, dtype=np.float64, ensure_min_samples=self.n_clusters)
        rng = generator_of(self.random_state)
        points, weights = _sample(rows, _checked_weights(sample_weight, rows), self.max_rows or len(rows), rng)
        if len(points) < self.n_clusters:  # the spare centres then coincide
            points, weights = points.repeat(self.n_clusters, axis=0), weights.repeat(self.n_clusters)

        few, their_weights = _sample(points, weights, max(SEEDING_ROWS, 100 * self.n_clusters), rng)
        few, their_weights = (few, their_weights) if len(few) >= self.n_clusters else (points, weights)
        start = fuzzy_c_means(few, self.n_clusters, rng, weights=their_weights, fuzziness=self.fuzziness).centres
        start = start[np.argsort(start[:, 0], kind="stable")]
        found = fuzzy_c_means(points, self.n_clusters, rng, weights=weights, fuzziness=self.fuzziness, start=start)

        self.cluster_centers_ = found.centres
        self.partition_coefficient_ = partition_coefficient(found, weights)
        self.partition_entropy_ = partition_entropy(found, weights)
        self.xie_beni_ = xie_beni(found, weights)
        self.memberships_ = memberships_of(Codebook.of_rows(points), nearest_centre(found.centres, points) * weights)
        self.labels_ = self._label(rows)
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """(n,) the nearest centre."""
        return self._label(self._validated(X))

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """(n, K) degrees of membership, which sum to 1."""
        return np.concatenate([fuzzy_degrees(chunk, self.fuzziness).T for chunk in self._distances(self._validated(X))])

    def _validated(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        return validate_data(self, X, dtype=np.float64, reset=False)

    def _label(self, rows: np.ndarray) -> np.ndarray:
        return np.concatenate([truest(-chunk) for chunk in self._distances(rows)], dtype=np.int64)

    def _distances(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        return (squared_distances(self.cluster_centers_, rows[chunk]) for chunk in gen_batches(len(rows), CHUNK_ROWS))


def _checked_weights(given: ArrayLike | None, rows: np.ndarray) -> np.ndarray:
    if given is None:
        return np.ones(len(rows))
    weights = check_array(
        given, ensure_2d=False, dtype=np.float64, ensure_non_negative=True, input_name="sample_weight"
    )
    check_consistent_length(rows, weights)
    if weights.ndim != 1 or not weights.any():
        raise ValueError("sample_weight must have one weight for each row, and they must not all be zero")
    return weights


def _sample(
    rows: np.ndarray, weights: np.ndarray, most: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """At most `most` distinct rows and their weights. Sorted, they give one result however the rows were listed."""
    if len(rows) > most:
        drawn = np.searchsorted(weights.cumsum(), (np.arange(most) + rng.random(most)) * weights.sum() / most)
        rows, weights = rows[drawn], np.ones(most)
    points, places = np.unique(rows[weights > 0], axis=0, return_inverse=True)
    return points, np.bincount(places.ravel(), weights[weights > 0])
