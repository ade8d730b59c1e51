"""The predicates. This is the only classifier: labels and explanations are both `evaluate` on stored evidence."""

from dataclasses import dataclass

import numpy as np

from mriseg.cluster.fuzzy.logic import fuzzy_and, log_measure
from mriseg.model.evidence import Evidence
from mriseg.model.model import CSF, WM, Model

FOREIGN_COST = 5.0
NEIGHBOUR_PULL = 2.0  # minus the log of the clause's truth when no neighbour is of the class


@dataclass(frozen=True)
class Clause:
    """Logs (K, n) of the lower and upper truth of one clause of every predicate."""

    name: str  # a contrast, "place" or "neighbours"
    lower: np.ndarray
    upper: np.ndarray


@dataclass(frozen=True)
class Truths:
    """Logs (K, n) of each predicate's interval of truth, and of the measure by which they are compared."""

    clauses: list[Clause]
    lower: np.ndarray
    upper: np.ndarray
    scores: np.ndarray


def evaluate(model: Model, evidence: Evidence) -> Truths:
    values, place, shares = evidence.values(), evidence.log_place(), evidence.neighbour_shares()
    clauses = [
        Clause(name, *model.memberships.log_truth(values[index], index)) for index, name in enumerate(model.contrasts)
    ]
    exceptions = evidence.log_exceptions()
    for clause, say in zip(clauses, model.says.tolist(), strict=True):
        for bound in (clause.lower, clause.upper):
            bound *= say  # a power below 1 is the hedge "more or less"
            for index, exception in exceptions.items():  # "so bright, or a lesion", with the maximum as OR
                np.maximum(bound[index], exception, out=bound[index])
    if CSF in exceptions:  # white matter's shoulder stops short of what is no tissue at all
        for bound in (clauses[0].lower, clauses[0].upper):
            bound[WM] -= (exceptions[CSF] == 0) * np.float32(FOREIGN_COST)
    if place is not None:
        clauses.append(Clause("place", place, place))
    if shares is not None:
        agreement = (shares - 1) * np.float32(NEIGHBOUR_PULL)
        clauses.append(Clause("neighbours", agreement, agreement))
    lower = fuzzy_and([clause.lower for clause in clauses], "geometric")
    upper = fuzzy_and([clause.upper for clause in clauses], "geometric")
    return Truths(clauses, lower, upper, log_measure(lower, upper))
