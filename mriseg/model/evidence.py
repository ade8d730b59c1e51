"""Everything that the predicates read about each voxel, rounded as it is stored."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mriseg.atlas.atlas import PRIOR_STEPS, Parcel, Region
from mriseg.model.lesions.predicate import LesionLook
from mriseg.model.local_functions import LocalFunctions
from mriseg.model.model import INTENSITY_STEPS
from mriseg.preprocess.anatomy import Anatomy

NEVER = 255
MISSING = np.iinfo(np.int16).min
INTENSITY_GRAIN, PRIOR_GRAIN = 8, 4  # steps, and powers of two; a 256th of the tissue's level, and a third of a log
PER_VOXEL = ("intensities", "sites", "priors", "neighbours", "alternatives", "lesions", "left", "parcels")


@dataclass(frozen=True)
class Rates:
    """The constants of the predicates. A result keeps them, so that it is always explained as it was labelled.

    Attributes
    ----------
    neighbour_weight : minus the log of the neighbours' clause when no neighbour is of the class
    mixing : how much likelier than a pure voxel a mixed one is, among neighbours of both kinds; 0 for no mixtures
    thin_csf : how common grey voxels with a thin layer of fluid are, against pure ones
    even_margin : two shares that differ by less cannot be told apart, and are made equal
    """

    neighbour_weight: float = 9.0
    mixing: float = 15.0
    thin_csf: float = 0.0
    even_margin: float = 1 / 8


@dataclass(frozen=True, eq=False)
class Evidence:
    """Arrays over n voxels. A clause whose evidence is None is left out of the predicates.

    Attributes
    ----------
    intensities : (d, n) int16, in steps of a model's unit
    sites : (K, n) int32, which of `functions` holds for each class
    regions : those that `functions` refer to
    priors : (K, n) uint8, minus the log of each class's prior, in PRIOR_STEPS
    neighbours : (K, n) uint8, the share of the surrounding voxels that look like each class, out of 255
    alternatives : (a, n) uint8, minus the log of the truth of each of the model's alternatives, in PRIOR_STEPS
    lesions : (n,) uint8, the Finding of the lesion predicate, whose `lesion_look` is learnt from the scan
    left : (n,) whether a voxel lies to the left of the atlas's midline
    parcels : (n,) uint8, the nearest of `parcel_names`, counted from 1
    """

    intensities: np.ndarray
    functions: LocalFunctions
    sites: np.ndarray
    regions: tuple[Region, ...] = ()
    priors: np.ndarray | None = None
    neighbours: np.ndarray | None = None
    alternatives: np.ndarray | None = None
    lesions: np.ndarray | None = None
    lesion_look: LesionLook | None = None
    left: np.ndarray | None = None
    parcels: np.ndarray | None = None
    parcel_names: tuple[Parcel, ...] = ()
    rates: Rates = Rates()

    def __len__(self) -> int:
        return self.intensities.shape[1]

    def __getitem__(self, voxels: slice | np.ndarray) -> "Evidence":
        """By a slice or by indices."""
        parts = {name: getattr(self, name) for name in PER_VOXEL}
        return replace(self, **{name: _of(part, voxels) for name, part in parts.items() if part is not None})

    def coarsened(self) -> "Evidence":
        """Without the finest steps, which hold only noise and would take a quarter of its room on disk."""
        intensities = (self.intensities + INTENSITY_GRAIN // 2) & -INTENSITY_GRAIN
        priors = None if self.priors is None else self.priors & (256 - PRIOR_GRAIN)
        centres, half_spans = (
            table.astype(np.float16).astype(np.float32) for table in (self.functions.centres, self.functions.half_spans)
        )
        functions = replace(self.functions, centres=centres, half_spans=half_spans)
        return replace(self, intensities=intensities, priors=priors, functions=functions)

    def placed_in(self, anatomy: Anatomy) -> "Evidence":
        """With the names of its regions, and each voxel's side and parcel."""
        atlas = anatomy.atlas
        left = anatomy.left if atlas.has_midline else None
        return replace(self, regions=atlas.regions, left=left, parcels=anatomy.parcels, parcel_names=atlas.parcels)

    def main_region(self, tissue: int) -> int:
        """The index of the tissue's first region: the sulci, the cortex or the cerebral white matter."""
        return next(index for index, region in enumerate(self.regions) if region.tissue == tissue)

    def values(self) -> np.ndarray:
        """(d, n) float32 intensities in a model's units, NaN where missing."""
        values = self.intensities * np.float32(1 / INTENSITY_STEPS)
        if self.intensities.min(initial=0) == MISSING:
            values[self.intensities == MISSING] = np.nan
        return values

    def log_priors(self) -> np.ndarray | None:
        return None if self.priors is None else self.priors * np.float32(-1 / PRIOR_STEPS)

    def log_alternatives(self) -> np.ndarray:
        if self.alternatives is None:
            return np.empty((0, len(self)), np.float32)
        return self.alternatives * np.float32(-1 / PRIOR_STEPS) - (self.alternatives == NEVER) * np.float32(1e6)

    def neighbour_shares(self) -> np.ndarray | None:
        return None if self.neighbours is None else self.neighbours * np.float32(1 / 255)


def _of(values: np.ndarray, voxels: slice | np.ndarray) -> Any:
    return values[..., voxels] if isinstance(voxels, slice) else values.take(voxels, axis=-1)


def stored_intensities(values: np.ndarray) -> np.ndarray:
    most = -MISSING - INTENSITY_GRAIN
    steps = np.clip(values * np.float32(INTENSITY_STEPS), -most, most)
    return np.fmax(np.rint(steps, out=steps), MISSING, out=steps).astype(np.int16)  # NaN is MISSING
