"""The classifier's own evaluation of one voxel, and how much each clause weighed in it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mriseg.cluster.fuzzy.clauses import Truths
from mriseg.describe.looks import Look
from mriseg.describe.wording import Wording
from mriseg.model.evidence import Evidence
from mriseg.model.partial_volume import Shares, shares_of
from mriseg.model.predicates import Evaluation, evaluate

LEAST_SHARE = 0.1  # a class with less of a voxel is left unsaid
NO_SHARE = 1e-9  # weights have a floor, so smaller shares no longer rank the classes


@dataclass(frozen=True, eq=False)
class Decision:
    """The predicates' verdict on the first voxel of `evidence`."""

    wording: Wording
    evidence: Evidence

    @cached_property
    def evaluation(self) -> Evaluation:
        return evaluate(self.wording.model, self.evidence)

    @cached_property
    def shares(self) -> Shares:
        return shares_of(self.evaluation, self.evidence.rates.even_margin)

    @property
    def fractions(self) -> np.ndarray:
        return self.shares.fractions[:, 0]

    @cached_property
    def rivals(self) -> tuple[int, int]:
        """The winner, and the class to argue against.

        A trace in a mixture is no rival: pale thalamus may hold 0.4% of fluid, but is to be told from white matter.
        """
        return int(self.shares.winners[0]), self._next_class(LEAST_SHARE)

    @property
    def runner_up(self) -> int:
        return self._next_class(NO_SHARE)

    def _next_class(self, least_share: float) -> int:
        """The one with the next share if that is enough, or else the truest alone but for the winner."""
        if self.fractions[second := int(self.shares.rivals[0])] >= least_share:
            return second
        others = (index for index in range(len(self.fractions)) if index != self.shares.winners[0])
        return max(others, key=lambda index: float(self.evaluation.truths.scores[index, 0]))

    @property
    def is_even(self) -> bool:
        winner, rival = self.rivals
        return bool(self.fractions[winner] == self.fractions[rival])

    @property
    def mixed_weight(self) -> float:
        """The weight of the mixtures of the winner with the runner-up."""
        weighed = zip(self.shares.weights[len(self.fractions) :, 0].tolist(), self.evaluation.mixtures, strict=True)
        return sum(weight for weight, mixture in weighed if {mixture.first, mixture.second} == set(self.rivals))

    @cached_property
    def looks(self) -> list[Look]:
        """Each class's at this voxel."""
        return [Look.of(self.evidence, index) for index in range(len(self.fractions))]

    @cached_property
    def intensities(self) -> np.ndarray:
        """(d,) in the scan's units, NaN where missing."""
        return self.evidence.values()[:, 0] * self.wording.units + self.wording.zeros

    @cached_property
    def without_alternatives(self) -> "Decision":
        return replace(self, evidence=replace(self.evidence, alternatives=None))

    @cached_property
    def excused(self) -> np.ndarray:
        """(clauses, contents) 1 where an alternative raised a clause's truth, and -1 where one lowered it."""
        pairs = zip(self.evaluation.truths.clauses, self.without_alternatives.evaluation.truths.clauses, strict=True)
        return np.array([np.sign(clause.lower[:, 0] - plain.lower[:, 0]) for clause, plain in pairs])

    def leads(self, favoured: int, other: int) -> np.ndarray:
        """(clauses,) how far each clause puts the predicate of one class alone above that of another."""
        return _score_shares(self.evaluation.truths)[:, [favoured, other]] @ [1, -1]


def _score_shares(truths: Truths) -> np.ndarray:
    """(clauses, contents) what each clause adds to each predicate's measure, for the first voxel.

    Its log is twice the mean of the clauses' upper logs, less a cost for the interval's width. The clauses bear that
    cost in proportion to their own widths.
    """
    lower = np.array([clause.lower[:, 0] for clause in truths.clauses], float)
    upper = np.array([clause.upper[:, 0] for clause in truths.clauses], float)
    widths, cost = upper - lower, 2 * truths.upper[:, 0].astype(float) - truths.scores[:, 0]
    return 2 * upper / len(upper) - cost * widths / np.maximum(widths.sum(axis=0), 1e-30)
