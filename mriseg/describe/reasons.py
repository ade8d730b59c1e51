"""What decided one voxel, in a sentence: it is one class, a mixture of two, or an even split."""

from dataclasses import dataclass

import numpy as np

from mriseg.describe.decision import LEAST_SHARE, Decision
from mriseg.describe.looks import commonest_region, has_own_maps
from mriseg.describe.places import called
from mriseg.describe.wording import listed
from mriseg.model.model import Alternative
from mriseg.model.predicates import PRIOR

ALTERNATIVES = {Alternative.VESSEL: "a vessel, membrane, cavity or sliver of bone", Alternative.LESION: "a lesion"}
WORTH_SAYING = 0.1  # of all that speaks for the winner; with at most ten clauses, one always has this much
SURROUNDED = 0.75
MOSTLY = 0.5  # of the weight; a voxel is called mixed if mixtures have this much
CLOSE_SHARE = 1 / 3  # a runner-up with this much of a voxel that is not mixed makes a close call


def reason_for(decision: Decision) -> str:
    wording, (winner, rival) = decision.wording, decision.rivals
    mixed = decision.mixed_weight >= MOSTLY and decision.fractions[rival] >= LEAST_SHARE
    if decision.is_even:
        return _even_split(decision, mixed)
    if mixed:
        return f"It is about {_proportions(decision)}: it is {_mixed_grounds(decision)}."
    truths = decision.evaluation.truths
    close = decision.fractions[rival] >= CLOSE_SHARE or truths.upper[rival, 0] > truths.lower[winner, 0]
    choice = f"It is {wording.tissue(winner)} rather than {wording.tissue(rival)}{', by a close call' if close else ''}"
    return f"{choice}: it is {_pure_grounds(decision)}."


def _even_split(decision: Decision, mixed: bool) -> str:
    wording, shares = decision.wording, decision.shares
    names = listed([wording.tissue(index) for index in decision.rivals])
    between = f"it is {_between(decision)}, and " if mixed and _between(decision) else ""
    return (
        f"It is split evenly between {names}: {between}their shares ({shares.largest[0]:.0%} and "
        f"{shares.second[0]:.0%}, in order of size) are too close to call. A tie goes to the lower label."
    )


def _proportions(decision: Decision) -> str:
    """Such as "60% grey matter and 40% white matter", to the nearest 5%."""
    fractions = decision.fractions.tolist()
    held = sorted((index for index, share in enumerate(fractions) if share >= LEAST_SHARE), key=fractions.__getitem__)
    return listed([f"{5 * round(20 * fractions[index])}% {decision.wording.tissue(index)}" for index in held[::-1]])


def _between(decision: Decision) -> str:
    """Such as "between the two on T1w", or nothing if it is so on no contrast."""
    first, second = (decision.evidence.values()[:, 0] - decision.looks[index].centres for index in decision.rivals)
    contrasts = np.flatnonzero(first * second < 0).tolist()
    return f"between the two {decision.wording.on(*contrasts)}" if contrasts else ""


def _mixed_grounds(decision: Decision) -> str:
    """A mixture's proportions follow the intensities, unless the neighbours or the prior outweigh them."""
    wording, (winner, rival) = decision.wording, decision.rivals
    own, other = decision.looks[winner], decision.looks[rival]
    offsets = decision.evidence.values()[:, 0] - (own.centres + other.centres) / 2
    precisions = wording.model.contrast_weights / (own.widest**2 + other.widest**2)
    nearer = winner if np.nansum(precisions * offsets * (own.centres - other.centres)) > 0 else rival
    between, name = _between(decision), wording.tissue(nearer)
    intensity = f"{between}, and nearer to {name}" if between else f"nearer to {name} in intensity"
    if nearer == winner:
        return intensity
    leads = decision.leads(winner, rival)
    leads[: len(wording.contrasts)] = 0
    pros = _Side(decision, winner, rival).phrases(leads, WORTH_SAYING * leads.clip(0).sum())
    return f"{intensity}, but {listed(pros or [_by_mixtures(decision)])}"


def _pure_grounds(decision: Decision) -> str:
    """What speaks against the winner, and then what outweighs it. The weightiest comes first on each side."""
    winner, rival = decision.rivals
    side, leads, decisive = _Side(decision, winner, rival), decision.leads(winner, rival), []
    if leads.sum() <= 0:
        decisive.append(_by_mixtures(decision))
    if (decision.excused[:, winner] > 0).any():
        # An alternative would hide that the intensities are against the winner.
        plain, contrasts = decision.without_alternatives, slice(len(decision.wording.contrasts))
        excused, leads = leads[contrasts].sum(), plain.leads(winner, rival)
        objection = leads[contrasts].sum()
        if plain.rivals[0] != winner or leads.sum() <= 0 or objection < min(2 * excused, 0):
            decisive.append(side.alternative())
    least = WORTH_SAYING * leads.clip(0).sum()
    pros, cons = listed(decisive + side.phrases(leads, least)), _Side(decision, rival, winner).phrases(-leads, least)
    return f"{listed(cons)}, but {pros}" if cons else pros


def _by_mixtures(decision: Decision) -> str:
    """For a winner whose predicate alone is the less true."""
    return f"likelier to hold {decision.wording.tissue(decision.rivals[0])} once mixtures are counted"


@dataclass(frozen=True)
class _Side:
    """The case for the `favoured` class against the `other`."""

    decision: Decision
    favoured: int
    other: int

    def phrases(self, leads: np.ndarray, least: float) -> list[str]:
        """What the clauses that lead by at least `least` say."""
        decision, wording = self.decision, self.decision.wording
        contrasts_of: dict[str, list[int]] = {}  # so that contrasts which say the same share a phrase
        for clause in np.argsort(-leads, kind="stable").tolist():
            if leads[clause] <= 0 or leads[clause] < least:
                break
            if clause not in wording.contrasts:
                is_prior = decision.evaluation.truths.clauses[clause].name == PRIOR
                contrasts_of[self._prior() if is_prior else self._neighbours()] = []
            elif self.favoured != decision.rivals[0] and decision.excused[clause, self.favoured] > 0:
                contrasts_of[self.alternative()] = []
            else:
                contrasts_of.setdefault(self._intensity(clause), []).append(clause)
        several = len(wording.contrasts) > 1
        return [f"{text} {wording.on(*on)}" if on and several else text for text, on in contrasts_of.items()]

    def alternative(self) -> str:
        wording = self.decision.wording
        what = ALTERNATIVES[wording.model.alternatives[self.favoured]]
        return f"possibly {what} (which counts as {wording.tissue(self.favoured)})"

    def _intensity(self, contrast: int) -> str:
        decision, wording = self.decision, self.decision.wording
        low, high = wording.ranges(decision.looks[self.other])[contrast]
        if low <= (value := decision.intensities[contrast]) <= high:
            return f"more like {wording.tissue(self.favoured)} in intensity"
        local = has_own_maps(wording.model, self.other, commonest_region(decision.evidence, self.other))
        return f"{wording.relation(value - low)} typical {wording.tissue(self.other)}{' here' if local else ''}"

    def _prior(self) -> str:
        wording, region = self.decision.wording, commonest_region(self.decision.evidence, self.favoured)
        named = region and region.compact and has_own_maps(wording.model, self.favoured, region)
        return f"where the atlas favours {called(region) if region and named else wording.expected(self.favoured)}"

    def _neighbours(self) -> str:
        wording, shares = self.decision.wording, self.decision.evidence.neighbour_shares()
        if shares is not None and shares[self.favoured, 0] >= SURROUNDED:
            return f"surrounded by {wording.tissue(self.favoured)}"
        return f"next to more {wording.tissue(self.favoured)} than {wording.tissue(self.other)}"
