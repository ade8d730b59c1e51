"""Credal partitions: each object spreads a mass of 1 over sets of clusters, and the empty set stands for "none"."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Literal, get_args

import numpy as np

Family = Literal["singletons", "simple", "pairs", "full"]

MOST_FOR_FULL = 10  # clusters; each one more doubles the sets


def focal_sets(n_clusters: int, family: Family | Sequence[Sequence[int]] = "simple") -> np.ndarray:
    """(f, K) flags: the empty set, each cluster alone, and then the family's larger sets.

    "singletons" has none, "simple" the whole set, "pairs" every pair and the whole set, and "full" all of them.
    A list of sets of cluster numbers gives just those.
    """
    clusters = range(n_clusters)
    if isinstance(family, str):
        if family not in get_args(Family):
            raise ValueError(f"family must be one of {', '.join(get_args(Family))} or a list of sets, got {family!r}")
        if family == "full" and n_clusters > MOST_FOR_FULL:
            raise ValueError(f'the full family suits at most {MOST_FOR_FULL} clusters; use "pairs" or "simple"')
        sizes = {"singletons": [], "simple": [n_clusters], "pairs": [2, n_clusters], "full": range(2, n_clusters + 1)}
        family = [members for size in sizes[family] for members in combinations(clusters, size)]
    if not all(set(members) <= set(clusters) for members in family):
        raise ValueError(f"focal sets must hold cluster numbers from 0 to {n_clusters - 1}")
    distinct = dict.fromkeys(map(frozenset, [(), *combinations(clusters, 1), *family]))
    return np.array([[cluster in members for cluster in clusters] for members in distinct])


def disjoint(sets: np.ndarray) -> np.ndarray:
    """(f, f) 1 where two of `sets` (f, K) share no cluster. As a bilinear form it gives two objects' conflict."""
    return (~(sets @ sets.T)).astype(float)


def same_singleton(sets: np.ndarray) -> np.ndarray:
    """(f, f) the bilinear form of the belief that two objects are in the same cluster."""
    return np.diag(sets.sum(axis=1) == 1).astype(float)


def neither_empty(sets: np.ndarray) -> np.ndarray:
    """(f, f) 1 where both sets hold a cluster."""
    return np.outer(sets.any(axis=1), sets.any(axis=1)).astype(float)


@dataclass(frozen=True, eq=False)
class CredalPartition:
    """`masses` (n, f), whose rows sum to 1, on `sets` (f, K) as `focal_sets` orders them."""

    masses: np.ndarray
    sets: np.ndarray

    @classmethod
    def from_degrees(cls, degrees: np.ndarray) -> "CredalPartition":
        """The fuzzy partition with these `degrees` (n, K) of membership."""
        return cls(np.column_stack([np.zeros(len(degrees)), degrees]), focal_sets(degrees.shape[1], "singletons"))

    @classmethod
    def from_labels(cls, labels: np.ndarray) -> "CredalPartition":
        """The hard partition with these `labels` (n,), of any type."""
        names, clusters = np.unique(labels, return_inverse=True)
        return cls.from_degrees(np.eye(len(names))[clusters])

    @property
    def belief(self) -> np.ndarray:
        """(n, K) the mass on each cluster alone."""
        return self.masses[:, 1 : self.sets.shape[1] + 1]

    @property
    def plausibility(self) -> np.ndarray:
        """(n, K) the mass on all sets that hold each cluster."""
        return self.masses @ self.sets

    @property
    def labels(self) -> np.ndarray:
        """(n,) the most plausible cluster."""
        return self.plausibility.argmax(axis=1)

    @property
    def upper_approximation(self) -> np.ndarray:
        """(n, K) flags: the set of greatest mass."""
        return self.sets[self.masses.argmax(axis=1)]

    @property
    def lower_approximation(self) -> np.ndarray:
        """(n, K) flags: the set of greatest mass, if that is one cluster."""
        upper = self.upper_approximation
        return upper & (upper.sum(axis=1, keepdims=True) == 1)

    @property
    def outliers(self) -> np.ndarray:
        """(n,) flags: the empty set has the greatest mass."""
        return self.masses.argmax(axis=1) == 0

    @property
    def nonspecificity(self) -> float:
        """From 0, when all mass is on single clusters, to 1, when it is on the whole set or the empty one."""
        n_clusters, sizes = self.sets.shape[1], self.sets.sum(axis=1)
        return float((self.masses @ np.log(np.where(sizes, sizes, n_clusters))).mean() / np.log(max(n_clusters, 2)))
