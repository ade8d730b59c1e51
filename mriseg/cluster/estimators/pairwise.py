"""The density methods and alpha-quasi-equivalence, as scikit-learn estimators.

They take `max_rows`, the most rows whose pairs are compared, and `random_state`, which draws those rows. The density
methods take `n_natural`, the neighbours from which each local radius is found; None gives plain Euclidean distance.
"""

from numbers import Integral, Real

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.cluster import DBSCAN
from sklearn.utils import check_scalar

from mriseg.cluster.density.clustering import REACH, density_peaks, unshared_neighbours
from mriseg.cluster.density.natural import N_NEIGHBOURS, natural_dissimilarity
from mriseg.cluster.density.quasi_equivalence import quasi_equivalence
from mriseg.cluster.estimators.base import PairwiseClustering, Seed

MAX_ROWS = 4000  # a matrix of their pairs takes 128 MB


class NaturalDBSCAN(PairwiseClustering):
    """DBSCAN on the natural-neighbour dissimilarity: a core row has `min_samples` rows within `eps` local radii."""

    def __init__(
        self,
        eps: float = 1.0,
        *,
        min_samples: int = 6,
        n_natural: int | None = N_NEIGHBOURS,
        max_rows: int = MAX_ROWS,
        random_state: Seed = 0,
    ) -> None:
        self.eps = eps
        self.min_samples = min_samples
        self.n_natural = n_natural
        self.max_rows = max_rows
        self.random_state = random_state

    def _cluster(self, rows: np.ndarray) -> np.ndarray:
        return _dbscan(_dissimilarity(rows, self.n_natural), self.eps, self.min_samples)


class NaturalSNN(PairwiseClustering):
    """Shared nearest neighbours on the natural-neighbour dissimilarity.

    Each row lists its sqrt(n) nearest. Two rows are close if each lists the other and at most a share `eps` of their
    lists differs. A core row is close to `min_samples` rows, itself included.
    """

    def __init__(
        self,
        eps: float = 0.5,
        *,
        min_samples: int = 4,
        n_natural: int | None = N_NEIGHBOURS,
        max_rows: int = MAX_ROWS,
        random_state: Seed = 0,
    ) -> None:
        self.eps = eps
        self.min_samples = min_samples
        self.n_natural = n_natural
        self.max_rows = max_rows
        self.random_state = random_state

    def _cluster(self, rows: np.ndarray) -> np.ndarray:
        listed = min(int(np.ceil(np.sqrt(len(rows)))), len(rows) - 1)
        return _dbscan(unshared_neighbours(_dissimilarity(rows, self.n_natural), listed), self.eps, self.min_samples)


class DensityPeaks(PairwiseClustering):
    """Density peaks on the natural-neighbour dissimilarity. A share `reach` of all pairs sets the kernel's width."""

    def __init__(
        self,
        n_clusters: int = 3,
        *,
        reach: float = REACH,
        n_natural: int | None = N_NEIGHBOURS,
        max_rows: int = MAX_ROWS,
        random_state: Seed = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.reach = reach
        self.n_natural = n_natural
        self.max_rows = max_rows
        self.random_state = random_state

    def _cluster(self, rows: np.ndarray) -> np.ndarray:
        check_scalar(self.n_clusters, "n_clusters", Integral, min_val=1, max_val=len(rows))
        check_scalar(self.reach, "reach", Real, min_val=0, max_val=1)
        return density_peaks(_dissimilarity(rows, self.n_natural), self.n_clusters, reach=self.reach)


class QuasiEquivalence(PairwiseClustering):
    """A cut of the alpha-quasi-equivalence hierarchy, which `fit` keeps as `hierarchy_`.

    Parameters
    ----------
    n_clusters : None cuts in the widest gap between levels. Fewer are found if no level has as many.
    min_share : a class with less than this share of the rows is noise, so that outliers do not use up the splits
    """

    def __init__(
        self, n_clusters: int | None = None, *, min_share: float = 0.02, max_rows: int = 1000, random_state: Seed = 0
    ) -> None:
        self.n_clusters = n_clusters
        self.min_share = min_share
        self.max_rows = max_rows
        self.random_state = random_state

    def _cluster(self, rows: np.ndarray) -> np.ndarray:
        if self.n_clusters is not None:
            check_scalar(self.n_clusters, "n_clusters", Integral, min_val=1, max_val=len(rows))
        check_scalar(self.min_share, "min_share", Real, min_val=0, max_val=1)
        self.hierarchy_ = quasi_equivalence(rows)
        return self.hierarchy_.cut(self.n_clusters, min_size=self.min_share * len(rows))


def _dissimilarity(rows: np.ndarray, n_natural: int | None) -> np.ndarray:
    if n_natural is None:
        return cdist(rows, rows)
    return natural_dissimilarity(rows, check_scalar(n_natural, "n_natural", Integral, min_val=1))


def _dbscan(dissimilarity: np.ndarray, eps: float, min_samples: int) -> np.ndarray:
    return DBSCAN(eps, min_samples=min_samples, metric="precomputed").fit_predict(dissimilarity)
