"""The predicates. This is the only classifier: labels and explanations are both `evaluate` on stored evidence."""

import numpy as np

from mriseg.atlas.atlas import CSF, WM
from mriseg.cluster.fuzzy.predicates import Clause, Truths, conjunction
from mriseg.model.evidence import Evidence
from mriseg.model.model import Model

FOREIGN_COST = 5.0
NEIGHBOUR_PULL = 2.0  # minus the log of the clause's truth when no neighbour is of the class


def evaluate(model: Model, evidence: Evidence) -> Truths:
    values, place, shares = evidence.values(), evidence.log_priors(), evidence.neighbour_shares()
    clauses = [
        Clause(name, *model.memberships.log_truth(values[index], index)) for index, name in enumerate(model.contrasts)
    ]
    exceptions = evidence.log_exceptions()
    for clause, weight in zip(clauses, model.contrast_weights.tolist(), strict=True):
        for bound in (clause.lower, clause.upper):
            bound *= weight  # a power below 1 is the hedge "more or less"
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
    return conjunction(clauses)
