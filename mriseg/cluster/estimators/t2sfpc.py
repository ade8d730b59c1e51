"""T2-SFPC as a scikit-learn estimator."""

from collections.abc import Iterator
from numbers import Integral
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags, check_scalar, gen_batches, get_tags
from sklearn.utils.validation import check_is_fitted, validate_data

from mriseg.cluster.estimators.base import DescribedClustering, Seed, generator_of
from mriseg.cluster.fuzzy.bic import knee
from mriseg.cluster.fuzzy.clauses import Clause, Truths, conjunction
from mriseg.cluster.fuzzy.logic import Logic, truest
from mriseg.cluster.fuzzy.membership import Memberships
from mriseg.cluster.fuzzy.prototypes import MAX_CLUSTERS, bic_curve, find_prototypes, partition
from mriseg.cluster.fuzzy.scaling import fit_scaling
from mriseg.cluster.fuzzy.som import MAX_UNITS, Codebook, fit_codebook
from mriseg.cluster.fuzzy.tuning import tune

SUBSET_ROWS = (50, 4000)  # fewer cannot train a map, and more hardly change it
UNITS_PER_CLUSTER = 6
CHUNK_ROWS = 1 << 14  # rows whose truths stay in the processor's cache


class T2SFPC(DescribedClustering):
    """Clustering by interval type-2 fuzzy predicates learnt from self-organising maps. NaN is a missing value.

    Parameters
    ----------
    n_clusters : None chooses the number by BIC
    max_clusters : the most clusters that BIC considers
    n_subsets : the parts of the random partition, each with its own map; lowered to leave each 50 rows
    logic : the AND that joins the features: "geometric", "product" or "min"
    tuning_steps : likelihood steps that refine the prototypes
    random_state : the seed

    Attributes
    ----------
    labels_ : (n,) the truest cluster of each fitted row
    n_clusters_ : the number of clusters
    memberships_ : the membership functions, in the features' own units
    bic_ : the BIC of 1, 2, ... clusters, or None if `n_clusters` was given
    """

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        max_clusters: int = MAX_CLUSTERS,
        n_subsets: int = 3,
        logic: Logic = "geometric",
        tuning_steps: int = 0,
        random_state: Seed = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.max_clusters = max_clusters
        self.n_subsets = n_subsets
        self.logic = logic
        self.tuning_steps = tuning_steps
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Learn a predicate for each cluster from a sample of `X` (n, d), then label all of `X`."""
        self._check_parameters()
        rows = self._validated(X, reset=True)
        rng = generator_of(self.random_state)
        fewest, most = SUBSET_ROWS
        sample = rows[rng.choice(len(rows), min(len(rows), self.n_subsets * most), replace=False)]
        self._scaling, sample = fit_scaling(sample)

        subsets = partition(sample, self.n_subsets, max(fewest, self.n_clusters or 0))
        codebooks = list(map(self._codebook, subsets))
        self.bic_ = None
        if self.n_clusters is None:
            self.bic_ = bic_curve(codebooks, rng, max_clusters=self.max_clusters)
            self.n_clusters_ = knee(self.bic_)
        else:
            self.n_clusters_ = self.n_clusters

        self._scaled = tune(find_prototypes(codebooks, self.n_clusters_, rng), subsets, steps=self.tuning_steps)
        self.memberships_ = self._scaling.restored(self._scaled)
        self.labels_ = self._label(rows)
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """(n,) the cluster whose predicate is truest of each row."""
        check_is_fitted(self)
        return self._label(self._validated(X, reset=False))

    def predict_truth(self, X: ArrayLike) -> np.ndarray:
        """(n, K, 2) the lower and upper truth of each cluster's predicate for each row."""
        check_is_fitted(self)
        chunks = self._truths(self._validated(X, reset=False), self._scaled)
        return np.concatenate([np.exp([truths.lower, truths.upper]).T for truths in chunks])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _check_parameters(self) -> None:
        if self.n_clusters is not None:
            check_scalar(self.n_clusters, "n_clusters", Integral, min_val=1)
        check_scalar(self.max_clusters, "max_clusters", Integral, min_val=1)
        check_scalar(self.n_subsets, "n_subsets", Integral, min_val=1)
        check_scalar(self.tuning_steps, "tuning_steps", Integral, min_val=0)

    def _validated(self, X: ArrayLike, *, reset: bool) -> np.ndarray:
        finite = "allow-nan" if get_tags(self).input_tags.allow_nan else True
        return validate_data(self, X, reset=reset, dtype=[np.float64, np.float32], ensure_all_finite=finite)

    def _codebook(self, subset: np.ndarray) -> Codebook:
        units_needed = UNITS_PER_CLUSTER * (self.n_clusters or self.max_clusters)
        return fit_codebook(subset, max_units=max(MAX_UNITS, units_needed))

    def _label(self, rows: np.ndarray) -> np.ndarray:
        chunks = self._truths(rows, self._scaled)
        return np.concatenate([truest(truths.scores) for truths in chunks], dtype=np.int64)

    def _truths(self, rows: np.ndarray, memberships: Memberships) -> Iterator[Truths]:
        """The predicates' truths for one chunk of rows after another."""
        # A feature that was constant says nothing about the clusters, but a predicate needs one clause.
        features = np.flatnonzero(self._scaling.varies).tolist() or [0]
        for chunk in gen_batches(len(rows), CHUNK_ROWS):
            columns = [self._scaling.column(rows[chunk], feature) for feature in features]
            clauses = [
                Clause(str(feature), *memberships.log_truth(column, feature))
                for feature, column in zip(features, columns, strict=True)
            ]
            yield conjunction(clauses, self.logic, (~np.isnan(columns)).sum(axis=0, dtype=np.int32))
