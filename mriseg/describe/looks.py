"""How a class looks at some voxels: the mean of the membership functions that hold there, in a model's units."""

from dataclasses import dataclass

import numpy as np

from mriseg.atlas.atlas import TISSUES, Region
from mriseg.cluster.fuzzy.wording import HALF_TRUE
from mriseg.model.evidence import Evidence
from mriseg.model.local_functions import NO_REGION, LocalFunctions
from mriseg.model.model import Model


@dataclass(frozen=True, eq=False)
class Look:
    """Each is (d,), and means what it does in LocalFunctions."""

    centres: np.ndarray
    half_spans: np.ndarray
    narrowest: np.ndarray
    widest: np.ndarray

    @classmethod
    def at(cls, functions: LocalFunctions, sites: np.ndarray) -> "Look":
        tables = functions.centres, functions.half_spans, functions.narrowest, functions.widest
        return cls(*np.array([table.take(sites, axis=1) for table in tables], float).mean(axis=2))

    @classmethod
    def of(cls, evidence: Evidence, index: int) -> "Look":
        """Of one class, over all the voxels of `evidence`."""
        return cls.at(evidence.functions, evidence.sites[index])

    @property
    def widths(self) -> np.ndarray:
        return (self.narrowest + self.widest) / 2

    @property
    def typical(self) -> np.ndarray:
        """(d, 2) the values between which the upper truth is at least 0.5, leaving shoulders aside."""
        reach = self.half_spans + HALF_TRUE * self.widest
        return np.column_stack([self.centres - reach, self.centres + reach])

    def steps_from(self, other: "Look") -> np.ndarray:
        """(d,) how many deviations this lies above the other."""
        return (self.centres - other.centres) / np.sqrt((self.widths**2 + other.widths**2) / 2)

    def distance(self, other: "Look", contrast_weights: np.ndarray) -> float:
        """In deviations, over all contrasts. A power on a Gaussian widens it by the root."""
        return float(np.sqrt(contrast_weights @ self.steps_from(other) ** 2))


def commonest_region(evidence: Evidence, index: int) -> Region | None:
    """The region whose functions a class has at most of these voxels."""
    counts = np.bincount(evidence.functions.regions[evidence.sites[index]] - NO_REGION)
    number = int(counts.argmax()) + NO_REGION
    return None if number == NO_REGION else evidence.regions[number]


def has_own_maps(model: Model, index: int, region: Region | None) -> bool:
    """Whether the class's look in this region was learnt there, and is not the one that it has throughout."""
    return region is not None and region.key in model.regional_maps and model.names[index] in TISSUES
