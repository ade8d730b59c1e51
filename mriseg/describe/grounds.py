"""What decided each voxel, as a column of bytes that reasons.py puts into words.

It reads the classifier's own evaluation of many voxels at once, so one voxel's reason and a whole brain's come from the
same code. A column holds the form, the winner, its rival, a region, a byte for each clause, and any percentages.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mriseg.cluster.fuzzy.clauses import Truths
from mriseg.cluster.fuzzy.logic import truest
from mriseg.describe.looks import Look, has_own_maps
from mriseg.model.evidence import Evidence
from mriseg.model.local_functions import NO_REGION
from mriseg.model.model import Model
from mriseg.model.partial_volume import Shares, shares_of
from mriseg.model.predicates import PRIOR, Evaluation, evaluate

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
BETWEEN = 1  # a contrast's byte in a mixed voxel, if its value lies between the two classes


@dataclass(frozen=True, eq=False)
class Sites:
    """What is worked out once about the S sites of a scan's membership functions.

    Attributes
    ----------
    lows, highs : (d, S) the typical values
    is_regional : (K, S) whether a class has maps of its own there
    named : (K, S) the region, counted from 1, if it is one that a reason gives by name
    """

    lows: np.ndarray
    highs: np.ndarray
    is_regional: np.ndarray
    named: np.ndarray

    @classmethod
    def of(cls, model: Model, evidence: Evidence) -> "Sites":
        functions, regions = evidence.functions, [None, *evidence.regions]
        tables = functions.centres, functions.half_spans, functions.narrowest, functions.widest
        lows, highs = Look(*map(np.ravel, tables)).typical.T.reshape(2, *functions.centres.shape)
        own = np.array([[has_own_maps(model, index, each) for each in regions] for index in range(len(model.classes))])
        names = own * np.array([number * bool(each and each.compact) for number, each in enumerate(regions)], np.uint8)
        numbers = functions.regions - NO_REGION
        return cls(np.where(highs > 0, lows.clip(0), lows), highs, own.take(numbers, 1), names.take(numbers, 1))


def grounds_of(
    model: Model, sites: Sites, evidence: Evidence, evaluation: Evaluation, shares: Shares
) -> Iterator[tuple[np.ndarray, Sequence[np.ndarray]]]:
    """The indices of the voxels that are of one class, with their rows of bytes; and then those of the others."""
    n_voxels, n_classes = len(evidence), len(model.classes)
    # A trace in a mixture is no rival: pale thalamus may hold 0.4% of fluid, but is to be told from white matter.
    is_even = shares.largest - shares.second < evidence.rates.even_margin
    holds = is_even | (shares.second >= LEAST_SHARE)
    won = shares.winners == np.arange(n_classes, dtype=np.uint8)[:, None]
    next_truest = truest(evaluation.truths.scores[:n_classes] - won * np.finfo(np.float32).max)
    classes = np.stack([shares.winners, shares.rivals * holds + next_truest * ~holds])

    is_mixed, (first, second) = np.zeros(n_voxels, np.float32), (classes.min(axis=0), classes.max(axis=0))
    for weight, mixture in zip(shares.weights[n_classes:], evaluation.mixtures, strict=True):
        low, high = sorted([mixture.first, mixture.second])
        is_mixed += weight * ((first == low) & (second == high))
    form = _bits((is_mixed >= MOSTLY) & holds, MIXED) | _bits(is_even, EVEN)

    def contest(chosen: np.ndarray) -> _Contest:
        voxels = np.flatnonzero(chosen)
        return _Contest.of(model, sites, evidence, evaluation, voxels, classes.take(voxels, axis=1))

    yield (pure := contest(form == 0)).voxels, _pure_grounds(pure, shares)
    yield (blended := contest(form != 0)).voxels, _mixed_grounds(blended, shares, form.take(blended.voxels))


@dataclass(frozen=True, eq=False)
class _Contest:
    """The winner against its rival, at m `voxels`. `places` (2, m) index their values in any array (rows, n)."""

    model: Model
    sites: Sites
    evidence: Evidence
    evaluation: Evaluation
    voxels: np.ndarray
    classes: np.ndarray
    places: np.ndarray

    @classmethod
    def of(
        cls, model: Model, sites: Sites, evidence: Evidence, found: Evaluation, voxels: np.ndarray, classes: np.ndarray
    ) -> "_Contest":
        return cls(model, sites, evidence, found, voxels, classes, classes * np.intp(len(evidence)) + voxels)

    def among(self, chosen: np.ndarray) -> "_Contest":
        voxels, classes, places = (part.take(chosen, axis=-1) for part in (self.voxels, self.classes, self.places))
        return replace(self, voxels=voxels, classes=classes, places=places)

    def both(self, values: np.ndarray) -> np.ndarray:
        return values.take(self.places, mode="wrap")

    def leads(self, truths: Truths) -> list[np.ndarray]:
        """How far each clause puts the winner's predicate above its rival's.

        A measure's log is twice the mean of the clauses' upper logs, less a cost for the interval's width. The clauses
        bear that cost in proportion to their own widths.
        """
        uppers = [self.both(clause.upper) for clause in truths.clauses]
        parts = [upper * np.float32(2 / len(uppers)) for upper in uppers]
        cost = 2 * self.both(truths.upper) - self.both(truths.scores)
        if (n_contrasts := len(self.model.contrasts)) == 1:  # only a contrast's clause has a width
            parts[0] -= cost
        else:
            widths = [uppers[index] - self.both(truths.clauses[index].lower) for index in range(n_contrasts)]
            cost /= sum(widths, np.float32(1e-30))
            for part, width in zip(parts, widths, strict=False):
                part -= cost * width
        return [own - other for own, other in parts]

    def clauses(self, leads: Sequence[np.ndarray], *, with_cons: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The bits of the form that the clauses' phrases need, the region that they name, and their bytes."""
        evidence, sites, n_contrasts = self.evidence, self.sites, len(self.model.contrasts)
        least = np.maximum(sum(lead * (lead > 0) for lead in leads) * np.float32(WORTH_SAYING), np.float32(1e-30))
        sides = np.array([_bits(lead >= least, FOR) | _bits(lead <= -least, AGAINST * with_cons) for lead in leads])
        found, sizes = sides.copy(), np.abs(leads)
        for later in range(len(leads)):
            for earlier in range(later):
                same_side, leading = sides[earlier] == sides[later], sizes[earlier] >= sizes[later]
                found[later] += _bits(same_side & leading, RANK)
                found[earlier] += _bits(same_side & ~leading, RANK)

        at, (form, region) = self.both(evidence.sites), np.zeros((2, len(self.voxels)), np.uint8)
        in_class = self.classes * np.intp(sites.named.shape[1]) + at
        for index, (clause, side) in enumerate(zip(self.evaluation.truths.clauses, sides, strict=True)):
            pro, con = side == FOR, side == AGAINST
            if index < n_contrasts:
                if not side.any():
                    continue
                other, values = at[1] + (at[0] - at[1]) * con, evidence.values()[index].take(self.voxels)
                above, below = values > sites.highs[index].take(other), values < sites.lows[index].take(other)
                found[index] += _bits(above, ABOVE) | _bits(below, BELOW)
                here = sites.is_regional.take(in_class) & (above | below)
                form |= _bits(here[0] & con, WINNER_HERE) | _bits(here[1] & pro, RIVAL_HERE)
            elif clause.name == PRIOR:
                named = sites.named.take(in_class)
                region = named[0] * pro + named[1] * con
            elif (neighbours := evidence.neighbour_shares()) is not None:
                amid = self.both(neighbours >= SURROUNDED)
                found[index] += _bits(amid[0] & pro | amid[1] & con, AMID)
        return form, region, found * (sides > 0)


def _pure_grounds(contest: _Contest, shares: Shares) -> list[np.ndarray]:
    truths = contest.evaluation.truths
    overlap = truths.upper.take(contest.places[1]) > truths.lower.take(contest.places[0])
    leads = contest.leads(truths)
    form = _bits(overlap | (shares.second.take(contest.voxels) >= CLOSE_SHARE), CLOSE)
    form |= _bits(sum(leads[1:], leads[0]) <= 0, BY_MIXTURES)
    excused = None
    if contest.evidence.alternatives is not None:
        leads, decisive, excused = _without_alternatives(contest, leads)
        form |= _bits(decisive, BY_ALTERNATIVE)
    here, region, clauses = contest.clauses(leads, with_cons=True)
    if excused is not None:
        clauses[: len(excused)] |= _bits(excused & (clauses[: len(excused)] & AGAINST > 0), EXCUSED)
    return [form | here, *contest.classes, region, *clauses]


def _without_alternatives(
    contest: _Contest, leads: list[np.ndarray]
) -> tuple[list[np.ndarray], np.ndarray, np.ndarray]:
    """An alternative, such as "or a vessel", would hide that the intensities are against the winner.

    Returns the leads without it, whether it decided, and (d, m) whether one raised the rival's truth.
    """
    n_contrasts = len(contest.model.contrasts)
    plain = evaluate(contest.model, replace(contest.evidence, alternatives=None))
    pairs = list(zip(contest.evaluation.truths.clauses, plain.truths.clauses, strict=True))[:n_contrasts]
    raised = np.array([contest.both(clause.lower) > contest.both(bare.lower) for clause, bare in pairs])
    helped, bare_leads = raised[:, 0].any(axis=0), contest.leads(plain.truths)
    overturned = shares_of(plain, contest.evidence.rates.even_margin).winners[contest.voxels] != contest.classes[0]
    objects = sum(bare_leads[:n_contrasts]) < np.minimum(2 * sum(leads[:n_contrasts]), 0)
    return (
        list(np.where(helped, bare_leads, leads)),
        helped & (overturned | (sum(bare_leads) <= 0) | objects),
        raised[:, 1],
    )


def _mixed_grounds(contest: _Contest, shares: Shares, form: np.ndarray) -> list[np.ndarray]:
    """A mixture's proportions follow the intensities, unless the neighbours or the prior outweigh them."""
    model, evidence, voxels = contest.model, contest.evidence, contest.voxels
    n_contrasts, is_mixed, is_even = len(model.contrasts), form & MIXED > 0, form & EVEN > 0
    clauses = np.zeros((len(contest.evaluation.truths.clauses), len(voxels)), np.uint8)
    towards_winner = np.zeros(len(voxels), np.float32)
    for index, values in enumerate(evidence.values().take(voxels, axis=1)):
        own, other = values - contest.both(contest.evaluation.centres[index])
        clauses[index] = _bits(is_mixed & (own * other < 0), BETWEEN)
        gain = other * other - own * own
        if n_contrasts > 1:
            variances = evidence.functions.widest[index].take(contest.both(evidence.sites)) ** 2
            gain = np.nan_to_num(gain * model.contrast_weights[index] / (variances[0] + variances[1]))
        towards_winner += gain

    outweighed, region = np.flatnonzero((towards_winner <= 0) & ~is_even), np.zeros(len(voxels), np.uint8)
    few = contest.among(outweighed)
    leads = [lead * (index >= n_contrasts) for index, lead in enumerate(few.leads(contest.evaluation.truths))]
    _, region[outweighed], said = few.clauses(leads, with_cons=False)
    clauses[n_contrasts:, outweighed] = said[n_contrasts:]
    form[outweighed] |= NEARER_RIVAL

    fractions = shares.fractions.take(voxels, axis=1)
    percents = _bits(fractions >= LEAST_SHARE, PERCENT_STEP) * _whole(fractions * (100 // PERCENT_STEP)) * ~is_even
    even = np.flatnonzero(is_even)
    percents[:2, even] = [_whole(100 * share.take(voxels[even])) for share in (shares.largest, shares.second)]
    return [form, *contest.classes, region, *clauses, *percents]


def _bits(where: np.ndarray, value: int) -> np.ndarray:
    return where.view(np.uint8) * np.uint8(value)


def _whole(values: np.ndarray) -> np.ndarray:
    return np.rint(values).astype(np.uint8)
