"""The two methods that T2-SFPC grew from, as scikit-learn estimators. Each leaves out one of its parts."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from sklearn.utils import Tags

from mriseg.cluster.estimators.base import Seed
from mriseg.cluster.estimators.t2sfpc import T2SFPC
from mriseg.cluster.fuzzy.clauses import Truths
from mriseg.cluster.fuzzy.logic import Logic
from mriseg.cluster.fuzzy.membership import Memberships
from mriseg.cluster.fuzzy.prototypes import MAX_CLUSTERS
from mriseg.cluster.fuzzy.som import Codebook


class SFPC(T2SFPC):
    """Type-1 predicates from one self-organising map, so both bounds of a truth are equal.

    The parameters are T2SFPC's. With `n_subsets` above 1, each subset's map gives predicates of its own, and a
    cluster is as true as the truest of them.
    """

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        max_clusters: int = MAX_CLUSTERS,
        n_subsets: int = 1,
        logic: Logic = "geometric",
        tuning_steps: int = 0,
        random_state: Seed = 0,
    ) -> None:
        super().__init__(
            n_clusters,
            max_clusters=max_clusters,
            n_subsets=n_subsets,
            logic=logic,
            tuning_steps=tuning_steps,
            random_state=random_state,
        )

    def _truths(self, rows: np.ndarray, memberships: Memberships) -> Iterator[Truths]:
        pairs = zip(memberships.centres[:, None], memberships.widths[:, None], strict=True)
        of_one_map = super()._truths
        maps = [of_one_map(rows, replace(memberships, centres=centres, widths=widths)) for centres, widths in pairs]
        for chunk in zip(*maps, strict=True):
            truest = np.max([truths.upper for truths in chunk], axis=0)
            yield Truths((), truest, truest)


class T2DFPC(T2SFPC):
    """Interval type-2 predicates from fuzzy c-means on each subset's rows, with no map.

    The parameters are T2SFPC's. It is the map that copes with missing values, so NaN is refused.
    """

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = False
        return tags

    def _codebook(self, subset: np.ndarray) -> Codebook:
        # Scaling marked the wild values as missing. At the median they pull no prototype outward.
        return Codebook.of_rows(np.where(np.isnan(subset), np.nanmedian(subset, axis=0), subset))
