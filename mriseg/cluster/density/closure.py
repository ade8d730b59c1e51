"""Transitive closures of a symmetric fuzzy relation, and the nested partitions that the max-min closure holds."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

TNorm = Literal["min", "product", "lukasiewicz"]


@dataclass(frozen=True)
class Hierarchy:
    """The merges that join n objects into one, from the closest pair down.

    Attributes
    ----------
    children : (n - 1, 2) the nodes that each merge joins. Objects are nodes 0 to n - 1, and merge i makes node n + i.
    levels : (n - 1,) the degree of the relation at which each merge happens, never rising
    """

    children: np.ndarray
    levels: np.ndarray

    @classmethod
    def of(cls, relation: np.ndarray) -> "Hierarchy":
        """From a symmetric (n, n) relation. The max-min closure is the weakest edge of a spanning tree's path."""
        from scipy.cluster.hierarchy import linkage

        if len(relation) == 1:
            return cls(np.empty((0, 2), dtype=int), np.empty(0))
        # Single linkage builds that tree. Negating the degrees keeps them exact, which 1 - degree would not.
        merges = linkage(-relation[np.triu_indices(len(relation), 1)], "single")
        return cls(merges[:, :2].astype(int), -merges[:, 2])

    def closure(self) -> np.ndarray:
        """(n, n) the least max-min transitive relation that holds the original."""
        n = len(self.levels) + 1
        closed, members = np.eye(n), {node: [node] for node in range(n)}
        for merge, (children, level) in enumerate(zip(self.children, self.levels, strict=True)):
            first, second = map(members.pop, children)
            closed[np.ix_(first, second)] = closed[np.ix_(second, first)] = level
            members[n + merge] = first + second
        return closed

    def cut_at(self, alpha: float) -> np.ndarray:
        """(n,) classes of the objects that the closure relates to at least `alpha`, numbered from 0."""
        return self._after(int((self.levels >= alpha).sum()))

    def cut(
        self, n_clusters: int | None = None, *, min_size: float = 0, weights: np.ndarray | None = None
    ) -> np.ndarray:
        """(n,) labels at the lowest level that leaves `n_clusters` classes, or in the widest gap between levels.

        Classes whose members' `weights` (1 each by default) sum to less than `min_size` are not counted and get -1.
        Where no level leaves `n_clusters`, the cut leaves as many as any level does.
        """
        n = len(self.levels) + 1
        weights = np.ones(n) if weights is None else weights
        sizes = np.concatenate([weights, np.zeros(n - 1)])
        for merge, children in enumerate(self.children):
            sizes[n + merge] = sizes[children].sum()
        large = sizes >= min(min_size, sizes[-1])
        # counts[m] is the number of large classes after m merges.
        counts = large[:n].sum() + np.cumsum(np.r_[0, large[n:] - large[self.children].sum(axis=1)])
        if n_clusters is None:
            gaps = -np.diff(self.levels, prepend=1.0, append=0.0) * (counts > 1)
            n_clusters = max(1, counts[gaps.argmax()]) if gaps.any() else 1
        n_merges = np.flatnonzero(counts == min(n_clusters, counts.max()))[-1]
        labels = self._after(n_merges)
        counted = np.bincount(labels, weights) >= min_size if n_merges < n - 1 else np.array([True])
        return np.where(counted, counted.cumsum() - 1, -1)[labels]

    def _after(self, n_merges: int) -> np.ndarray:
        """Classes are numbered in the order of their first members."""
        n = len(self.levels) + 1
        root = np.arange(n + n_merges)
        for merge in reversed(range(n_merges)):
            root[self.children[merge]] = root[n + merge]
        _, firsts, labels = np.unique(root[:n], return_index=True, return_inverse=True)
        return firsts.argsort().argsort()[labels]


def transitive_closure(relation: np.ndarray, t_norm: TNorm = "min") -> np.ndarray:
    """(n, n) the least reflexive max-T transitive relation that holds a symmetric `relation` of degrees in [0, 1].

    "min" takes time in proportion to n ** 2. The others are shortest paths, and take n ** 3.
    """
    if t_norm == "min":
        return Hierarchy.of(relation).closure()
    if t_norm == "product":
        with np.errstate(divide="ignore"):
            return np.exp(-_shortest_paths(-np.log(relation)))
    if t_norm == "lukasiewicz":
        return 1 - _shortest_paths(1 - relation)
    raise ValueError(f"t_norm must be 'min', 'product' or 'lukasiewicz', got {t_norm!r}")


def _shortest_paths(lengths: np.ndarray) -> np.ndarray:
    from scipy.sparse.csgraph import csgraph_from_dense, floyd_warshall

    # Given a dense matrix, SciPy would read a length of 0 as no edge.
    return floyd_warshall(csgraph_from_dense(lengths.clip(0), null_value=np.inf), directed=False)
