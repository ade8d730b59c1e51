"""What decided one voxel: the winner's lead over the runner-up, shared out among the clauses and put into words."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mriseg.atlas.atlas import CSF, WM
from mriseg.cluster.fuzzy.predicates import Truths
from mriseg.describe.places import Place
from mriseg.describe.sentences import Wording, listed
from mriseg.model.evidence import Evidence
from mriseg.model.predicates import evaluate

EXCEPTIONS = {CSF: "a vessel, membrane or sliver of bone", WM: "a lesion"}
WORTH_SAYING = 0.1  # of all that speaks for the winner; with at most ten clauses, one always has this much
SURROUNDED = 0.75


def score_shares(truths: Truths) -> np.ndarray:
    """(clauses, K) what each clause adds to each score, for one voxel. The shares of a score sum to it.

    A score is twice the mean of the clauses' upper logs, less a cost for the interval's width. The clauses bear that
    cost in proportion to their own widths.
    """
    lower, upper = np.array([(clause.lower[:, 0], clause.upper[:, 0]) for clause in truths.clauses], float).swapaxes(
        0, 1
    )
    widths, cost = upper - lower, 2 * truths.upper[:, 0].astype(float) - truths.scores[:, 0]
    return 2 * upper / len(upper) - cost * widths / np.maximum(widths.sum(axis=0), 1e-30)


@dataclass(frozen=True, eq=False)
class Decision:
    """The predicates' verdict on the `evidence` of one voxel."""

    wording: Wording
    evidence: Evidence
    place: Place | None

    @cached_property
    def truths(self) -> Truths:
        return evaluate(self.wording.model, self.evidence)

    @cached_property
    def rivals(self) -> list[int]:
        """The winner and the runner-up. A tie goes to the lower label, as it does in the label image."""
        return np.argsort(-self.truths.scores[:, 0], kind="stable")[:2].tolist()

    @cached_property
    def intensities(self) -> np.ndarray:
        """(d,) in the scan's units, NaN where missing."""
        return self.evidence.values()[:, 0] * self.wording.units + self.wording.zeros

    @cached_property
    def excepted(self) -> np.ndarray:
        """(clauses, K) 1 where an exception raised a clause's truth, and -1 where one lowered it."""
        pairs = zip(self.truths.clauses, self._without_exceptions.clauses, strict=True)
        return np.array([np.sign(clause.lower[:, 0] - plain.lower[:, 0]) for clause, plain in pairs])

    def leads(self, truths: Truths) -> np.ndarray:
        """(clauses,) how far each clause puts the winner's score above the runner-up's."""
        return score_shares(truths)[:, self.rivals] @ [1, -1]

    def sentence(self) -> str:
        """What speaks against the winner, and then what outweighs it. The weightiest comes first on each side."""
        winner, rival = self.rivals
        choice = f"It is {self.wording.tissue(winner)} rather than {self.wording.tissue(rival)}"
        leads, excuse = self.leads(self.truths), []
        if (self.excepted[:, winner] > 0).any():
            # An exception would hide that the intensities are against the winner. It is named if it turned the scale.
            leads = self.leads(self._without_exceptions)
            excuse = [self._exception(winner)] * bool(leads.sum() <= 0)
        if not (excuse or leads.max() > 0):
            return f"{choice} only because the two tie, and a tie goes to the lower label."
        least = WORTH_SAYING * leads.clip(0).sum()
        pros = listed(excuse + self._phrases(leads, least, winner, rival))
        cons = self._phrases(-leads, least, rival, winner)
        close = self.truths.upper[rival, 0] > self.truths.lower[winner, 0]
        reasons = f"{listed(cons)}, but {pros}" if cons else pros
        return f"{choice}{', by a close call' if close else ''}: it is {reasons}."

    @cached_property
    def _without_exceptions(self) -> Truths:
        return evaluate(self.wording.model, replace(self.evidence, exceptions=None))

    def _phrases(self, leads: np.ndarray, least: float, favoured: int, other: int) -> list[str]:
        """What the clauses that lead by at least `least` say for one class against another."""
        contrasts_of: dict[str, list[int]] = {}  # so that contrasts which say the same share a phrase
        for clause in np.argsort(-leads, kind="stable").tolist():
            if leads[clause] <= 0 or leads[clause] < least:
                break
            if clause not in self.wording.contrasts:
                phrase = self._place if self.truths.clauses[clause].name == "place" else self._neighbours
                contrasts_of[phrase(favoured, other)] = []
            elif favoured != self.rivals[0] and self.excepted[clause, favoured] > 0:
                contrasts_of[self._exception(favoured)] = []
            else:
                contrasts_of.setdefault(self._intensity(clause, favoured, other), []).append(clause)
        several = len(self.wording.contrasts) > 1
        return [f"{text} {self.wording.on(*on)}" if on and several else text for text, on in contrasts_of.items()]

    def _intensity(self, contrast: int, favoured: int, other: int) -> str:
        wording, value = self.wording, self.intensities[contrast]
        low, high = wording.ranges[contrast, other]
        if low <= value <= high:
            return f"more like {wording.tissue(favoured)} in intensity"
        return (
            f"{wording.vocabulary.lower if value < low else wording.vocabulary.higher} typical {wording.tissue(other)}"
        )

    def _place(self, favoured: int, other: int) -> str:
        if self.place and self.place.tissue == favoured:
            return self.place.phrase
        return f"in a place that suits {self.wording.tissue(favoured)} better"

    def _neighbours(self, favoured: int, other: int) -> str:
        shares, name = self.evidence.neighbour_shares(), self.wording.tissue(favoured)
        if shares is not None and shares[favoured, 0] >= SURROUNDED:
            return f"surrounded by {name}"
        return f"next to more {name} than {self.wording.tissue(other)}"

    def _exception(self, index: int) -> str:
        return f"possibly {EXCEPTIONS[index]} (which counts as {self.wording.tissue(index)})"
