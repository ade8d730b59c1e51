"""The classifier's own evaluation of one voxel."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mriseg.describe.looks import Look
from mriseg.describe.wording import Wording
from mriseg.model.evidence import Evidence
from mriseg.model.partial_volume import Shares, shares_of
from mriseg.model.predicates import Evaluation, evaluate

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

    @property
    def winner(self) -> int:
        return int(self.shares.winners[0])

    @property
    def runner_up(self) -> int:
        """The class with the next share if it has any, or else the truest alone but for the winner."""
        if self.fractions[second := int(self.shares.rivals[0])] >= NO_SHARE:
            return second
        others = (index for index in range(len(self.fractions)) if index != self.winner)
        return max(others, key=lambda index: float(self.evaluation.truths.scores[index, 0]))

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
