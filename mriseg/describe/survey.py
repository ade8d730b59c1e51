"""Where each class lies in one scan and how it looks there, from an even sample of the labelled voxels."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mriseg.atlas.atlas import Region
from mriseg.describe.looks import Look, has_own_maps
from mriseg.model.evidence import Evidence
from mriseg.model.labelling import SCORE_STEPS, Classification
from mriseg.model.local_functions import NO_REGION
from mriseg.model.model import Model

SAMPLE_SIZE = 60_000  # leaves an accumbens some twenty voxels
PART_SIZE = 500  # the functions are smooth, so this many voxels give their mean
FEWEST = 10  # sampled voxels that a region needs to be spoken of
DISTINCT = 0.5  # deviations by which two regions must differ to be worth telling apart


@dataclass(frozen=True, eq=False)
class Part:
    """The sampled `voxels` that one class won in one region. `open_share` of them are wholly uncertain."""

    index: int
    region: Region | None
    voxels: np.ndarray
    open_share: float
    evidence: Evidence  # of no more than PART_SIZE of them

    @cached_property
    def look(self) -> Look:
        return Look.of(self.evidence, self.index)


@dataclass(frozen=True, eq=False)
class Survey:
    """`parts` has each class's, largest first. Every class has at least one."""

    model: Model
    evidence: Evidence
    parts: list[list[Part]]

    @classmethod
    def of(cls, model: Model, evidence: Evidence, classification: Classification) -> "Survey":
        voxels = np.arange(0, len(evidence), len(evidence) // SAMPLE_SIZE | 1)  # an even step could follow the grid
        classes, is_open = classification.classes[voxels], classification.uncertainty[voxels] == SCORE_STEPS
        parts = []
        for index, sites in enumerate(evidence.sites):
            own = np.flatnonzero(classes == index)
            if not len(own):  # a class that won nothing still has functions
                own = np.zeros(1, int)
            numbers = evidence.functions.regions.take(sites.take(voxels[own]))
            found = []
            for number in (np.flatnonzero(np.bincount(numbers - NO_REGION)) + NO_REGION).tolist():
                chosen, region = own[numbers == number], None if number == NO_REGION else evidence.regions[number]
                few = evidence[voxels[chosen[:: len(chosen) // PART_SIZE + 1]]]
                found.append(Part(index, region, voxels[chosen], float(is_open[chosen].mean()), few))
            parts.append(sorted(found, key=lambda part: -len(part.voxels)))
        return cls(model, evidence, parts)

    def main(self, index: int) -> Part:
        """The part that stands for the class."""
        return min(self.parts[index], key=lambda part: bool(part.region and part.region.looks_like is not None))

    def is_regional(self, index: int) -> bool:
        return any(has_own_maps(self.model, index, part.region) for part in self.parts[index])

    def regions(self, index: int) -> list[Part]:
        """The class's parts that are large enough to speak of, or just the main one if they all look the same."""
        main = self.main(index)
        others = [part for part in self.parts[index] if part is not main and len(part.voxels) >= FEWEST]
        return [main, *others] if self.is_regional(index) else [main]

    def counterpart(self, index: int) -> Part | None:
        """The region that best shows how the class varies: unlike the main one, and not tiny."""
        main, *others = self.regions(index)
        distances = {part: part.look.distance(main.look, self.model.contrast_weights) for part in others}
        unlike = [
            part for part in others if distances[part] >= DISTINCT and part.region and part.region.looks_like is None
        ]
        return max(unlike, key=lambda part: distances[part] * len(part.voxels) ** 0.5, default=None)
