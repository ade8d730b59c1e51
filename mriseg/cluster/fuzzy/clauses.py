"""A cluster's predicate is the AND of its clauses. Each clause, and so the predicate, has an interval of truth."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mriseg.cluster.fuzzy.logic import Logic, fuzzy_and, log_measure


@dataclass(frozen=True)
class Clause:
    """Logs (K, n) of the lower and upper truth of one clause of every predicate."""

    name: str
    lower: np.ndarray
    upper: np.ndarray


@dataclass(frozen=True)
class Truths:
    """Logs (K, n) of each predicate's interval of truth."""

    clauses: Sequence[Clause]
    lower: np.ndarray
    upper: np.ndarray

    @cached_property
    def scores(self) -> np.ndarray:
        """(K, n) the log of the measure by which the intervals are compared."""
        return log_measure(self.lower, self.upper)


def conjunction(clauses: Sequence[Clause], logic: Logic = "geometric", n_known: np.ndarray | None = None) -> Truths:
    """The predicates that these clauses make. `n_known` (n,) counts the clauses that apply to each row, if not all."""
    lower = fuzzy_and([clause.lower for clause in clauses], logic, n_known)
    upper = fuzzy_and([clause.upper for clause in clauses], logic, n_known)
    return Truths(clauses, lower, upper)
