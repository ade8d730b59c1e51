"""What decided each voxel, as a column of bytes that reasons.py puts into words.

It reads the classifier's own evaluation of many voxels at once, so one voxel's reason and a whole brain's come from the
same code. A column holds the form, the winner, its rival, a region, what the lesion predicate found, a byte for
each clause, and any percentages.
"""

import math
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from mriseg.atlas.atlas import TISSUES
from mriseg.cluster.fuzzy.clauses import Truths
from mriseg.cluster.fuzzy.logic import truest
from mriseg.describe.looks import Look, has_own_maps
from mriseg.model.evidence import Evidence
from mriseg.model.local_functions import NO_REGION
from mriseg.model.model import Model
from mriseg.model.partial_volume import Shares, shares_of
from mriseg.model.predicates import Evaluation, evaluate

LEAST_SHARE = 0.1  # a class with less of a voxel is left unsaid
WORTH_SAYING = 0.1  # of all that speaks for the winner; with at most ten clauses, one always has this much
SURROUNDED = 0.75
MOSTLY = 0.5  # of the weight; a voxel is called mixed if mixtures have this much
CLOSE_SHARE = 1 / 3  # a runner-up with this much of a voxel that is not mixed makes a close call
PERCENT_STEP = 5

# The bits of the form. The last two tell whether that class's typical range is a regional one.
MIXED, EVEN, CLOSE, BY_MIXTURES, BY_ALTERNATIVE, NEARER_RIVAL, WINNER_HERE, RIVAL_HERE = (1 << bit for bit in range(8))
# A clause's byte is 0 if it is left unsaid. Otherwise it adds a side, a manner, and RANK for each weightier clause.
FOR, AGAINST = 1, 2
ABOVE, BELOW, EXCUSED = 4, 8, 12  # the manners of a contrast, unless its value is typical of both classes
AMID = 4  # of the neighbours, if they surround the voxel
RANK = 16
UNNAMED = 255
BETWEEN = 1  # a contrast's byte in a mixed voxel, if its value lies between the two classes


@dataclass(frozen=True, eq=False)
class Sites:
    """What is worked out once about the S sites of a scan's membership functions.

    Attributes
    ----------
    lows, highs : (d, S) the typical values
    regions : (S,) uint8, 0 without regional maps; else the region, counted from 1, or UNNAMED if reasons do not name it
    """

    lows: np.ndarray
    highs: np.ndarray
    regions: np.ndarray

    @classmethod
    def of(cls, model: Model, evidence: Evidence) -> "Sites":
        functions = evidence.functions
        tables = functions.centres, functions.half_spans, functions.narrowest, functions.widest
        lows, highs = Look(*map(np.ravel, tables)).typical.T.reshape(2, *functions.centres.shape)
        numbers = [
            (number if region.compact else UNNAMED) * has_own_maps(model, 0, region)
            for number, region in enumerate(evidence.regions, 1)
        ]
        regions = np.array([0, *numbers], np.uint8).take(functions.regions - NO_REGION)
        return cls(np.where(highs > 0, lows.clip(0), lows), highs.copy(), regions)


def grounds_of(
    model: Model, sites: Sites, evidence: Evidence, evaluation: Evaluation, shares: Shares
) -> list[np.ndarray]:
    """The rows of bytes, each (n,)."""
    classes, form = _contenders(evidence, evaluation, shares)
    contest = _Contest(model, sites, evidence, evaluation, classes)
    is_pure, is_mixed, is_even = form == 0, form & MIXED > 0, form & EVEN > 0
    between, nearer_winner = contest.intensities()
    # A mixture's proportions follow the intensities, unless the neighbours or the prior outweigh them.
    outweighed = is_mixed & ~is_even & ~nearer_winner

    leads, excused = contest.leads(evaluation.truths), None
    overlap = contest.of_rival(evaluation.truths.upper) > contest.of_winner(evaluation.truths.lower)
    doubts = _bits(overlap | (shares.second >= CLOSE_SHARE), CLOSE) | _bits(leads.sum(axis=0) <= 0, BY_MIXTURES)
    if evidence.alternatives is not None:
        leads, decisive, excused = contest.without_alternatives(leads)
        doubts |= _bits(decisive, BY_ALTERNATIVE)
    leads[: len(between)] *= is_pure
    clauses = _sides(leads, is_pure | outweighed, is_pure)
    here, region = contest.add_manners(clauses)
    if excused is not None:
        clauses[: len(excused)] |= _bits(excused & (clauses[: len(excused)] & AGAINST > 0), EXCUSED)
    clauses[: len(between)] |= _bits(between & is_mixed, BETWEEN)

    listed = (shares.fractions >= LEAST_SHARE) & (is_mixed & ~is_even)
    percents = _bits(listed, PERCENT_STEP) * _whole(shares.fractions * (100 // PERCENT_STEP))
    for row, share in zip(percents, (shares.largest, shares.second), strict=False):
        row += _whole(100 * share) * is_even
    form |= doubts * is_pure | here | _bits(outweighed, NEARER_RIVAL)
    finding = np.zeros_like(form) if evidence.lesions is None else evidence.lesions
    return [form, *classes, region, finding, *clauses, *percents]


def _contenders(evidence: Evidence, evaluation: Evaluation, shares: Shares) -> tuple[np.ndarray, np.ndarray]:
    """(2, n) the winner and the class to argue against, and (n,) whether they are MIXED or EVEN.

    A trace in a mixture is no rival: pale thalamus may hold 0.4% of fluid, but is to be told from white matter.
    """
    n_classes, is_even = len(shares.fractions), shares.largest - shares.second < evidence.rates.even_margin
    holds = is_even | (shares.second >= LEAST_SHARE)
    won = shares.winners == np.arange(n_classes, dtype=np.uint8)[:, None]
    next_truest = truest(evaluation.truths.scores[:n_classes] - won * np.finfo(np.float32).max)
    classes = np.stack([shares.winners, shares.rivals * holds + next_truest * ~holds])
    mixed_weight, first, second = np.zeros(len(evidence), np.float32), np.minimum(*classes), np.maximum(*classes)
    for weight, mixture in zip(shares.weights[n_classes:], evaluation.mixtures, strict=True):
        low, high = sorted([mixture.first, mixture.second])
        mixed_weight += weight * ((first == low) & (second == high))
    return classes, _bits((mixed_weight >= MOSTLY) & holds, MIXED) | _bits(is_even, EVEN)


def _sides(leads: np.ndarray, has_pros: np.ndarray, has_cons: np.ndarray) -> np.ndarray:
    """(clauses, n) the side and the rank of each clause that is worth saying."""
    sizes, is_pro = np.abs(leads), leads > 0
    said = sizes >= (leads + sizes).sum(axis=0) * np.float32(WORTH_SAYING / 2) + np.float32(1e-30)
    sides = _bits(said & is_pro & has_pros, FOR) | _bits(said & ~is_pro & has_cons, AGAINST)
    ranks = np.zeros_like(sides)
    for earlier, later in combinations(range(len(leads)), 2):
        alike, leading = sides[earlier] & sides[later] > 0, sizes[earlier] >= sizes[later]
        ranks[later] += (alike & leading).view(np.uint8)
        ranks[earlier] += (alike > leading).view(np.uint8)
    return sides + ranks * np.uint8(RANK)


class _Contest:
    """The winner against its rival, at each voxel."""

    def __init__(
        self, model: Model, sites: Sites, evidence: Evidence, evaluation: Evaluation, classes: np.ndarray
    ) -> None:
        self._model, self._sites, self._evidence, self._evaluation = model, sites, evidence, evaluation
        self._classes, self._values = classes, evidence.values()
        self._places = classes.astype(np.intp)  # (2, n) of their values in any array (rows, n)
        self._places *= len(evidence)
        self._places += np.arange(len(evidence))

    def of_winner(self, values: np.ndarray) -> np.ndarray:
        return values.take(self._places[0], mode="clip")

    def of_rival(self, values: np.ndarray) -> np.ndarray:
        return values.take(self._places[1], mode="clip")

    def _both(self, values: np.ndarray) -> np.ndarray:
        return values.take(self._places, mode="clip")

    def _lead(self, values: np.ndarray, out: np.ndarray) -> None:
        own, other = self._both(values)
        np.subtract(own, other, out=out)

    def intensities(self) -> tuple[np.ndarray, np.ndarray]:
        """(d, n) whether each value lies between the two classes, and (n,) whether together they favour the winner."""
        own, other = (
            np.array([self._both(centres) for centres in self._evaluation.centres]).swapaxes(0, 1) - self._values
        )
        gains = other * other - own * own
        if len(gains) > 1:
            variances = self._evidence.functions.widest.take(self._both(self._evidence.sites), axis=1) ** 2
            gains *= np.float32(self._model.contrast_weights[:, None]) / (variances[:, 0] + variances[:, 1])
            gains[np.isnan(gains)] = 0
        return own * other < 0, gains.sum(axis=0) > 0

    def leads(self, truths: Truths) -> np.ndarray:
        """(clauses, n) how far each clause puts the winner's predicate above its rival's.

        A measure's log is twice the mean of the clauses' upper logs, less a cost for the interval's width. The clauses
        bear that cost in proportion to their own widths. Only the contrasts' have any.
        """
        n_classes, n_contrasts, scale = len(self._model.classes), len(self._values), np.float32(2 / len(truths.clauses))
        leads = np.empty((len(truths.clauses), len(self._evidence)), np.float32)
        for lead, clause in zip(leads[n_contrasts:], truths.clauses[n_contrasts:], strict=True):
            self._lead(clause.upper, lead)
        leads[n_contrasts:] *= scale
        if n_contrasts == 1:
            self._lead(truths.scores, leads[0])
            leads[0] -= leads[1:].sum(axis=0)
            return leads
        contrasts = truths.clauses[:n_contrasts]
        widths = [clause.upper[:n_classes] - clause.lower[:n_classes] for clause in contrasts]
        cost = (2 * truths.upper[:n_classes] - truths.scores[:n_classes]) / sum(widths, np.float32(1e-30))
        for lead, clause, width in zip(leads, contrasts, widths, strict=False):
            self._lead(scale * clause.upper[:n_classes] - cost * width, lead)
        return leads

    def without_alternatives(self, leads: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """An alternative, such as "or a vessel", would hide that the intensities are against the winner.

        Returns the leads without it, whether it decided, and (d, n) whether one raised the rival's truth.
        """
        contrasts, plain = slice(len(self._values)), evaluate(self._model, replace(self._evidence, alternatives=None))
        pairs = zip(self._evaluation.truths.clauses[contrasts], plain.truths.clauses, strict=False)
        raised = np.array([self._both(clause.lower) > self._both(bare.lower) for clause, bare in pairs])
        helped, bare_leads = raised[:, 0].any(axis=0), self.leads(plain.truths)
        overturned = shares_of(plain, self._evidence.rates.even_margin).winners != self._classes[0]
        objected = bare_leads[contrasts].sum(axis=0) < np.minimum(2 * leads[contrasts].sum(axis=0), 0)
        decisive = helped & (overturned | objected | (bare_leads.sum(axis=0) <= 0))
        return np.where(helped, bare_leads, leads), decisive, raised[:, 1]

    def add_manners(self, clauses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Returns the bits of the form that the clauses' phrases need, and the region that they name."""
        evidence, sites, pros, cons = self._evidence, self._sites, clauses & FOR > 0, clauses & AGAINST > 0
        at = self._both(evidence.sites).astype(np.intp)
        regions = sites.regions.take(at, mode="clip") * (self._classes < len(TISSUES))  # a painted class has none
        form, region = np.zeros((2, len(evidence)), np.uint8)
        for index, values in enumerate(self._values):
            other = at[1]
            if cons[index].any():
                other = other.copy()
                np.copyto(other, at[0], where=cons[index])
            said = pros[index] | cons[index]
            above = said & (values > sites.highs[index].take(other, mode="clip"))
            below = said & (values < sites.lows[index].take(other, mode="clip"))
            clauses[index] += _bits(above, ABOVE) | _bits(below, BELOW)
            here = (regions > 0) & (above | below)
            form |= _bits(here[0] & cons[index], WINNER_HERE) | _bits(here[1] & pros[index], RIVAL_HERE)
        if evidence.priors is not None:
            region = regions[0] * pros[-2] + regions[1] * cons[-2]
            region *= region != UNNAMED
        if evidence.neighbours is not None:
            amid = self._both(evidence.neighbours) >= math.ceil(255 * SURROUNDED)
            clauses[-1] += _bits(amid[0] & pros[-1] | amid[1] & cons[-1], AMID)
        return form, region


def _bits(where: np.ndarray, value: int) -> np.ndarray:
    return where.view(np.uint8) * np.uint8(value)


def _whole(values: np.ndarray) -> np.ndarray:
    return np.rint(values).astype(np.uint8)
