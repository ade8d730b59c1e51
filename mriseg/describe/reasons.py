"""What decided a voxel, in a sentence: it is one class, a mixture of two, or an even split."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from mriseg.describe import grounds
from mriseg.describe.decision import Decision
from mriseg.describe.grounds import AGAINST, FOR, RANK, Sites, grounds_of
from mriseg.describe.lesions import lesion_explanation
from mriseg.describe.places import called
from mriseg.describe.wording import Wording, listed
from mriseg.model.evidence import Evidence
from mriseg.model.model import Alternative

OUTSIDE = "It is outside the brain mask, so no predicate was evaluated."
ALTERNATIVES = {Alternative.VESSEL: "a vessel, membrane, cavity or sliver of bone", Alternative.LESION: "a lesion"}


def reason_for(decision: Decision) -> str:
    model, evidence = decision.wording.model, decision.evidence
    rows = grounds_of(model, Sites.of(model, evidence), evidence, decision.evaluation, decision.shares)
    return Phrasing(decision.wording, evidence).reason([int(row[0]) for row in rows])


@dataclass(frozen=True, eq=False)
class Phrasing:
    """Puts the columns of grounds.py into words."""

    wording: Wording
    evidence: Evidence  # of any voxels of the scan
    _lesions: dict[int, dict[str, Any] | None] = field(default_factory=dict, init=False)  # by finding

    @cached_property
    def _names(self) -> list[str]:
        return [self.wording.tissue(index) for index in range(len(self.wording.model.classes))]

    @cached_property
    def _n_contrasts(self) -> int:
        return len(self.wording.contrasts)

    def with_remark(self, column: Sequence[int]) -> str:
        """The reason, and why a voxel that looks like a lesion is none: the lines that `explain` prints first."""
        lesion = self._lesion(column)
        return self.reason(column) + (f" {lesion['reason']}" if lesion and not lesion["is_lesion"] else "")

    def _lesion(self, column: Sequence[int]) -> dict[str, Any] | None:
        if (finding := column[4]) and finding not in self._lesions:
            any_voxel = replace(self.evidence[:1], lesions=np.array([finding]))
            self._lesions[finding] = lesion_explanation(self.wording, any_voxel)
        return self._lesions.get(finding)

    def reason(self, column: Sequence[int]) -> str:
        if (lesion := self._lesion(column)) and lesion["is_lesion"]:
            return lesion["reason"]
        form, winner, rival, region, _, *rest = column
        n_clauses, names = self._n_contrasts + (self.evidence.priors is not None) + 1, self._names
        clauses, percents = rest[:n_clauses], rest[n_clauses:]
        if form & grounds.EVEN:
            between = self._between(clauses)
            return (
                f"It is split evenly between {names[winner]} and {names[rival]}: {between and f'it is {between}, and '}"
                f"their shares ({percents[0]}% and {percents[1]}%, in order of size) are too close to call. "
                "A tie goes to the lower label."
            )
        by_mixtures = f"likelier to hold {names[winner]} once mixtures are counted"
        if form & grounds.MIXED:
            held = [index for index, percent in enumerate(percents) if percent]
            held.sort(key=lambda index: (index != winner, index != rival, -percents[index]))
            between, nearer = self._between(clauses), names[rival if form & grounds.NEARER_RIVAL else winner]
            why = f"{between}, and nearer to {nearer}" if between else f"nearer to {nearer} in intensity"
            if form & grounds.NEARER_RIVAL:
                clauses[: self._n_contrasts] = [0] * self._n_contrasts
                why += f", but {listed(self._phrases(clauses, FOR, winner, rival, region, '') or [by_mixtures])}"
            return f"It is about {listed([f'{percents[index]}% {names[index]}' for index in held])}: it is {why}."
        pros = [by_mixtures] if form & grounds.BY_MIXTURES else []
        pros += [self._alternative(winner)] if form & grounds.BY_ALTERNATIVE else []
        pros += self._phrases(clauses, FOR, winner, rival, region, " here" if form & grounds.RIVAL_HERE else "")
        cons = self._phrases(clauses, AGAINST, rival, winner, region, " here" if form & grounds.WINNER_HERE else "")
        close = ", by a close call" if form & grounds.CLOSE else ""
        why = f"{listed(cons)}, but {listed(pros)}" if cons else listed(pros)
        return f"It is {names[winner]} rather than {names[rival]}{close}: it is {why}."

    def _between(self, clauses: Sequence[int]) -> str:
        """Such as "between the two on T1w", or nothing if it is so on no contrast."""
        contrasts = [index for index in range(self._n_contrasts) if clauses[index] == grounds.BETWEEN]
        return f"between the two {self.wording.on(*contrasts)}" if contrasts else ""

    def _phrases(
        self, clauses: Sequence[int], side: int, favoured: int, other: int, region: int, here: str
    ) -> list[str]:
        """The case for the `favoured` class against the `other`, weightiest first."""
        wording, own, theirs = self.wording, self._names[favoured], self._names[other]
        contrasts_of: dict[str, list[int]] = {}  # so that contrasts which say the same share a phrase
        for _, index in sorted((byte // RANK, index) for index, byte in enumerate(clauses) if byte & side):
            manner = clauses[index] % RANK - side
            if index == len(clauses) - 1:
                contrasts_of[f"surrounded by {own}" if manner else f"next to more {own} than {theirs}"] = []
            elif index == self._n_contrasts:
                expected = called(self.evidence.regions[region - 1]) if region else wording.expected(favoured)
                contrasts_of[f"where the atlas favours {expected}"] = []
            elif manner == grounds.EXCUSED:
                contrasts_of[self._alternative(favoured)] = []
            elif manner:
                relation = wording.relation(1 if manner == grounds.ABOVE else -1)
                contrasts_of.setdefault(f"{relation} typical {theirs}{here}", []).append(index)
            else:
                contrasts_of.setdefault(f"more like {own} in intensity", []).append(index)
        several = self._n_contrasts > 1
        return [f"{text} {wording.on(*on)}" if on and several else text for text, on in contrasts_of.items()]

    def _alternative(self, index: int) -> str:
        what = ALTERNATIVES[self.wording.model.alternatives[index]]
        return f"possibly {what} (which counts as {self._names[index]})"
