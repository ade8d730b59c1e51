"""Must-link and cannot-link constraints: their penalty on a credal partition, and their expansion to neighbours."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from mriseg.cluster.evidential.credal import disjoint, neither_empty, same_singleton

Neighbours = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]


@dataclass(frozen=True, eq=False)
class Links:
    """`pairs` (q, 2) of objects, and whether each must be `together` (q,) or cannot be."""

    pairs: np.ndarray
    together: np.ndarray

    @classmethod
    def of(cls, must_link: ArrayLike | None, cannot_link: ArrayLike | None, count: int) -> "Links":
        """From two lists of pairs of indices below `count`. Either may be empty."""
        kinds = [np.asarray([] if pairs is None else pairs) for pairs in (must_link, cannot_link)]
        for pairs in kinds:
            if pairs.size and not (pairs.shape[1:] == (2,) and np.isin(pairs, np.arange(count)).all()):
                raise ValueError(f"links must be pairs of row numbers from 0 to {count - 1}")
        must, cannot = (np.sort(pairs.reshape(-1, 2).astype(int), axis=1) for pairs in kinds)
        if np.isin(cannot @ [count, 1], must @ [count, 1]).any() or (cannot[:, 0] == cannot[:, 1]).any():
            raise ValueError("a cannot-link contradicts a must-link, or parts a row from itself")
        return cls(np.vstack([must, cannot]), np.arange(len(must) + len(cannot)) < len(must))

    @classmethod
    def among(cls, objects: np.ndarray, labels: np.ndarray, per_object: int, rng: np.random.Generator) -> "Links":
        """Links from each of `objects` (m,) to a few random others, of the kind that their `labels` (m,) imply."""
        first = np.repeat(np.arange(len(objects)), per_object)
        pairs = np.column_stack([first, (first + rng.integers(1, len(objects), len(first))) % len(objects)])
        return cls(objects[pairs], labels[pairs[:, 0]] == labels[pairs[:, 1]])

    def penalty(self, masses: np.ndarray, sets: np.ndarray) -> tuple[float, np.ndarray]:
        """The mean violation, from 0 to 2, and its gradient (n, f).

        A must-link is violated by the plausibility of "different" plus the implausibility of "same", and a cannot-link
        by what that falls short of 2.
        """
        apart = masses @ (disjoint(sets) + neither_empty(sets) - same_singleton(sets))
        first, second = self.pairs.T
        signs = np.where(self.together, 1.0, -1.0)[:, None] / len(self.pairs)
        pulls, gradient = signs * apart[second], np.zeros_like(masses)
        np.add.at(gradient, first, pulls)
        np.add.at(gradient, second, signs * apart[first])
        return float(np.vdot(pulls, masses[first]) + 2 * np.mean(~self.together)), gradient

    def expanded(self, neighbours: Neighbours) -> "Links":
        """These links and, for each, the K closest pairs of its ends' neighbours.

        `neighbours` takes objects (q,) to the distances and indices, each (q, K + 1), of themselves and their K
        nearest. Repeats, contradictions and links of an object to itself are dropped; the originals come first.
        """
        (first_gaps, firsts), (second_gaps, seconds) = map(neighbours, self.pairs.T)
        costs = (first_gaps[:, :, None] + second_gaps[:, None]).reshape(len(firsts), -1)
        candidates = np.stack(np.broadcast_arrays(firsts[:, :, None], seconds[:, None]), -1).reshape(*costs.shape, 2)
        costs[(candidates == self.pairs[:, None]).all(axis=2)] = np.inf
        cheapest = np.arange(len(costs))[:, None], costs.argsort(axis=1, kind="stable")[:, : firsts.shape[1] - 1]
        added, kinds = np.sort(candidates[cheapest].reshape(-1, 2)), np.repeat(self.together, firsts.shape[1] - 1)

        base = max(self.pairs.max(), added.max(initial=0)) + 1
        keys = added @ [base, 1]
        sound = (added[:, 0] != added[:, 1]) & ~np.isin(keys, np.sort(self.pairs) @ [base, 1])
        sound &= ~np.isin(keys, np.intersect1d(keys[kinds], keys[~kinds]))
        kept = np.flatnonzero(sound)[np.unique(keys[sound], return_index=True)[1]]
        return Links(np.vstack([self.pairs, added[kept]]), np.concatenate([self.together, kinds[kept]]))
